# SPDX-License-Identifier: GPL-2.0
# It runs in a KVM guest that has no C library.
$(O)/selftests/pmu/paused: private LDFLAGS += -static

# The lab has no C library for AArch32.
$(O)/selftests/pmu/compat32: selftests/pmu/compat32.c selftests/pmu/compat.h
	@mkdir -p $(@D)
	clang --target=armv7a-linux-gnueabi -marm -mfloat-abi=soft -ffreestanding -fno-pic -O1 \
		-Wall -Werror -c $< -o $@.o
	aarch64-linux-gnu-ld -m armelf_linux_eabi -e start $@.o -o $@
