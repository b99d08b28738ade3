# SPDX-License-Identifier: GPL-2.0
# docs/testing.md describes the targets that use the lab.

KDIR ?= /lib/modules/$(shell uname -r)/build
O ?= build/native

all: modules tools

include tools/build.mk

modules:
	@test -e $(KDIR)/Makefile || { echo "There are no kernel headers in $(KDIR):" \
		"install linux-headers-$$(uname -r), or set KDIR." >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

clean:
	rm -rf build compat/probes/*.probe
	find $(wildcard *_mod) . -maxdepth 1 -type f -regextype posix-extended -regex \
		'.*(\.(o|ko|mod|mod\.c|cmd)|/Module\.symvers|/modules\.order)' -delete

# The lab's scripts start makes of their own.
lab = MAKEFLAGS= HWTELL_ONLY=$(ONLY) HWTELL_KERNEL=$(KERNEL)
long-plans := $(wildcard selftests/*/*long.plan)
plans := $(filter-out $(long-plans) %debug.plan,$(wildcard selftests/*/*plan))

demo:
	@$(lab) bench/demo

test:
	@$(lab) selftests/run $(plans) lint/plan

test-long:
	@lab/setup long
	@$(lab) selftests/run $(long-plans)

test-debug:
	@$(lab) selftests/run --debug $(plans) $(wildcard selftests/*/*debug.plan)

lint:
	@$(lab) selftests/run lint/plan

bench:
	@$(lab) bench/run $(ONLY)

.PHONY: all modules clean demo test test-long test-debug lint bench
