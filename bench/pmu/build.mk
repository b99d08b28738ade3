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

$(O)/bench/pmu/instrumented: private override CFLAGS += -finstrument-functions

# A real threaded program for the profiler. Only bench/pmu/run asks for it.
zstd-sources := $(wildcard $(HWTELL_LAB)/sources/zstd/programs/*.c \
	$(foreach d,common compress,$(HWTELL_LAB)/sources/zstd/lib/$d/*.c))
$(O)/bench/pmu/zstd: $(filter-out %/benchfn.c %/benchzstd.c %/dibio.c %/zstdcli_trace.c,$(zstd-sources))
	$(CC) -O1 -finstrument-functions -pthread -DZSTD_MULTITHREAD -DZSTD_NOBENCH -DZSTD_NODICT \
		-DZSTD_NODECOMPRESS -DZSTD_NOTRACE -DZSTD_LEGACY_SUPPORT=0 -DZSTD_NO_INLINE $^ -o $@

# It also runs in a KVM guest that has no C library.
$(O)/bench/pmu/costs: private LDFLAGS += -static
