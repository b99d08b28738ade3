# SPDX-License-Identifier: GPL-2.0
# Builds the modules and their tests for one kernel, apart from the source:
#   make -f kunit/modules.mk KDIR=headers KSRC=source OUT=directory [PARTS=lbr] [SUITES_ONLY=1]
# Kbuild before Linux 6.13 writes beside the source, so OUT is a tree of links.

export PARTS ?= lbr pmu ecn
export SUITES_ONLY

sources := dkms.conf $(shell find $(wildcard *_mod compat include kunit/*/ */*/kmod) -type f \
	\( -name '*.[chS]' -o -name Kbuild -o -name '*.mk' \) ! -name '*.mod.c')
suite-dirs := $(filter-out kunit/stock/,$(wildcard kunit/*/))
links := $(addprefix $(OUT)/,$(sort $(sources)) Kbuild product.Kbuild \
	$(suite-dirs:=Kbuild) $(suite-dirs:=about.c))

ifeq ($(shell grep -s ^CONFIG_KUNIT= $(KDIR)/.config),)
ifeq ($(wildcard $(KSRC)/lib/kunit/test.c),)
$(error this kernel has no KUnit of its own: set KSRC to its unpacked linux-source package)
endif
kunit-lib := $(filter-out %-test.c %_test.c,$(wildcard $(KSRC)/lib/kunit/*.[ch]))
staged := $(kunit-lib:$(KSRC)/lib/kunit/%=$(OUT)/kunit/stock/lib/%) \
	$(patsubst $(KSRC)/%,$(OUT)/kunit/stock/%,$(wildcard $(KSRC)/include/kunit/*.h))
endif

# The stamp spares a run of Kbuild, which takes seconds to find nothing to do.
# It depends on the directories so that it notices a deleted file.
stamp := $(OUT)/built-$(subst $() ,-,$(PARTS))
$(stamp): $(links) $(staged) $(sort $(dir $(filter-out dkms.conf,$(sources)))) kunit/modules.mk
	rm -f $(OUT)/built-*
	find $(OUT) -xtype l -delete
	$(MAKE) -C $(KDIR) M=$(abspath $(OUT)) modules
	touch $@

link = mkdir -p $(@D) && ln -sf $(abspath $<) $@
stage = mkdir -p $(@D) && sed -f kunit/stock/stage.sed $< >$@

$(OUT)/Kbuild: kunit/top.Kbuild ; $(link)
$(OUT)/product.Kbuild: Kbuild ; $(link)
$(suite-dirs:%=$(OUT)/%Kbuild): kunit/suites.Kbuild ; $(link)
$(suite-dirs:%=$(OUT)/%about.c): kunit/about.c ; $(link)
$(OUT)/kunit/stock/lib/%: $(KSRC)/lib/kunit/% kunit/stock/stage.sed ; $(stage)
$(OUT)/kunit/stock/include/%: $(KSRC)/include/% kunit/stock/stage.sed ; $(stage)
$(OUT)/%: % ; $(link)

.DELETE_ON_ERROR:
