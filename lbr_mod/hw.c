// SPDX-License-Identifier: GPL-2.0
/* Finds out which branch ring this machine has, and reads and writes it. */
#include <linux/bitfield.h>
#include <linux/cache.h>
#include <linux/processor.h>
#include <asm/cpufeature.h>

#include "hw.h"

#define PERF_CAP_FORMAT		GENMASK(5, 0)
#define LEGACY_TSX_FORMATS	(BIT(4) | BIT(5))

#define SELECT_CALL_STACK	BIT(9)

#define ARCH_LEAF		0x1c
#define ARCH_EBX_FILTERS	(BIT(0) | BIT(1))	/* by level, and by kind */
#define ARCH_ECX_MISPREDICT	BIT(0)
#define ARCH_ECX_CYCLES		BIT(1)
#define ARCH_ECX_TYPE		BIT(2)

#define AMD_LEAF		0x80000022
#define AMD_EAX_FREEZE		BIT(2)
#define AMD_EBX_SLOTS		GENMASK(9, 4)
#define AMD_STRIDE		2	/* FROM and TO alternate */

struct lbr_hw lbr_hw __read_mostly;

static __always_inline struct lbr_reading read_ring(struct lbr_branch *first, u32 depth,
						    enum lbr_layout layout, bool info, bool kernel)
{
	const u32 from_msr = lbr_hw.from, to_msr = lbr_hw.to, info_msr = lbr_hw.info;
	const u32 step = lbr_hw.tos ? -1 : layout == LBR_LAYOUT_AMD ? AMD_STRIDE : 1;
	const u32 mask = lbr_hw.tos ? lbr_hw.slots - 1 : U32_MAX;
	u32 slot = lbr_hw.tos ? lbr_rdmsr(lbr_hw.tos) & mask : 0;
	struct lbr_branch *branch = first;

	/* Slots with nothing to show count too, so that the loop has a single test. */
	for (; depth; depth--, slot = (slot + step) & mask) {
		struct lbr_halves extra = {};

		branch->from = lbr_rdmsr(from_msr + slot);
		/* FROM alone would not do: the fault after a call through NULL comes from 0. */
		if (unlikely(!branch->from)) {
			u64 to = lbr_rdmsr(to_msr + slot);

			if (to <= LBR_MARKER_TO)
				return (struct lbr_reading){ branch - first,
							     to ? LBR_END_MARKER : LBR_END_EMPTY };
		}
		branch->to = lbr_rdmsr(to_msr + slot);
		if (info && layout == LBR_LAYOUT_INFO)
			extra = lbr_rdmsr_halves(info_msr + slot);
		if (!lbr_decode(&lbr_hw.format, layout, branch, extra))
			continue;
		if (!info)
			branch->flags = 0;
		/* The hardware filters by where a branch ends, and where it began may be secret. */
		if (kernel || (s64)branch->from >= 0)
			branch++;
	}
	return (struct lbr_reading){ branch - first, LBR_END_FULL };
}

/* Reads a stopped ring, newest first, into room for @mode.depth branches. */
struct lbr_reading lbr_hw_read(struct lbr_branch *branch, union lbr_mode mode)
{
	bool kernel = mode.filter & PERF_SAMPLE_BRANCH_KERNEL;

	/* The loop is most of a capture's cost, so the usual cases each get their own. */
	switch (lbr_hw.format.layout) {
	case LBR_LAYOUT_INFO:
		if (!mode.info && kernel)
			return read_ring(branch, mode.depth, LBR_LAYOUT_INFO, false, true);
		if (!mode.info)
			return read_ring(branch, mode.depth, LBR_LAYOUT_INFO, false, false);
		if (kernel)
			return read_ring(branch, mode.depth, LBR_LAYOUT_INFO, true, true);
		return read_ring(branch, mode.depth, LBR_LAYOUT_INFO, true, false);
	case LBR_LAYOUT_PACKED:
		return read_ring(branch, mode.depth, LBR_LAYOUT_PACKED, mode.info, kernel);
	default:
		return read_ring(branch, mode.depth, LBR_LAYOUT_AMD, mode.info, kernel);
	}
}

/*
 * Sets the filter and the marker of a stopped ring, and returns the value of the
 * control register that starts it. @top is for lbr_hw_hand_back().
 */
u64 lbr_hw_prepare(u64 control, u32 select, u32 *top)
{
	if (!lbr_hw.tos) {
		u64 debug = lbr_rdmsr(MSR_IA32_DEBUGCTLMSR);

		/* perf leaves this set, and the watchdog's next NMI would freeze our ring. */
		if (debug & DEBUGCTLMSR_FREEZE_LBRS_ON_PMI)
			lbr_wrmsr(MSR_IA32_DEBUGCTLMSR, debug & ~DEBUGCTLMSR_FREEZE_LBRS_ON_PMI);
	}
	*top = lbr_hw_mark();
	if (!lbr_hw.select)
		return select | lbr_hw.enable;
	lbr_wrmsr(lbr_hw.select, select);
	return control | lbr_hw.enable;
}

/*
 * Leaves a stopped ring fit for perf. Its call-stack mode adopts what it finds,
 * unless the slot that it last saw on top is empty. Putting the top back lets our
 * next turn find that slot too. AMD has no such mode.
 */
void lbr_hw_hand_back(u32 top)
{
	if (lbr_hw.tos) {
		lbr_wrmsr(lbr_hw.from + top, 0);
		lbr_wrmsr(lbr_hw.tos, top);
	} else if (!lbr_hw.select) {
		lbr_hw_wipe();
	}
}

void lbr_hw_wipe(void)
{
	u32 stride = lbr_hw.format.layout == LBR_LAYOUT_AMD ? AMD_STRIDE : 1;

	/* Any write to Arch LBR's depth clears its ring. */
	if (!lbr_hw.select) {
		lbr_wrmsr(MSR_ARCH_LBR_DEPTH, lbr_hw.slots);
		return;
	}
	for (u32 slot = 0; slot < lbr_hw.slots * stride; slot += stride) {
		lbr_wrmsr(lbr_hw.from + slot, 0);
		lbr_wrmsr(lbr_hw.to + slot, 0);
	}
}

static const char *no_ring(void)
{
	if (boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return "this virtual machine has no LBR; use the host, or have the hypervisor pass its PMU and LBR through";
	return "this CPU has no LBR with filters; use Intel Sandy Bridge, AMD Zen 4 or later";
}

static const char *detect_arch(struct lbr_info *about)
{
	u32 ecx = cpuid_ecx(ARCH_LEAF);
	u64 depth;

	if ((cpuid_ebx(ARCH_LEAF) & ARCH_EBX_FILTERS) != ARCH_EBX_FILTERS ||
	    rdmsrq_safe(MSR_ARCH_LBR_DEPTH, &depth))
		return no_ring();
	lbr_hw.control = MSR_ARCH_LBR_CTL;
	lbr_hw.enable = ARCH_LBR_CTL_LBREN;
	lbr_hw.call_stack = ARCH_LBR_CTL_STACK;
	lbr_hw.from = MSR_ARCH_LBR_FROM_0;
	lbr_hw.to = MSR_ARCH_LBR_TO_0;
	lbr_hw.info = MSR_ARCH_LBR_INFO_0;
	lbr_hw.slots = depth;
	about->hardware = LBR_HW_INTEL_ARCH;
	about->features = LBR_HAS_TSX | (ecx & ARCH_ECX_MISPREDICT ? LBR_HAS_MISPREDICT : 0) |
			  (ecx & ARCH_ECX_CYCLES ? LBR_HAS_CYCLES : 0) |
			  (ecx & ARCH_ECX_TYPE ? LBR_HAS_TYPE : 0);
	return NULL;
}

/* By model, as no feature tells: their Celerons and Pentiums lack AVX. */
static bool is_sandy_or_ivy_bridge(void)
{
	static const u8 models[] = { 0x2a, 0x2d, 0x3a, 0x3e };

	return boot_cpu_data.x86 == 6 && memchr(models, boot_cpu_data.x86_model, sizeof(models));
}

static const char *detect_legacy(struct lbr_info *about)
{
	u32 format = about->format;

	/* The others with format 3 are Nehalem, whose threads share one filter, and early Atoms. */
	if (format < 3 || (format == 3 && !is_sandy_or_ivy_bridge()))
		return no_ring();
	if (format > 7)
		return "this CPU has an unknown format of LBR; use a later hwtell";
	lbr_hw.control = MSR_IA32_DEBUGCTLMSR;
	lbr_hw.enable = DEBUGCTLMSR_LBR;
	lbr_hw.select = MSR_LBR_SELECT;
	lbr_hw.call_stack = SELECT_CALL_STACK;
	lbr_hw.tos = MSR_LBR_TOS;
	lbr_hw.from = MSR_LBR_NHM_FROM;
	lbr_hw.to = MSR_LBR_NHM_TO;
	lbr_hw.info = format == 5 || format == 7 ? MSR_LBR_INFO_0 : 0;
	lbr_hw.slots = format >= 5 ? 32 : 16;
	about->hardware = LBR_HW_INTEL_LEGACY;
	about->features = LBR_HAS_MISPREDICT | (format >= 5 ? LBR_HAS_CYCLES : 0) |
			  (BIT(format) & LEGACY_TSX_FORMATS ? LBR_HAS_TSX : 0);
	return NULL;
}

static const char *detect_amd(struct lbr_info *about)
{
	lbr_hw.control = MSR_AMD_DBG_EXTN_CFG;
	lbr_hw.enable = DBG_EXTN_CFG_LBRV2EN;
	lbr_hw.select = MSR_AMD64_LBR_SELECT;
	lbr_hw.from = MSR_AMD_SAMP_BR_FROM;
	lbr_hw.to = MSR_AMD_SAMP_BR_FROM + 1;
	lbr_hw.slots = FIELD_GET(AMD_EBX_SLOTS, cpuid_ebx(AMD_LEAF));
	lbr_hw.freezes = cpuid_eax(AMD_LEAF) & AMD_EAX_FREEZE;
	about->hardware = LBR_HW_AMD_V2;
	about->features = LBR_HAS_MISPREDICT | LBR_HAS_FUSED_FROM;
	return NULL;
}

static bool registers_exist(void)
{
	u32 last = (lbr_hw.slots - 1) * (lbr_hw.about.hardware == LBR_HW_AMD_V2 ? AMD_STRIDE : 1);
	const u32 msrs[] = {
		MSR_IA32_DEBUGCTLMSR, lbr_hw.control, lbr_hw.select, lbr_hw.tos,
		lbr_hw.from + last, lbr_hw.to + last, lbr_hw.info ? lbr_hw.info + last : 0,
	};
	u64 value;

	for (unsigned int i = 0; i < ARRAY_SIZE(msrs); i++)
		if (msrs[i] && rdmsrq_safe(msrs[i], &value))
			return false;
	return lbr_hw.slots;
}

/* Fills in lbr_hw, or returns why there is nothing to fill in. */
const char *lbr_hw_detect(void)
{
	struct lbr_info *about = &lbr_hw.about;
	const char *reason;
	u64 capabilities;

	lbr_hw.freezes = true;
	if (boot_cpu_has(X86_FEATURE_PDCM) &&
	    !rdmsrq_safe(MSR_IA32_PERF_CAPABILITIES, &capabilities))
		about->format = FIELD_GET(PERF_CAP_FORMAT, capabilities);

	if (boot_cpu_has(X86_FEATURE_ARCH_LBR))
		reason = detect_arch(about);
	else if (boot_cpu_has(X86_FEATURE_AMD_LBR_V2))
		reason = detect_amd(about);
	else if (boot_cpu_has(X86_FEATURE_BRS))
		reason = "this CPU has AMD's Branch Sampling (BRS), which records only after a counter overflows; use perf record -b, or Zen 4 or later";
	else
		reason = detect_legacy(about);
	if (reason)
		return reason;
	if (!registers_exist())
		return no_ring();

	about->abi_version = LBR_ABI_VERSION;
	about->depth = min_t(u32, lbr_hw.slots, LBR_MAX_DEPTH);
	about->filters = LBR_FILTER_LEVELS | LBR_FILTER_KINDS;
	lbr_format_init(&lbr_hw.format, about, boot_cpu_data.x86_virt_bits);
	return NULL;
}
