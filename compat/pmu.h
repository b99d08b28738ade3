/* SPDX-License-Identifier: GPL-2.0 */
/* Makes older kernels look like the newest, for armpmu_mod. */
#ifndef HWTELL_COMPAT_PMU_H
#define HWTELL_COMPAT_PMU_H

/*
 * How arm_pmuv3 numbers counters in used_mask and events[], and how many there are.
 * Linux 6.12, "perf: arm_pmu: Remove event index to counter remapping"
 */
#ifdef HAVE_ARM_PMU_CNTR_MASK
#define ARM_PMU_FIRST_INDEX		0
#define ARM_PMU_CYCLE_INDEX		31
#define arm_pmu_nr_counters(pmu)	bitmap_weight((pmu)->cntr_mask, ARM_PMU_CYCLE_INDEX)
#else
#define ARM_PMU_FIRST_INDEX		1
#define ARM_PMU_CYCLE_INDEX		0
#define arm_pmu_nr_counters(pmu)	((pmu)->num_events - 1)
#endif

/* Whether a task's context points at a PMU. Linux 6.2, "perf: Rewrite core context handling" */
#ifdef HAVE_PERF_PMU_CONTEXT
#define PERF_CONTEXT_KEEPS_PMU		false
#else
#define PERF_CONTEXT_KEEPS_PMU		true
#endif

/* Linux 6.14, "treewide: Introduce kthread_run_worker[_on_cpu]()" */
#ifndef HAVE_KTHREAD_RUN_WORKER
#define kthread_run_worker		kthread_create_worker
#endif

/* Linux 6.3, "mm: introduce vma->vm_flags wrapper functions" */
#ifndef HAVE_VM_FLAGS_MOD
#define vm_flags_mod(vma, set, clear)	((vma)->vm_flags = ((vma)->vm_flags | (set)) & ~(clear))
#endif

#endif
