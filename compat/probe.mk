# SPDX-License-Identifier: GPL-2.0
# Ends a module's Kbuild, which sets $(compat) to its header in this directory
# and $(needs) to the kernel options that it cannot do without. What else it
# assumes, and its own code would not check, is in needs/MODULE.c.
# For each HAVE_NAME that common.h or that header mentions, probes/name.c is
# compiled, and HAVE_NAME is defined if that worked.

compat-src := $(dir $(lastword $(MAKEFILE_LIST)))
compat-obj := $(obj)/$(patsubst $(src)/%,%,$(compat-src))
compat-headers := $(addprefix $(compat-src),common.h $(compat))
compat-module := $(basename $(notdir $(firstword $(obj-m))))

probes := $(sort $(shell grep -ohP '\bHAVE_\K\w+' $(compat-headers) | tr A-Z a-z))
probe-results := $(probes:%=$(compat-obj)probes/%.$(KERNELRELEASE).probe)
needs-src := $(firstword $(wildcard $(compat-src)needs/$(compat-module).c) $(compat-src)needs/any.c)
needs-result := $(compat-obj)probes/needs-$(basename $(notdir $(needs-src))).$(KERNELRELEASE).probe

# Only a missing or different API may fail a probe, not a warning of W=1.
probe-flags = $(NOSTDINC_FLAGS) $(LINUXINCLUDE) -include linux/compiler_types.h \
	$(filter-out -Werror,$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS)) -Werror=int-conversion \
	-DMODULE -DKBUILD_MODNAME='"probe"' -fsyntax-only

# $(call probe,PASSED,FAILED) runs one of two commands, with the compiler's first complaint in $error.
# A compiler that is missing or killed complains of no line, and has told nothing about the kernel.
# Several directories may want one result at once, hence the rename.
probe = mkdir -p $(@D) && if log=$$(LC_ALL=C $(CC) $(probe-flags) $< 2>&1); then $1; \
	elif error=$$(echo "$$log" | grep -m1 -E ':[0-9]+: (fatal )?error: '); then $2; \
	else echo "$$log" >&2; exit 1; fi >$@.$$$$.probe && mv $@.$$$$.probe $@

# One clear line, in place of the compiler's many.
refuse = { echo "hwtell: $(compat-module) $1" >&2; exit 1; }
unmet := $(strip $(foreach o,$(needs),$(if $(CONFIG_$o),,CONFIG_$o)))
PHONY += kernel-has-options
kernel-has-options:
	$(Q)test -z "$(unmet)" || $(call refuse,needs a kernel built with $(unmet))

$(needs-result): $(needs-src) $(objtree)/include/generated/autoconf.h | kernel-has-options
	$(Q)$(call probe,:,$(call refuse,does not suit this kernel or its headers: $${error#*error: }))

$(probe-results): $(compat-obj)probes/%.$(KERNELRELEASE).probe: $(compat-src)probes/%.c \
		$(objtree)/include/generated/autoconf.h | $(needs-result)
	$(Q)$(call probe,echo "#define HAVE_$$(echo $* | tr a-z A-Z)",:)

$(addprefix $(obj)/,$(foreach m,$(obj-m),$(or $($(m:.o=-y)),$m))): $(probe-results)

ccflags-y += -I$(compat-src)../include -I$(compat-src)../include/uapi
ccflags-y += $(addprefix -include ,$(probe-results) $(compat-headers))
ccflags-y += -DHWTELL_VERSION='$(shell sed -n s/^PACKAGE_VERSION=//p $(compat-src)../dkms.conf)'
