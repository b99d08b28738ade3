# SPDX-License-Identifier: GPL-2.0
# The Kbuild of each kunit/PART: all its suites make PART_kunit.ko.
part := $(notdir $(obj))

obj-m += $(part)_kunit.o
$(part)_kunit-y := about.o $(patsubst $(src)/%.c,%.o,$(filter-out %.mod.c %/about.c,$(wildcard $(src)/*.c)))

compat := $(notdir $(wildcard $(src)/../../compat/$(part).h))
include $(src)/../stock/flags.mk
include $(src)/../../compat/probe.mk
