// SPDX-License-Identifier: GPL-2.0
/*
 * The borrowed counters of one CPU: starting and retyping them, and carrying their counts
 * through wrap and through the loss of the registers.
 *
 * An event counter is read as a signed 32-bit number on every CPU. It starts at -2^31, and
 * its overflow interrupt, at zero, leaves another 2^31 events in which to wind it back.
 * So there is no timer. A counter starts when this CPU first needs it, and stops at the
 * first wrap that finds it unused: a CPU without users takes at most one more interrupt.
 */

#include <linux/smp.h>
#include <asm/kvm_arm.h>
#include <asm/virt.h>

#include "cpu.h"
#include "loan.h"
#include "stock.h"

#define HALF_RANGE		BIT_ULL(31)
#define KEY_SET_SHIFT		8
#define NEARLY_WRAPPED		(-16)

DEFINE_PER_CPU_ALIGNED(struct armpmu_cpu, armpmu_cpus);

#define WRITE_COUNT(n)		write_sysreg(value, pmevcntr##n##_el0)
#define WRITE_TYPE(n)		write_sysreg(value, pmevtyper##n##_el0)

/* Sign-extended where counters are wide, because those overflow at bit 63. */
static void write_count(const struct armpmu_cpu *cpu, unsigned int counter, s32 count)
{
	u64 value = cpu->wide ? (u64)count : (u32)count;

	ARMPMU_WITH_COUNTER(counter, WRITE_COUNT);
}

/* KVM traps the guest's PMU accesses for as long as its filters are in place. */
static bool vcpu_is_loaded(void)
{
	return is_kernel_in_hyp_mode() && read_sysreg(mdcr_el2) & MDCR_EL2_TPM;
}

static void write_type(unsigned int counter, u64 value)
{
	if (counter == ARMPMU_CYCLES)
		write_sysreg(value & ~ARMPMU_TYPE_EVENT, pmccfiltr_el0);
	else
		ARMPMU_WITH_COUNTER(counter, WRITE_TYPE);
}

/* The counter goes on from the count at which it stopped. */
void armpmu_cpu_start(struct armpmu_cpu *cpu, unsigned int counter, u32 type)
{
	struct armpmu_window *window = &cpu->window[counter];
	unsigned long daif;

	if (window->mask)
		return;
	window->type = type;
	if (cpu->asleep)
		return;

	armpmu_loan_recall(counter);
	daif = armpmu_mask_all();
	if (counter == ARMPMU_CYCLES) {
		/* Raw threads see the register itself, so it holds the whole count. */
		write_sysreg(window->offset, pmccntr_el0);
		type &= ~ARMPMU_TYPE_EVENT;
	} else {
		write_count(cpu, counter, S32_MIN);
		window->offset += HALF_RANGE;
	}
	window->mask = U32_MAX;
	armpmu_unmask_all(daif);
	armpmu_stock_enable(counter, type, armpmu_type_register(type, vcpu_is_loaded()));
}

void armpmu_cpu_stop(struct armpmu_cpu *cpu, unsigned int counter)
{
	struct armpmu_window *window = &cpu->window[counter];
	unsigned long daif;

	if (!window->mask)
		return;
	armpmu_stock_disable(counter);

	daif = armpmu_mask_all();
	if (counter == ARMPMU_CYCLES)
		window->offset = read_sysreg(pmccntr_el0);
	else
		window->offset = armpmu_window_count(window, counter);
	window->mask = 0;
	armpmu_unmask_all(daif);
	cpu->key = 0;
}

static noinline void retype(struct armpmu_cpu *cpu, const struct armpmu_set *set,
			    unsigned long counters)
{
	u64 enable = counters & ARMPMU_EVENT_COUNTERS;
	bool in_vcpu = vcpu_is_loaded();
	unsigned int counter;

	if (counters & BIT(ARMPMU_CYCLES))
		enable |= ARMPMU_ENABLE_CYCLES;

	/* Each write is sure to reach the counter only after an ISB. */
	write_sysreg(enable, pmcntenclr_el0);
	isb();
	for_each_set_bit(counter, &counters, ARMPMU_NR_SLOTS) {
		write_type(counter, armpmu_type_register(set->type[counter], in_vcpu));
		cpu->window[counter].type = set->type[counter];
	}
	isb();
	write_sysreg(enable, pmcntenset_el0);
}

static enum armpmu_view view_of(u32 type)
{
	return armpmu_type_counts_kernel(type) ? ARMPMU_VIEW_ALL : ARMPMU_VIEW_USER;
}

static u64 kernel_cycles(const struct armpmu_cpu *cpu)
{
	if (!cpu->counts_kernel)
		return 0;
	return armpmu_window_count(&cpu->window[cpu->kernel_counter], cpu->kernel_counter);
}

/* Before any change to the cycle counter's filter or count. */
static noinline void advance_clock(struct armpmu_cpu *cpu)
{
	const struct armpmu_window *window = &cpu->window[ARMPMU_CYCLES];

	armpmu_clock_advance(&cpu->clock, view_of(window->type), armpmu_cpu_cycles(cpu),
			     kernel_cycles(cpu));
}

/* Names a running event counter of kernel cycles, or with a negative @counter, none. */
void armpmu_cpu_set_kernel_counter(struct armpmu_cpu *cpu, int counter)
{
	advance_clock(cpu);
	cpu->counts_kernel = counter >= 0;
	cpu->kernel_counter = counter;
	cpu->clock.kernel_cycles = kernel_cycles(cpu);
}

/* For a counter that goes back to the stock driver. */
void armpmu_cpu_forget(struct armpmu_cpu *cpu, unsigned int counter)
{
	armpmu_cpu_stop(cpu, counter);
	atomic_set(&cpu->users[counter], 0);
	cpu->window[counter].offset = 0;
	if (counter == ARMPMU_CYCLES)
		cpu->clock = (struct armpmu_clock) { .kernel_cycles = kernel_cycles(cpu) };
}

/* Makes this CPU count the events of @set. */
void armpmu_cpu_load(struct armpmu_cpu *cpu, const struct armpmu_set *set)
{
	unsigned long stale = 0;
	unsigned int counter;

	for_each_set_bit(counter, &set->counters, ARMPMU_NR_SLOTS) {
		const struct armpmu_window *window = &cpu->window[counter];

		if (counter == ARMPMU_CYCLES && window->type != set->type[counter])
			advance_clock(cpu);
		/* KVM flips this bit around guests, and learns its value only at a start. */
		if ((window->type ^ set->type[counter]) & ARMPMU_TYPE_NO_EL0)
			armpmu_cpu_stop(cpu, counter);
		if (!window->mask)
			armpmu_cpu_start(cpu, counter, set->type[counter]);
		else if (window->type != set->type[counter])
			stale |= BIT(counter);
	}
	if (stale) {
		retype(cpu, set, stale);
		cpu->key = 0;
	}
}

/* Puts the paused reader's counts aside, and takes up those of the other core type. */
static void change_core_type(struct hwtell_pmu_page *page, unsigned int type)
{
	unsigned int i;

	if (!(page->flags & HWTELL_PMU_ALL_CORES)) {
		for (i = 0; i < page->nr_events; i++) {
			struct hwtell_pmu_slot *slot =
				i < page->nr_counters ? &page->counter[i] : &page->cycles;

			page->parked[page->core_type][i] = slot->offset;
			slot->offset = page->parked[type][i];
		}
		page->owner &= ~HWTELL_PMU_OWNER_AWAY;
		if (type != page->home_type)
			page->owner |= HWTELL_PMU_OWNER_AWAY;
	}
	page->core_type = type;
	page->moves++;
}

/* Prepares the CPU and a paused reader for each other, after which their keys match. */
void armpmu_cpu_load_reader(struct armpmu_cpu *cpu, struct armpmu_reader *reader)
{
	if (reader->page->core_type != cpu->core_type)
		change_core_type(reader->page, cpu->core_type);
	armpmu_cpu_load(cpu, reader->set);
	reader->key = reader->set->id << KEY_SET_SHIFT | cpu->core_type;
	cpu->key = cpu->asleep ? 0 : reader->key;
}

static noinline void pause_reader(struct armpmu_cpu *cpu)
{
	if (cpu->reader)
		armpmu_reader_pause(cpu->reader);
}

static noinline void resume_reader(struct armpmu_cpu *cpu)
{
	if (cpu->reader) {
		cpu->reader->page->refreshes++;
		armpmu_reader_resume(cpu->reader);
	}
}

/* Makes this core type the current reader's home, if it has the reader's events. */
void armpmu_cpu_make_home(struct armpmu_cpu *cpu)
{
	struct hwtell_pmu_page *page = cpu->reader->page;

	if (page->home_type == page->core_type || !(page->usable_types & BIT(page->core_type)))
		return;
	pause_reader(cpu);
	page->home_type = page->core_type;
	page->owner &= ~HWTELL_PMU_OWNER_AWAY;
	resume_reader(cpu);
}

static noinline void show_view(struct armpmu_cpu *cpu, enum armpmu_view view)
{
	struct armpmu_window *window = &cpu->window[ARMPMU_CYCLES];
	struct armpmu_clock *clock = &cpu->clock;

	pause_reader(cpu);
	armpmu_cpu_stop(cpu, ARMPMU_CYCLES);
	advance_clock(cpu);
	clock->view = view;
	clock->cycles = clock->total[view];
	window->offset = clock->cycles;
	armpmu_cpu_start(cpu, ARMPMU_CYCLES, window->type);
	resume_reader(cpu);
}

/* Starts the cycle counter for a raw thread, with the CPU's count if that is its view. */
void armpmu_cpu_load_raw(struct armpmu_cpu *cpu, const struct armpmu_set *set, u32 reader_access)
{
	enum armpmu_view view = view_of(set->type[ARMPMU_CYCLES]);

	/* If the task's own reader is on the cycle counter, its modes stand. */
	if (!(reader_access & ARMPMU_EL0_CYCLES))
		armpmu_cpu_load(cpu, set);
	if (cpu->raw_view != ARMPMU_RAW_CPU)
		return;
	/* It runs free from now on, whoever is on the CPU. */
	atomic_set(&cpu->users[ARMPMU_CYCLES], 1);
	if (unlikely(view != cpu->clock.view || cpu->clock.total[view] != cpu->clock.cycles))
		show_view(cpu, view);
}

/* Puts a raw thread's own count in the cycle counter. */
void armpmu_cpu_show_own(struct armpmu_cpu *cpu, u64 cycles)
{
	struct armpmu_window *window = &cpu->window[ARMPMU_CYCLES];

	pause_reader(cpu);
	if (window->mask) {
		armpmu_cpu_write_cycles(cpu, cycles);
		/* The reader's offset must come from the new value. */
		isb();
	} else {
		cpu->clock.cycles += cycles - window->offset;
		window->offset = cycles;
	}
	resume_reader(cpu);
}

/* After the current task has lost its reader or raw grant, and keeps running. */
void armpmu_cpu_reduce_access(struct armpmu_cpu *cpu)
{
	u32 access = cpu->reader ? cpu->reader->access : 0;

	/* A reader may have left the cycle counter with other modes. */
	if (cpu->raw && cpu->raw_view != ARMPMU_RAW_SHUT) {
		armpmu_cpu_load_raw(cpu, cpu->raw->set, access);
		access |= ARMPMU_EL0_CYCLES;
	}
	WRITE_ONCE(cpu->access, access);
	if (!(read_sysreg(pmuserenr_el0) & ARMPMU_EL0_ALL))
		write_sysreg(0, pmuserenr_el0);
	/* Brings back what the driver had opened and, through the hook, what is left of ours. */
	armpmu_stock_restart();
}

static unsigned long wrapped_counters(const struct armpmu_cpu *cpu)
{
	unsigned long wrapped = 0;
	unsigned int counter;

	for (counter = 0; counter < ARMPMU_NR_COUNTERS; counter++)
		if (cpu->window[counter].mask && (s32)armpmu_read_register(counter) >= 0)
			wrapped |= BIT(counter);
	return wrapped;
}

/*
 * By a stop and a start, not a write to the running counter: after such a write, a KVM host
 * leaves the guest's user mode uncounted until the counter is next enabled.
 */
static void rewind_wrapped(struct irq_work *work)
{
	struct armpmu_cpu *cpu = container_of(work, struct armpmu_cpu, rewind);
	unsigned long wrapped = wrapped_counters(cpu);
	unsigned int counter;

	if (!wrapped)
		return;
	pause_reader(cpu);
	for_each_set_bit(counter, &wrapped, ARMPMU_NR_COUNTERS) {
		armpmu_cpu_stop(cpu, counter);
		if (atomic_read(&cpu->users[counter]) ||
		    (cpu->reader && counter < cpu->reader->nr_lanes))
			armpmu_cpu_start(cpu, counter, cpu->window[counter].type);
	}
	resume_reader(cpu);
}

/* The driver has cleared the flags, so look at the values. An NMI cannot touch the rest. */
static void on_overflow(void)
{
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);

	if (!wrapped_counters(cpu))
		return;
	WRITE_ONCE(cpu->has_wrapped, true);
	irq_work_queue(&cpu->rewind);
}

/* For the check at load. The counter must count the kernel's instructions or cycles. */
void armpmu_cpu_wrap_now(struct armpmu_cpu *cpu, unsigned int counter)
{
	struct armpmu_window *window = &cpu->window[counter];
	unsigned long daif = armpmu_mask_all();

	window->offset = armpmu_window_count(window, counter) - NEARLY_WRAPPED;
	write_count(cpu, counter, NEARLY_WRAPPED);
	armpmu_unmask_all(daif);
}

static void on_stock_start(void)
{
	u32 access = __this_cpu_read(armpmu_cpus.access);

	if (access)
		armpmu_open_access(access);
}

/* The counters that the current task needs, or will once it has been switched in. */
static unsigned long (*needs_of_task)(void);

static unsigned long busy_counters(void)
{
	const struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);
	unsigned long busy = needs_of_task();
	unsigned int counter;

	for (counter = 0; counter < ARMPMU_NR_SLOTS; counter++)
		if (atomic_read(&cpu->users[counter]))
			busy |= BIT(counter);
	return busy;
}

static void on_lend(unsigned int counter)
{
	armpmu_cpu_stop(this_cpu_ptr(&armpmu_cpus), counter);
}

static const struct armpmu_loan_hooks loan_hooks = {
	.busy = busy_counters,
	.lending = on_lend,
	.started = on_stock_start,
	.overflowed = on_overflow,
};

/* The registers are about to be lost. A reader can be current: it may be what suspends. */
void armpmu_cpu_fall_asleep(struct armpmu_cpu *cpu, unsigned int reason)
{
	unsigned int counter;

	if (!cpu->asleep) {
		pause_reader(cpu);
		for (counter = 0; counter < ARMPMU_NR_SLOTS; counter++)
			armpmu_cpu_stop(cpu, counter);
	}
	cpu->asleep |= reason;
}

void armpmu_cpu_wake_up(struct armpmu_cpu *cpu, unsigned int reason)
{
	unsigned int counter;

	if (!(cpu->asleep & reason))
		return;
	cpu->asleep &= ~reason;
	if (cpu->asleep)
		return;
	for (counter = 0; counter < ARMPMU_NR_SLOTS; counter++)
		if (atomic_read(&cpu->users[counter]))
			armpmu_cpu_start(cpu, counter, cpu->window[counter].type);
	if (cpu->reader)
		armpmu_cpu_load_reader(cpu, cpu->reader);
	resume_reader(cpu);
	if (cpu->raw && cpu->raw_view == ARMPMU_RAW_OWN)
		armpmu_cpu_load_raw(cpu, cpu->raw->set, cpu->reader ? cpu->reader->access : 0);
}

/* Returns why the module cannot work here, an ERR_PTR(), or NULL. */
const char *armpmu_cpu_init(unsigned long (*task_needs)(void))
{
	unsigned int cpu;

	needs_of_task = task_needs;
	for_each_possible_cpu(cpu)
		per_cpu(armpmu_cpus, cpu).rewind = IRQ_WORK_INIT_HARD(rewind_wrapped);
	return armpmu_loan_init(&loan_hooks);
}

void armpmu_cpu_exit(void)
{
	unsigned int cpu;

	/* First, since it waits for the last hook that could queue a rewind. */
	armpmu_loan_exit();
	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(armpmu_cpus, cpu).rewind);
}
