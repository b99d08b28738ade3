# SPDX-License-Identifier: GPL-2.0
# Ends a module's Kbuild, which sets $(compat) to its header in this directory
# and $(needs) to the kernel options that it cannot do without.
# For each HAVE_NAME that common.h or that header mentions, probes/name.c is
# compiled, and HAVE_NAME is defined if that worked.

compat-src := $(dir $(lastword $(MAKEFILE_LIST)))
compat-obj := $(obj)/$(patsubst $(src)/%,%,$(compat-src))
compat-headers := $(addprefix $(compat-src),common.h $(compat))

probes := linux_6_1 $(sort $(shell grep -ohP '\bHAVE_\K\w+' $(compat-headers) | tr A-Z a-z))
probe-results := $(probes:%=$(compat-obj)probes/%.$(KERNELRELEASE).probe)

# Only a missing or different API may fail a probe, not a warning of W=1.
probe-flags = $(NOSTDINC_FLAGS) $(LINUXINCLUDE) -include linux/compiler_types.h \
	$(filter-out -Werror,$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS)) -Werror=int-conversion \
	-DMODULE -DKBUILD_MODNAME='"probe"' -fsyntax-only

# Several directories may want one result at once, hence the rename.
$(probe-results): $(compat-obj)probes/%.$(KERNELRELEASE).probe: $(compat-src)probes/%.c \
		$(objtree)/include/generated/autoconf.h
	$(Q)mkdir -p $(@D) && if $(CC) $(probe-flags) $< 2>/dev/null; then \
		echo "#define HAVE_$$(echo $* | tr a-z A-Z)"; fi >$@.$$$$ && mv $@.$$$$ $@

# One clear line, in place of the compiler's many.
unmet := $(strip $(foreach o,$(needs),$(if $(CONFIG_$o),,CONFIG_$o)))
refuse = { echo "hwtell: $(basename $(notdir $(obj-m))) needs $1" >&2; exit 1; }
PHONY += kernel-suffices
kernel-suffices: $(probe-results)
	$(Q)test -s $< || $(call refuse,Linux 6.1 or later and its complete headers)
	$(Q)test -z "$(unmet)" || $(call refuse,a kernel built with $(unmet))

$(addprefix $(obj)/,$(foreach m,$(obj-m),$(or $($(m:.o=-y)),$m))): $(probe-results) | kernel-suffices

ccflags-y += -I$(compat-src)../include -I$(compat-src)../include/uapi
ccflags-y += $(addprefix -include ,$(probe-results) $(compat-headers))
ccflags-y += -DHWTELL_VERSION='$(shell sed -n s/^PACKAGE_VERSION=//p $(compat-src)../dkms.conf)'
