/* SPDX-License-Identifier: GPL-2.0 */
/* Carries a session's trigger records from any context to its reader, without a lock. */
#ifndef LBR_STREAM_H
#define LBR_STREAM_H

#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <linux/wait.h>

#include "history.h"

/* One writer, its CPU inside lbr_cpu_enter(), and one reader, under the session's lock. */
struct lbr_ring {
	void *slots;
	u32 head;		/* the writer's */
	u32 tail;		/* the reader's */
	u64 lost;
	u64 reported;		/* how many of @lost a record has told of */
};

struct lbr_stream {
	struct lbr_ring __percpu *rings;	/* NULL in a session without such records */
	u32 mask;
	u32 slot_size;
	int waiting;		/* the reader found nothing, and wants to be woken */
	struct irq_work wake;
	wait_queue_head_t *wait;
};

int lbr_stream_init(struct lbr_stream *stream, u32 records, u32 depth, wait_queue_head_t *wait);
void lbr_stream_destroy(struct lbr_stream *stream);
bool lbr_stream_poll(struct lbr_stream *stream);
ssize_t lbr_stream_read(struct lbr_stream *stream, char __user *buffer, size_t size);
u64 lbr_stream_lost(struct lbr_stream *stream);

static __always_inline struct lbr_record *lbr_ring_slot(const struct lbr_stream *stream,
							struct lbr_ring *ring, u32 index)
{
	return ring->slots + (size_t)(index & stream->mask) * stream->slot_size;
}

static __always_inline void lbr_stream_drop(struct lbr_stream *stream)
{
	this_cpu_inc(stream->rings->lost);
}

/* Returns a cleared header with room for the branches, or NULL if the record is lost. */
static __always_inline struct lbr_record *lbr_stream_reserve(struct lbr_stream *stream)
{
	struct lbr_ring *ring = raw_cpu_ptr(stream->rings);
	struct lbr_record *record;
	u64 lost;

	/* Pairs with the reader's release: it has finished with the slot. */
	if (unlikely(ring->head - smp_load_acquire(&ring->tail) > stream->mask)) {
		lbr_stream_drop(stream);
		return NULL;
	}
	lost = READ_ONCE(ring->lost);
	record = lbr_ring_slot(stream, ring, ring->head);
	*record = (struct lbr_record){ .lost = min_t(u64, lost - ring->reported, U32_MAX) };
	ring->reported = lost;
	return record;
}

static __always_inline void lbr_stream_commit(struct lbr_stream *stream)
{
	struct lbr_ring *ring = raw_cpu_ptr(stream->rings);

	/* The record comes before the head; pairs with the reader's acquire. */
	smp_wmb();
	/* And the head before @waiting; pairs with lbr_stream_poll(). */
	smp_store_mb(ring->head, ring->head + 1);
	/* We may be inside the scheduler, or an NMI. */
	if (READ_ONCE(stream->waiting) && xchg(&stream->waiting, 0))
		irq_work_queue(&stream->wake);
}

#endif
