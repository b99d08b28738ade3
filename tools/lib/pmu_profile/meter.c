// SPDX-License-Identifier: MIT
/*
 * Charging a thread's counts to its open node.
 *
 *	program ... | call | read | look up, grow the tree | read | return | ... program
 *	   counted  | cost |             left out                 |  cost  |  counted
 *
 * The two reads leave out all that varies. What remains is the same at every step, so it is
 * measured once, and the command takes it off.
 */

#include "meter.h"

#define BARRIER()	atomic_signal_fence(memory_order_seq_cst)
#define ALWAYS_INLINE	__attribute__((always_inline))

void (*meter_step)(struct meter *meter, enum meter_step step, const void *what, uint64_t stack);

static void open_node(struct meter_level *level, struct profile_node *node, uint64_t stack)
{
	node->calls++;
	node->stack = stack;
	level->open = node;
}

/* Beneath a call for which there was no room, there is none for any. */
static void begin_call(struct meter_level *level, enum meter_step step, const void *what, uint64_t stack)
{
	struct profile_node *node = NULL;

	if (!level->unrecorded)
		node = step == METER_BEGIN ? tree_enter_region(level->open, what) :
					     tree_enter_function(level->open, (void *)what);
	if (node) {
		open_node(level, node, stack);
	} else {
		level->unrecorded++;
		profile->lost_calls++;
	}
}

static __attribute__((noinline))
void move_slowly(struct meter_level *level, enum meter_step step, const void *what, uint64_t stack)
{
	int saved_errno = errno;

	if (step == METER_JUMP) {
		level->unrecorded = 0;
		level->open = tree_jump(level->open, stack);
	} else if (step == METER_ENTER || step == METER_BEGIN) {
		begin_call(level, step, what, stack);
	} else if (step != METER_FLUSH && level->unrecorded) {
		level->unrecorded--;
	} else if (step == METER_LEAVE) {
		level->open = tree_leave_function(level->open, (void *)what);
	} else if (step == METER_END) {
		level->open = tree_leave_region(level->open);
	}
	errno = saved_errno;
}

static inline ALWAYS_INLINE
void move(struct meter_level *level, enum meter_step step, const void *what, uint64_t stack)
{
	struct profile_node *open = level->open;
	uint32_t index = step == METER_ENTER ? *tree_link(open, (uintptr_t)what) : 0;

	if (!level->unrecorded && step == METER_LEAVE && open->key == (uintptr_t)what)
		level->open = tree_parent(open);
	else if (!level->unrecorded && index)
		open_node(level, &profile->nodes[index], stack);
	else
		move_slowly(level, step, what, stack);
}

/* For a signal handler that has interrupted a hook. NULL if there is no level left for it. */
static __attribute__((noinline)) struct meter_level *level_above(struct meter *meter, enum meter_step step)
{
	struct meter_level *level = meter->levels;

	/* A jump from such a handler means that the hook will never go on. */
	for (; level < meter->levels + METER_LEVELS && level->busy; level++) {
		level->interrupted = true;
		level->busy = step != METER_JUMP;
		if (step == METER_JUMP && level + 1 < meter->levels + METER_LEVELS)
			level[1].open = level[1].root;
	}
	if (step == METER_JUMP)
		return meter->levels;
	if (level < meter->levels + METER_LEVELS)
		return level;
	profile->lost_calls += step == METER_ENTER || step == METER_BEGIN;
	return NULL;
}

static inline ALWAYS_INLINE
void charge(struct meter_level *level, const uint64_t *now, unsigned int n)
{
	for (unsigned int i = 0; i < n; i++)
		level->open->own[i] += now[i] - level->last[i];
	level->open->spans++;
	level->turns++;
}

static inline ALWAYS_INLINE
void take_step(struct meter *meter, enum meter_step step, const void *what, uint64_t stack,
	       unsigned int n)
{
	const struct hwtell_pmu *pmu = meter->pmu;
	struct meter_level *level = meter->levels;
	uint64_t now[HWTELL_PMU_MAX_EVENTS];
	uint32_t turns;
	int status;

	if (__builtin_expect(level->busy, 0)) {
		level = level_above(meter, step);
		if (!level)
			return;
	}
	turns = level->turns;
	HWTELL_PMU_ISB_();
	status = hwtell_pmu_read(pmu, now, n);
	/* It fails in a child that did not come from fork(), which must leave the tree alone. */
	if (status < 0)
		return;
	if (status == HWTELL_PMU_MOVED)
		profile->strayed = true;
	level->busy = true;
	BARRIER();
	/* A signal handler has charged these counts, and more. */
	if (__builtin_expect(level->turns != turns, 0))
		hwtell_pmu_read(pmu, now, n);

	charge(level, now, n);
	move(level, step, what, stack);

	/* A handler that runs above this level has its own node, and must not count here too. */
	do {
		level->busy = true;
		level->interrupted = false;
		BARRIER();
		hwtell_pmu_read(pmu, level->last, n);
		HWTELL_PMU_ISB_();
		level->busy = false;
	} while (__builtin_expect(level->interrupted, 0));
}

static void step_of_one(struct meter *meter, enum meter_step step, const void *what, uint64_t stack)
{
	take_step(meter, step, what, stack, 1);
}

static void step_of_two(struct meter *meter, enum meter_step step, const void *what, uint64_t stack)
{
	take_step(meter, step, what, stack, 2);
}

static void step_of_any(struct meter *meter, enum meter_step step, const void *what, uint64_t stack)
{
	take_step(meter, step, what, stack, profile->nr_events);
}

/* A read is quickest when its length is a constant. */
void meter_init(void)
{
	meter_step = profile->nr_events == 1 ? step_of_one :
		     profile->nr_events == 2 ? step_of_two : step_of_any;
}

/* For the calling thread, with a meter that is zeroed or that an ended thread has left. */
int meter_start(struct meter *meter)
{
	int err;

	for (struct meter_level *level = meter->levels; level < meter->levels + METER_LEVELS; level++) {
		struct profile_node *root = level->root ?:
			tree_new_root(level == meter->levels ? PROFILE_ROOT : PROFILE_SIDE_ROOT);

		if (!root)
			return -ENOMEM;
		*level = (struct meter_level) { root, root };
	}
	err = hwtell_pmu_open(&meter->pmu, profile->events, profile->flags);
	if (!err)
		hwtell_pmu_read(meter->pmu, meter->levels->last, profile->nr_events);
	return err;
}

/* For another thread, which can run only on the caller's CPU: its page then holds its counts. */
void meter_flush_paused(struct meter *meter)
{
	const volatile struct hwtell_pmu_page *page = &meter->pmu->page;
	uint64_t now[HWTELL_PMU_MAX_EVENTS], seq = page->seq;
	unsigned int n = profile->nr_events;
	struct meter_level *level = meter->levels;

	if (!page->owner || page->owner & HWTELL_PMU_OWNER_AWAY || level->busy)
		return;
	level->busy = true;
	for (unsigned int i = 0; i < n; i++) {
		unsigned int slot = !page->swapped ? i : i + 1 == page->swapped ? n - 1 :
				    i == n - 1 ? page->swapped - 1 : i;

		now[i] = slot < page->nr_counters ? page->counter[slot].offset : page->cycles.offset;
	}
	if (page->seq == seq) {
		charge(level, now, n);
		for (unsigned int i = 0; i < n; i++)
			level->last[i] = now[i];
	}
	BARRIER();
	level->busy = false;
}
