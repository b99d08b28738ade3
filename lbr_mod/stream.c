// SPDX-License-Identifier: GPL-2.0
/* The reader's side of the stream: it merges the CPUs' rings by time. */
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "record.h"
#include "stream.h"

static void wake_reader(struct irq_work *work)
{
	wake_up_interruptible_poll(container_of(work, struct lbr_stream, wake)->wait, EPOLLIN);
}

int lbr_stream_init(struct lbr_stream *stream, u32 records, u32 depth, wait_queue_head_t *wait)
{
	int cpu;

	records = roundup_pow_of_two(records);
	stream->mask = records - 1;
	stream->slot_size = lbr_record_size(depth);
	stream->wait = wait;
	stream->waiting = true;
	init_irq_work(&stream->wake, wake_reader);
	stream->rings = alloc_percpu_gfp(struct lbr_ring, LBR_GFP_CHARGED);
	if (!stream->rings)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		void *slots = kvmalloc_node((size_t)records * stream->slot_size, LBR_GFP_CHARGED,
					    cpu_to_node(cpu));

		if (!slots) {
			lbr_stream_destroy(stream);
			return -ENOMEM;
		}
		per_cpu_ptr(stream->rings, cpu)->slots = slots;
	}
	return 0;
}

/* After the last writer has gone. */
void lbr_stream_destroy(struct lbr_stream *stream)
{
	int cpu;

	if (!stream->rings)
		return;
	irq_work_sync(&stream->wake);
	for_each_possible_cpu(cpu)
		kvfree(per_cpu_ptr(stream->rings, cpu)->slots);
	free_percpu(stream->rings);
	stream->rings = NULL;
}

/* The ring with the oldest record, or NULL. @until is the time of any other ring's oldest. */
static struct lbr_ring *oldest_ring(struct lbr_stream *stream, u64 *until)
{
	struct lbr_ring *oldest = NULL;
	u64 first = U64_MAX;
	int cpu;

	*until = U64_MAX;
	for_each_possible_cpu(cpu) {
		struct lbr_ring *ring = per_cpu_ptr(stream->rings, cpu);
		u32 tail = READ_ONCE(ring->tail);
		u64 time;

		/* Pairs with lbr_stream_commit(). */
		if (smp_load_acquire(&ring->head) == tail)
			continue;
		time = lbr_ring_slot(stream, ring, tail)->time;
		*until = min(*until, max(first, time));
		if (!oldest || time < first) {
			oldest = ring;
			first = time;
		}
	}
	return oldest;
}

/* Whether there is a record. In any case the next one wakes the reader. */
bool lbr_stream_poll(struct lbr_stream *stream)
{
	u64 until;

	if (!stream->rings)
		return false;
	/* Either we see the writer's head, or it sees this. */
	smp_store_mb(stream->waiting, true);
	return oldest_ring(stream, &until);
}

/* Copies whole records, and returns their size or why not even one was copied. */
ssize_t lbr_stream_read(struct lbr_stream *stream, char __user *buffer, size_t size)
{
	struct lbr_ring *ring;
	size_t done = 0;
	u64 until;

	while ((ring = oldest_ring(stream, &until))) {
		/* Pairs with lbr_stream_commit(). */
		u32 head = smp_load_acquire(&ring->head), tail = ring->tail;
		struct lbr_record *record = lbr_ring_slot(stream, ring, tail);

		do {
			if (record->size > size - done)
				return done ?: -EMSGSIZE;
			if (copy_to_user(buffer + done, record, record->size))
				return done ?: -EFAULT;
			done += record->size;
			/* Gives the slot back to lbr_stream_reserve(). */
			smp_store_release(&ring->tail, ++tail);
			record = lbr_ring_slot(stream, ring, tail);
		} while (tail != head && record->time <= until);
		cond_resched();
	}
	/* For a reader that polls by edge, and so does not ask again. */
	if (lbr_stream_poll(stream))
		irq_work_queue(&stream->wake);
	return done;
}

u64 lbr_stream_lost(struct lbr_stream *stream)
{
	u64 lost = 0;
	int cpu;

	if (stream->rings)
		for_each_possible_cpu(cpu)
			lost += READ_ONCE(per_cpu_ptr(stream->rings, cpu)->lost);
	return lost;
}
