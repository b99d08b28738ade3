# SPDX-License-Identifier: GPL-2.0
# The top Kbuild of a test build: for each of $(PARTS) that applies to this
# kernel, those of its directories that modules.mk staged.
include $(src)/product.Kbuild

modules := $(obj-m)
parts := $(foreach p,$(PARTS),$(if $(findstring $p,$(modules)),$p)) \
	$(if $(SUITES_ONLY),,lab)
dirs := $(foreach p,$(parts),kunit/$p/ $(if $(SUITES_ONLY),,selftests/$p/kmod/ bench/$p/kmod/ \
	$(foreach m,$(modules),$(if $(findstring $p,$m),$m))))

obj-m := $(foreach d,$(dirs),$(if $(wildcard $(src)/$dKbuild),$d))
obj-m += $(if $(CONFIG_KUNIT),,kunit/stock/)

# Not C=1: Linux 7.3 turns that off for Debian's sparse, and still succeeds.
ifdef SPARSE
export KBUILD_CHECKSRC := 1
export CHECK := $(SPARSE)
endif
