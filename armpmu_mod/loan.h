/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_LOAN_H
#define ARMPMU_LOAN_H

#include <linux/types.h>

/* Called on the CPU concerned, with interrupts masked; the first two perhaps in NMI. */
struct armpmu_loan_hooks {
	void (*started)(void);		/* arm_pmuv3 has rewritten PMUSERENR_EL0 */
	void (*overflowed)(void);	/* a counter has, perhaps a borrowed one */
	unsigned long (*busy)(void);	/* the counters that cannot be lent now */
	void (*lending)(unsigned int counter);
};

const char *armpmu_loan_init(const struct armpmu_loan_hooks *hooks);
void armpmu_loan_exit(void);

/* Callers hold CPU hotplug off, and exclude one another. */
void armpmu_loan_hook(void);
void armpmu_loan_unhook(void);
int armpmu_loan_evict(unsigned int cpu);

/* On that CPU with interrupts masked, unless it is offline. */
void armpmu_loan_give(unsigned int cpu, unsigned long counters);

/* For this CPU, with interrupts masked. */
bool armpmu_loan_take(unsigned long counters);
void armpmu_loan_recall(unsigned int counter);

#endif
