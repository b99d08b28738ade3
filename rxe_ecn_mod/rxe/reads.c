// SPDX-License-Identifier: GPL-2.0
/* What to do with READ data that is out of order. */
#include "reads.h"

static enum ecn_read_verdict await_repeat(struct ecn_reads *reads, u32 psn, u64 now)
{
	u32 next = READ_ONCE(reads->next);

	WRITE_ONCE(reads->next, ecn_psn_add(psn, 1));
	if (READ_ONCE(reads->state) == ECN_READS_REPEATING) {
		/* The old data may flow for long. It keeps the QP alive while the peer makes it. */
		if (next != reads->wanted && !ecn_psn_after(next, psn))
			return ECN_READ_PASS;
		WRITE_ONCE(reads->state, ECN_READS_HEADLESS);
		reads->drop_until = now + reads->patience;
	}
	if (now < reads->drop_until)
		return ECN_READ_DROP;
	/* No timeout came, so rxe is not waiting as we think. */
	WRITE_ONCE(reads->state, ECN_READS_UNKNOWN);
	return ECN_READ_PASS;
}

/*
 * @missing comes in as the first PSN that no response has covered, and goes out as
 * that for a NAK. It never passes @data, so the NAK acknowledges nothing that @data does not.
 */
enum ecn_read_verdict ecn_reads_judge(struct ecn_reads *reads, const struct ecn_read_data *data,
				      u32 *missing, u64 now)
{
	u32 state = READ_ONCE(reads->state), next = READ_ONCE(reads->next);

	if (state >= ECN_READS_REPEATING && ecn_psn_after(data->psn, reads->wanted))
		return await_repeat(reads, data->psn, now);
	ecn_reads_note(reads, data);
	if (data->first || !ecn_psn_after(data->psn, next) ||
	    (state != ECN_READS_BETWEEN && state != ECN_READS_INSIDE))
		return ECN_READ_PASS;
	if (state == ECN_READS_INSIDE || !ecn_psn_after(data->psn, *missing))
		*missing = next;
	return ECN_READ_NAK;
}

/* rxe asks for the READ data from @psn on. */
void ecn_reads_request(struct ecn_reads *reads, u32 psn)
{
	u32 state = READ_ONCE(reads->state), next = READ_ONCE(reads->next);
	bool again;

	if (state >= ECN_READS_REPEATING)
		again = !ecn_psn_after(psn, reads->wanted);
	else if (state == ECN_READS_INSIDE)
		again = !ecn_psn_after(psn, next);
	else
		again = state == ECN_READS_BETWEEN && ecn_psn_after(next, psn);
	if (again) {
		reads->wanted = psn;
		WRITE_ONCE(reads->state, ECN_READS_REPEATING);
	}
}
