# SPDX-License-Identifier: GPL-2.0
# DKMS gives its -j only to a command that starts with make, and appends LLVM=1 or CC=clang.
# Those reach Kbuild from here through MAKEFLAGS.
all:
	+bash dkms/build $(HWTELL_KDIR) $(HWTELL_MODULES)
