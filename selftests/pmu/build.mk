# SPDX-License-Identifier: GPL-2.0
# It runs in a KVM guest that has no C library.
$(O)/selftests/pmu/paused: private LDFLAGS += -static

# Binding a function at its first call would add to a count.
$(addprefix $(O)/selftests/pmu/,raw_test loan_test profiled): private LDFLAGS += -Wl,-z,now

# Benchmarks come both ways.
programs += $(O)/selftests/pmu/enabler-static
$(O)/selftests/pmu/enabler-static: private LDFLAGS += -static
$(O)/selftests/pmu/enabler-static: selftests/pmu/enabler.c ; $(link-program)

$(O)/selftests/pmu/hooked $(O)/selftests/pmu/profiled: private override CFLAGS += -finstrument-functions
programs += $(O)/selftests/pmu/hooked-O0
$(O)/selftests/pmu/hooked-O0: private override CFLAGS += -finstrument-functions -O0
$(O)/selftests/pmu/hooked-O0: selftests/pmu/hooked.c $(O)/lib/libhwtell.a ; $(link-program)

programs += $(O)/selftests/pmu/thrower
$(O)/selftests/pmu/thrower: selftests/pmu/thrower.cc
	@mkdir -p $(@D)
	clang --target=aarch64-linux-gnu -O1 -Wall -Werror -finstrument-functions -c $< -o $@.o
	$(CC) $@.o -l:libstdc++.so.6 -lgcc_s -o $@

programs += $(O)/selftests/pmu/pmu_read-rs
$(O)/selftests/pmu/pmu_read-rs: docs/examples/pmu_read.rs $(O)/lib/$(SONAME)
	@mkdir -p $(@D).rust $(@D) && ln -sf ../../lib/$(SONAME) $(@D).rust/libhwtell.so
	rustc --edition 2024 -O -D warnings --target aarch64-unknown-linux-gnu \
		--sysroot $(HWTELL_LAB)/trees/arm64/usr -C linker=aarch64-linux-gnu-gcc \
		-C link-arg=--sysroot=$(HWTELL_LAB)/trees/arm64 -L $(@D).rust $< -o $@

# The lab has no C library for AArch32.
$(O)/selftests/pmu/compat32: selftests/pmu/compat32.c selftests/pmu/compat.h
	@mkdir -p $(@D)
	clang --target=armv7a-linux-gnueabi -marm -mfloat-abi=soft -ffreestanding -fno-pic -O1 \
		-Wall -Werror -c $< -o $@.o
	aarch64-linux-gnu-ld -m armelf_linux_eabi -e start $@.o -o $@
