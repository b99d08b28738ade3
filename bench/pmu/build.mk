# SPDX-License-Identifier: GPL-2.0
# libperf takes a while to build, so only bench/pmu/run asks for the program that needs it.
libperf := $(O)/bench/pmu/libperf-build
programs := $(filter-out $(O)/bench/pmu/libperf,$(programs))

$(libperf)/libperf.a $(libperf)/libapi.a: $(libperf)/lib%.a:
	mkdir -p $(libperf)/$*
	$(MAKE) -C $(KSRC)/tools/lib/$* MAKEOVERRIDES= ARCH=arm64 CC='$(CC)' AR=$(AR) \
		LD=aarch64-linux-gnu-ld EXTRA_CFLAGS=-O2 WERROR=0 OUTPUT=$(abspath $(libperf))/$*/ \
		$(abspath $(libperf))/$*/lib$*.a
	cp $(libperf)/$*/lib$*.a $@

$(O)/bench/pmu/libperf: $(libperf)/libperf.a $(libperf)/libapi.a
$(O)/bench/pmu/libperf: private override CPPFLAGS += -isystem $(KSRC)/tools/lib/perf/include

# It also runs in a KVM guest that has no C library.
$(O)/bench/pmu/costs: private LDFLAGS += -static
