# SPDX-License-Identifier: MIT
# libhwtell and the hwtell command, built into $(O).

VERSION := $(subst ",,$(shell sed -n s/^PACKAGE_VERSION=//p dkms.conf))
SONAME := libhwtell.so.0
# What "hwtell pmu profile" preloads. The command looks for it in ../lib.
PROFILER := hwtell/libhwtell-profile.so

CFLAGS ?= -O2 -g
override CPPFLAGS += -D_GNU_SOURCE -DHWTELL_VERSION='"$(VERSION)"' -Iinclude -Iinclude/uapi
# C23, by the name that GCC 16 shares with GCC 12, which builds the packages for Debian 12.
override CFLAGS += -std=gnu2x -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers

lib-objs := $(patsubst %.c,$(O)/%.o,$(wildcard tools/lib/*.c))
profile-objs := $(patsubst %.c,$(O)/%.o,$(wildcard tools/lib/pmu_profile/*.c))
cli-objs := $(patsubst %.c,$(O)/%.o,$(wildcard tools/cli/*.c tools/cli/*/*.c))
report-objs := $(patsubst %.c,$(O)/%.o,$(wildcard tools/report/*.c tools/report/*/*.c))
CAPSTONE ?= -lcapstone
cli-libs := -ldw -lelf -liberty $(CAPSTONE) -lsmartcols -ljson-c -lmnl -lkmod -lm

tools: $(O)/bin/hwtell $(O)/lib/libhwtell.a $(O)/lib/$(SONAME) $(O)/lib/$(PROFILER)

$(lib-objs) $(profile-objs): override CFLAGS += -fPIC
$(cli-objs): override CPPFLAGS += -Itools -Itools/cli
$(report-objs): override CPPFLAGS += -Itools

$(O)/%.o: %.c dkms.conf
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(O)/lib/libhwtell.a: $(lib-objs)
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $^

$(O)/lib/$(SONAME): $(lib-objs) tools/lib/libhwtell.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),-z,now,-z,defs \
		-Wl,--version-script=tools/lib/libhwtell.map $(lib-objs) -o $@

$(O)/lib/$(PROFILER): $(profile-objs) $(O)/lib/libhwtell.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,defs,--exclude-libs,ALL $^ -o $@

$(O)/bin/hwtell: $(cli-objs) $(report-objs) $(O)/lib/libhwtell.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed $(cli-libs) -o $@

-include $(lib-objs:.o=.d) $(profile-objs:.o=.d) $(cli-objs:.o=.d) $(report-objs:.o=.d)

.PHONY: tools
.DELETE_ON_ERROR:
