# SPDX-License-Identifier: GPL-2.0
# It runs in a KVM guest that has no C library.
$(O)/selftests/pmu/paused: private LDFLAGS += -static

# Binding a function at its first call would add to a count.
$(O)/selftests/pmu/raw_test: private LDFLAGS += -Wl,-z,now

# Benchmarks come both ways.
programs += $(O)/selftests/pmu/enabler-static
$(O)/selftests/pmu/enabler-static: private LDFLAGS += -static
$(O)/selftests/pmu/enabler-static: selftests/pmu/enabler.c ; $(link-program)

# The lab has no C library for AArch32.
$(O)/selftests/pmu/compat32: selftests/pmu/compat32.c selftests/pmu/compat.h
	@mkdir -p $(@D)
	clang --target=armv7a-linux-gnueabi -marm -mfloat-abi=soft -ffreestanding -fno-pic -O1 \
		-Wall -Werror -c $< -o $@.o
	aarch64-linux-gnu-ld -m armelf_linux_eabi -e start $@.o -o $@
