# SPDX-License-Identifier: GPL-2.0
# The programs that guests of one architecture run, and QEMU's plugins. lab/build calls it.

O := build/$(ARCH)
CFLAGS := -O2 -g -Werror
ifeq ($(ARCH),arm64)
CC := aarch64-linux-gnu-gcc --sysroot=$(HWTELL_LAB)/trees/arm64
AR := aarch64-linux-gnu-ar
endif

include tools/build.mk

# The newest source: for libperf, and for kselftest's harness.
KSRC := $(HWTELL_LAB)/sources/newest
parts := lab $(filter-out $(if $(filter arm64,$(ARCH)),lbr,pmu),$(PARTS))
sources := $(wildcard $(parts:%=selftests/%/*.c) $(parts:%=bench/%/*.c))
programs := $(patsubst %.c,$(O)/%,$(filter-out %.bpf.c %_fuzz.c,$(sources)))
fuzzers := $(patsubst %.c,$(O)/%,$(filter %_fuzz.c,$(sources)))

# A part's own rules may add to $(programs), or take from it.
include $(wildcard $(parts:%=selftests/%/*.mk) $(parts:%=bench/%/*.mk))

programs: tools $(programs)

$(O)/selftests/% $(O)/bench/%: private override CPPFLAGS += -isystem $(KSRC)/tools/testing/selftests

define link-program
@mkdir -p $(@D)
$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MF $@.d $(LDFLAGS) $< $(filter %.o,$^) $(filter %.a,$^) \
	$(LDLIBS) -o $@
endef

$(O)/selftests/%: selftests/%.c $(O)/lib/libhwtell.a ; $(link-program)
$(O)/bench/%: bench/%.c $(O)/lib/libhwtell.a ; $(link-program)

# Fuzzers run on the host. A part's rules add the code under test: $(O)/fuzz/PATH.o for PATH.c.
FUZZ_CC = clang $(CPPFLAGS) -Itools -Itools/cli -std=gnu2x -O1 -g -Wall -Werror \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

$(O)/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) -MMD -MP -c $< -o $@

$(fuzzers): $(O)/%: $(O)/fuzz/%.o
	@mkdir -p $(@D)
	$(FUZZ_CC) $^ $(LDLIBS) -o $@

fuzzers: $(fuzzers)

# Plugins run in QEMU, on the host.
define link-plugin
@mkdir -p $(@D)
gcc -O2 -g -Wall -Werror -shared -fPIC -fvisibility=hidden -flto -isystem $(HWTELL_LAB)/include \
	$$(pkgconf --cflags glib-2.0) $(filter %.c,$^) -o $@
endef

programs: build/amd64/lab/model.so build/amd64/lab/little-core.so build/amd64/bench/pmu/plugin.so
build/amd64/lab/model.so: $(wildcard lab/model/*.[ch]) ; $(link-plugin)
build/amd64/lab/little-core.so: lab/little-core.c ; $(link-plugin)
build/amd64/bench/pmu/plugin.so: $(wildcard bench/pmu/plugin/*.[ch]) ; $(link-plugin)

-include $(wildcard $(O)/selftests/*/*.d $(O)/bench/*/*.d $(O)/fuzz/*/*.d $(O)/fuzz/*/*/*.d \
	$(O)/fuzz/*/*/*/*.d)

.PHONY: programs fuzzers
