// SPDX-License-Identifier: GPL-2.0
/* Both halves of a numbered path, joined by a seeded link that loses, reorders and duplicates. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../rxe_ecn_mod/pure/order.c"
#include "../../rxe_ecn_mod/pure/score.c"

#define PACKETS		10000		/* more than ECN_SPAN */
#define FIRST		(U32_MAX - PACKETS / 2)
#define WINDOW		200
#define DELAY		50		/* ticks, each way; a packet takes one */
#define SLOTS		128
#define TICK_NS		1000

struct link {
	u32 loss_pct, jitter, double_pct, forge_one_in;
};

struct slot {
	u32 number, behind, attempt;
	struct ecn_report report;
	bool data, answer;
};

struct rig {
	struct link link;
	struct rnd_state random;
	struct ecn_score score;
	struct ecn_order order;
	struct ecn_rtt rtt;
	struct slot slots[SLOTS];
	u32 tick, delivered, astray, repeats, drops;
	struct ecn_sent sent[PACKETS];
	bool seen[PACKETS];
};

static u32 below(struct rig *rig, u32 limit)
{
	return prandom_u32_state(&rig->random) % limit;
}

static void put_on_link(struct rig *rig, const struct ecn_sent *sent)
{
	for (int copies = 1 + (below(rig, 100) < rig->link.double_pct); copies; copies--) {
		struct slot *slot = &rig->slots[(rig->tick + DELAY + below(rig, rig->link.jitter + 1)) % SLOTS];

		if (slot->data || below(rig, 100) < rig->link.loss_pct) {
			rig->drops++;
			continue;
		}
		slot->data = true;
		slot->number = sent->number;
		slot->behind = sent->number - ecn_score_floor(&rig->score);
		slot->attempt = sent->attempt;
	}
}

static void deliver(struct rig *rig, u32 number)
{
	rig->astray += number != FIRST + rig->delivered++;
	if (number - FIRST < PACKETS)
		rig->seen[number - FIRST] = true;
}

static void deliver_ready(struct rig *rig)
{
	void *entry;

	while ((entry = ecn_order_pop(&rig->order)))
		deliver(rig, xa_to_value(entry));
}

static void receive(struct rig *rig, u32 number, u32 behind, u32 attempt)
{
	struct slot *back = &rig->slots[(rig->tick + DELAY) % SLOTS];
	enum ecn_place place;

	ecn_order_follow(&rig->order, number, behind);
	deliver_ready(rig);
	place = ecn_order_place(&rig->order, number);
	if (place == ECN_IN_TURN)
		deliver(rig, number);
	else if (place == ECN_EARLY)
		ecn_order_keep(&rig->order, number, xa_mk_value(number));
	deliver_ready(rig);
	ecn_order_report(&rig->order, &back->report);
	back->report.attempt = attempt;
	back->answer = below(rig, 100) >= rig->link.loss_pct;
}

static void send(struct rig *rig, u64 now)
{
	struct ecn_score *score = &rig->score;
	struct ecn_sent *sent = list_first_entry_or_null(&score->lost, struct ecn_sent, by_time);

	if (!sent && now - score->sent_at > 6 * DELAY * TICK_NS)
		sent = ecn_score_first(score);
	if (sent) {
		ecn_score_repeat(score, sent, now);
		rig->repeats++;
	} else if (score->flight < WINDOW && score->next - FIRST < PACKETS) {
		sent = &rig->sent[score->next - FIRST];
		ecn_score_send(score, sent, 1, now);
	}
	if (sent)
		put_on_link(rig, sent);
}

static struct rig *run(struct kunit *test, struct link link)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	LIST_HEAD(arrived);
	u32 lost = 0;

	KUNIT_ASSERT_NOT_NULL(test, rig);
	rig->link = link;
	prandom_seed_state(&rig->random, 5);
	ecn_score_init(&rig->score, FIRST);
	xa_init(&rig->order.early);
	/* FIRST is too near 0 to pass for a new beginning. */
	rig->order.next = FIRST + 5 * ECN_SPAN;
	rig->order.floor = rig->order.next;
	for (; rig->tick < 20 * PACKETS && ecn_score_floor(&rig->score) != FIRST + PACKETS; rig->tick++) {
		struct slot slot = rig->slots[rig->tick % SLOTS];
		u64 now = (rig->tick + 1ULL) * TICK_NS;

		rig->slots[rig->tick % SLOTS] = (struct slot){};
		if (link.forge_one_in && !below(rig, link.forge_one_in))
			receive(rig, FIRST + PACKETS + 8 * ECN_SPAN + below(rig, S32_MAX), below(rig, 65536), 0);
		if (slot.data)
			receive(rig, slot.number, slot.behind, slot.attempt);
		if (slot.answer)
			ecn_score_take(&rig->score, &slot.report, &rig->rtt, &arrived, now);
		ecn_score_find_losses(&rig->score, &rig->rtt, 0, &lost, now);
		send(rig, now);
	}
	/* After a forgery the receiver may wait for what it has delivered, until the next packet. */
	if (link.forge_one_in)
		receive(rig, rig->score.next, 0, 0);
	xa_destroy(&rig->order.early);
	KUNIT_EXPECT_NULL(test, ecn_score_first(&rig->score));
	KUNIT_EXPECT_EQ(test, rig->score.flight, 0);
	return rig;
}

static struct rig *run_in_order(struct kunit *test, struct link link)
{
	struct rig *rig = run(test, link);

	KUNIT_EXPECT_EQ(test, rig->delivered, PACKETS);
	KUNIT_EXPECT_EQ(test, rig->astray, 0);
	return rig;
}

static void a_clean_link_has_no_repeats(struct kunit *test)
{
	struct rig *rig = run_in_order(test, (struct link){});

	KUNIT_EXPECT_EQ(test, rig->repeats, 0);
	KUNIT_EXPECT_EQ(test, rig->rtt.least, 2 * DELAY * TICK_NS);
}

static void only_what_was_lost_is_repeated(struct kunit *test)
{
	struct rig *rig = run_in_order(test, (struct link){ .loss_pct = 2 });

	KUNIT_EXPECT_GT(test, rig->drops, PACKETS / 100);
	KUNIT_EXPECT_LE(test, rig->repeats, rig->drops + rig->drops / 10);
}

static void a_terrible_link_delivers_each_packet_once(struct kunit *test)
{
	run_in_order(test, (struct link){ .loss_pct = 30, .jitter = DELAY, .double_pct = 10 });
}

/* A forged number costs the order for a moment, which rxe's own PSNs then guard. */
static void forged_numbers_lose_nothing(struct kunit *test)
{
	struct rig *rig = run(test, (struct link){ .loss_pct = 2, .forge_one_in = 500 });

	KUNIT_EXPECT_NULL(test, memchr(rig->seen, false, sizeof(rig->seen)));
}

static void reports_of_what_was_not_sent_are_refused(struct kunit *test)
{
	static const u32 nexts[] = { 102, 101 - 2 * ECN_SPAN - 1, 1U << 31 };
	struct ecn_score score;
	struct ecn_rtt rtt = {};
	struct ecn_sent sent;
	LIST_HEAD(arrived);

	ecn_score_init(&score, 100);
	ecn_score_send(&score, &sent, 1, 1);
	for (int i = 0; i < ARRAY_SIZE(nexts); i++) {
		struct ecn_report report = { nexts[i], nexts[i] - 1, 100 };

		KUNIT_EXPECT_EQ(test, ecn_score_take(&score, &report, &rtt, &arrived, 2), -EINVAL);
	}
	KUNIT_EXPECT_TRUE(test, ecn_score_awaits(&score, 100));
	KUNIT_EXPECT_FALSE(test, ecn_score_awaits(&score, 99));
}

static void a_probe_that_came_too_soon_hides_no_round_trip(struct kunit *test)
{
	struct ecn_report report = { .next = FIRST + 1, .top = FIRST, .latest = FIRST };
	struct ecn_rtt rtt = {};
	struct ecn_score score;
	struct ecn_sent sent;
	LIST_HEAD(arrived);

	ecn_score_init(&score, FIRST);
	ecn_score_send(&score, &sent, 1, 1000);
	ecn_score_repeat(&score, &sent, 2000);
	ecn_score_repeat(&score, &sent, 5000);
	KUNIT_EXPECT_EQ(test, ecn_score_take(&score, &report, &rtt, &arrived, 9000), 1);
	KUNIT_EXPECT_EQ(test, rtt.last, 8000);
	KUNIT_EXPECT_EQ(test, score.delivered_at, 1000);
}

static struct kunit_case repeat_cases[] = {
	KUNIT_CASE(a_clean_link_has_no_repeats),
	KUNIT_CASE(only_what_was_lost_is_repeated),
	KUNIT_CASE(a_terrible_link_delivers_each_packet_once),
	KUNIT_CASE(a_probe_that_came_too_soon_hides_no_round_trip),
	KUNIT_CASE(forged_numbers_lose_nothing),
	KUNIT_CASE(reports_of_what_was_not_sent_are_refused),
	{}
};

static struct kunit_suite repeat_suite = { .name = "ecn_repeat", .test_cases = repeat_cases };
kunit_test_suite(repeat_suite);
