# SPDX-License-Identifier: GPL-2.0
# docs/testing.md describes the targets that use the lab.

KDIR ?= /lib/modules/$(shell uname -r)/build
O ?= build/native

all: modules tools

include tools/build.mk
include tools/install.mk

# As tools/cli/distro.c says it, which cannot run before it is built.
OS_RELEASE ?= /etc/os-release
get-headers = $(shell . $(OS_RELEASE); release=$$(uname -r); case "$$ID $$ID_LIKE" in \
	(*fedora*|*rhel*) echo sudo dnf install kernel-devel-$$release ;; \
	(*suse*) echo sudo zypper install kernel-$$(echo $$release | sed 's/.*-//')-devel ;; \
	(*arch*) echo sudo pacman -S $$(cat /lib/modules/$$release/pkgbase || echo linux)-headers ;; \
	(*) echo sudo apt install linux-headers-$$release ;; esac 2>/dev/null)

modules:
	@test -e $(KDIR)/Makefile || { echo "There are no kernel headers in $(KDIR):" \
		"run '$(get-headers)', or set KDIR." >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

# The release that the headers are for, which need not be the running one.
release = $(shell cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h)

install: install-tools install-modules
ifeq ($(DESTDIR),)
	groupadd --force --system hwtell
	ldconfig
	depmod $(release)
endif

install-modules: modules
	install -Dm644 -t $(DESTDIR)/lib/modules/$(release)/updates $$(sed 's/\.k\?o$$/.ko/' modules.order)

# The source that DKMS builds from.
install-dkms:
	for file in dkms.conf Kbuild dkms/Makefile dkms/build dkms/notice.c $$(find *_mod compat include -type f \
			\( -name '*.[chS]' -o -name Kbuild -o -name '*.mk' \) ! -name '*.mod.c'); do \
		install -Dm644 $$file $(DESTDIR)/usr/src/hwtell-$(VERSION)/$$file || exit; \
	done

deb:
	@$(lab) debian/build

rpm:
	@$(lab) rpm/build

clean:
	rm -rf build compat/probes/*.probe
	find $(wildcard *_mod *_mod/*/) . -maxdepth 1 -type f -regextype posix-extended -regex \
		'.*(\.(o|ko|mod|mod\.c|cmd)|/Module\.symvers|/modules\.order)' -delete

# The lab's scripts start makes of their own.
lab = MAKEFLAGS= HWTELL_ONLY=$(ONLY) HWTELL_KERNEL=$(KERNEL)
long-plans := $(wildcard selftests/*/*long.plan)
debug-plans := $(wildcard selftests/*/*debug.plan)
plans := $(filter-out $(long-plans) $(debug-plans),$(wildcard selftests/*/*plan))

demo:
	@$(lab) bench/demo

test:
	@$(lab) selftests/run lint/plan $(plans)

test-long:
	@lab/setup long
	@$(lab) selftests/run $(long-plans)

test-debug:
	@$(lab) selftests/run --coverage $(debug-plans)

lint:
	@$(lab) selftests/run lint/plan

bench:
	@$(lab) bench/run $(ONLY)

kunit:
	$(MAKE) -f kunit/modules.mk KDIR=$(KDIR) OUT=build/kunit-$(release) SUITES_ONLY=1 \
		$(if $(ONLY),PARTS=$(ONLY))
	@kunit/run-all build/kunit-$(release)

.PHONY: all modules install install-modules install-dkms deb rpm clean
.PHONY: demo test test-long test-debug lint bench kunit
