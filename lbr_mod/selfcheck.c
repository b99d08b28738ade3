// SPDX-License-Identifier: GPL-2.0
/* Has each CPU record branches that are known, and refuses hardware that tells another story. */
#include <linux/cpu.h>
#include <linux/kernel.h>
#include <linux/smp.h>

#include "hw.h"

#define HOP_SIZE	3	/* a short jump, over one byte */
#define FEW_HOPS	4
#define MANY_HOPS	(LBR_MAX_DEPTH + 8)
#define ATTEMPTS	5	/* an NMI adds branches of its own */

#define KERNEL		PERF_SAMPLE_BRANCH_KERNEL
#define ANY		PERF_SAMPLE_BRANCH_ANY

static const struct trial {
	u32 filter;
	u32 hops;
	u32 every;		/* which hops the filter lets through; 0 for none */
	const char *failure;
} trials[] = {
	{ KERNEL | ANY, FEW_HOPS, 1, "does not record the branches that were taken" },
	{ KERNEL | ANY, MANY_HOPS, 1, "does not keep the newest branches" },
	{ KERNEL | PERF_SAMPLE_BRANCH_COND, FEW_HOPS, 2, "ignores its filter of kinds" },
	{ PERF_SAMPLE_BRANCH_USER | ANY, FEW_HOPS, 0, "records the kernel when told not to" },
};

/*
 * Starts the ring, takes @hops branches that are by turns unconditional and
 * conditional, and stops it. One block, so that the compiler adds nothing.
 * Gives the address at which the last one ends.
 */
#define take_hops(hops, control) ({							\
	u32 low = (control);								\
	u64 end;									\
											\
	asm volatile("wrmsr\n\t"							\
		     "cmp %%eax, %%eax\n\t"						\
		     ".rept %c[pairs]\n\t"						\
		     "jmp 1f; nop\n1:\n\t"						\
		     "je 2f; nop\n2:\n\t"						\
		     ".endr\n3:\t"							\
		     "xor %[enable], %%eax\n\t"						\
		     "wrmsr\n\t"							\
		     "lea 3b(%%rip), %[end]"						\
		     : [end] "=r"(end), "+&a"(low)					\
		     : "c"(lbr_hw.control), "d"(upper_32_bits(control)),		\
		       [enable] "r"(lbr_hw.enable), [pairs] "i"((hops) / 2)		\
		     : "cc", "memory");							\
	end;										\
})

static bool passes(const struct trial *trial, u64 idle)
{
	union lbr_mode all = { .filter = KERNEL, .depth = lbr_hw.about.depth, .info = true };
	u32 expected = trial->every ? min_t(u32, trial->hops / trial->every, all.depth) : 0;
	struct lbr_branch branch[LBR_MAX_DEPTH];
	struct lbr_reading reading;
	u64 control, to;
	u32 top;

	control = lbr_hw_prepare(idle, lbr_hw_select(trial->filter), &top);
	if (trial->hops == FEW_HOPS)
		to = take_hops(FEW_HOPS, control);
	else
		to = take_hops(MANY_HOPS, control);
	reading = lbr_hw_read(branch, all);

	/* A full ring may have spent slots on branches that were only speculated. */
	if (expected == all.depth ? reading.end != LBR_END_FULL || reading.nr < expected / 2 :
				    reading.end != LBR_END_MARKER || reading.nr != expected)
		return false;
	for (u32 i = 0; i < reading.nr; i++, to -= HOP_SIZE * trial->every)
		if (branch[i].to != to || branch[i].from != to - HOP_SIZE)
			return false;
	return true;
}

struct verdict {
	const char *failure;
	bool checked;
};

/* Some hypervisors let the registers be read, and fault on a write. */
static bool accepts_writes(u64 idle)
{
	return !(lbr_hw.select && wrmsrq_safe(lbr_hw.select, 0)) && !wrmsrq_safe(lbr_hw.from, 0) &&
	       !wrmsrq_safe(lbr_hw.control, idle | lbr_hw.enable) &&
	       !wrmsrq_safe(lbr_hw.control, idle);
}

static void check_this_cpu(void *data)
{
	struct verdict *verdict = data;
	u64 idle;

	if (rdmsrq_safe(lbr_hw.control, &idle)) {
		verdict->failure = "has no registers";
		return;
	}
	if (lbr_hw_is_taken(idle))
		return;
	/* A kernel that crashed may have left the ring running. */
	idle &= ~(u64)lbr_hw.enable;
	verdict->checked = true;
	if (!accepts_writes(idle)) {
		verdict->failure = "cannot be written to";
		return;
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(trials) && !verdict->failure; i++) {
		int attempt = 0;

		while (attempt < ATTEMPTS && !passes(&trials[i], idle))
			attempt++;
		if (attempt == ATTEMPTS)
			verdict->failure = trials[i].failure;
	}
	lbr_hw_wipe();
	lbr_hw_thaw(idle);
}

/* Returns NULL, or why the hardware is not to be trusted. A CPU that perf is using is left out. */
const char *lbr_hw_selfcheck(void)
{
	static char reason[160];
	struct verdict verdict = {};
	int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu) {
		smp_call_function_single(cpu, check_this_cpu, &verdict, true);
		if (verdict.failure)
			break;
	}
	cpus_read_unlock();

	if (!verdict.failure)
		return verdict.checked ? NULL :
		       "perf is using the LBR of every CPU, so it cannot be checked; try again when that has ended";
	snprintf(reason, sizeof(reason), "the LBR of CPU %d %s; %s", cpu, verdict.failure,
		 boot_cpu_has(X86_FEATURE_HYPERVISOR) ?
		 "use the host, or have the hypervisor pass LBR through" :
		 "update the firmware and microcode");
	return reason;
}
