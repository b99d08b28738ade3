# SPDX-License-Identifier: GPL-2.0
# The tests are in three folders: of the module, of the command, and of the emulator's model.

lbr-sources := $(wildcard $(patsubst %,selftests/lbr/%/*.c,module command model))
programs += $(patsubst %.c,$(O)/%,$(filter-out %_fuzz.c,$(lbr-sources)))
fuzzers += $(patsubst %.c,$(O)/%,$(filter %_fuzz.c,$(lbr-sources)))

include selftests/lbr/command/build.mk

$(O)/selftests/lbr/module/bpf_test: private LDLIBS += -lbpf

-include $(wildcard $(O)/selftests/lbr/*/*.d)
