// SPDX-License-Identifier: GPL-2.0
/* The laws on simulated links, including those too fast for a guest. The results are repeatable. */
#include "kselftest_harness.h"
#include "sim.h"

#define SLOW_LINK .mbps = 100, .mtu = 1024, .rtt_us = 150, .warm_ms = 1000, .run_ms = 2000
#define SLOW	SLOW_LINK, .buffer_kb = 128
#define TEN	.mbps = 1e4, .mtu = 4096, .rtt_us = 30, .buffer_kb = 1024, .mark_kb = 100
#define HUNDRED	.mbps = 1e5, .mtu = 4096, .rtt_us = 10, .buffer_kb = 4096, .mark_kb = 200
#define BRIEF	.warm_ms = 60, .run_ms = 40
#define LONGER	.warm_ms = 600, .run_ms = 200
#define MANY	.flows = 1000, .hosts = 16, .message = 4
#define LONG	.read = true, .message = 8192
#define SETTLED	.warm_ms = 300, .run_ms = 40

static const struct scenario {
	const char *name;
	struct sim_config config;
	double use, jain, drop_pct;	/* the worst that passes */
} scenarios[] = {
	{ "100M, 16 flows", { SLOW, .mark_kb = 16, .flows = 16 }, 0.98, 0.99 },
	{ "100M, 16, one by one", { SLOW, .mark_kb = 16, .flows = 16, .stagger_ms = 40 }, 0.98, 0.98 },
	{ "100M, 64", { SLOW, .mark_kb = 16, .flows = 64 }, 0.92, 0.96 },
	{ "100M, 16 by rate", { SLOW, .mark_kb = 16, .flows = 16, .unacked = true }, 0.98, 0.97 },
	{ "100M, 16, no marks", { SLOW, .flows = 16 }, 0.97, 0.75, 1 },
	{ "100M, 1000", { SLOW, MANY, .mark_kb = 16, .depth = 2 }, 0.93, 0.6, 6 },
	{ "100M, 1000, many posted", { SLOW, MANY, .mark_kb = 16 }, 0.8, 0.5, 15 },
	{ "100M, 1000, shallow",
	  { SLOW_LINK, MANY, .buffer_kb = 32, .mark_kb = 4, .depth = 2 }, 0.93, 0.6, 8 },
	{ "100M, 1000 READs", { SLOW, .read = true, .flows = 1000, .hosts = 16, .depth = 2, .mark_kb = 16 },
	  0.9, 0.3, 2 },
	{ "100M, 4 long READs", { SLOW, LONG, .mark_kb = 16, .flows = 4 }, 0.98, 0.97 },
	{ "100M, 4 long READs, no marks", { SLOW, LONG, .flows = 4 }, 0.55, 0.35, 10 },
	{ "100M, 16 READs, no marks", { SLOW, .read = true, .flows = 16 }, 0.6, 0.7, 8 },
	{ "100M, 16 READs, bare peer",
	  { SLOW, .read = true, .bare = true, .flows = 16 }, 0.4, 0.1, 15 },
	{ "10G, 2", { TEN, BRIEF, .flows = 2 }, 0.97, 0.95 },
	{ "10G, 64", { TEN, BRIEF, .flows = 64 }, 0.97, 0.95 },
	{ "10G, 16, CNPs 50 us apart", { TEN, BRIEF, .flows = 16, .cnp_gap_us = 50 }, 0.97, 0.95 },
	{ "10G, 16 by rate", { TEN, LONGER, .flows = 16, .unacked = true }, 0.95, 0.85 },
	{ "10G, 16 by rate, CNPs 50 us apart",
	  { TEN, LONGER, .flows = 16, .unacked = true, .cnp_gap_us = 50 }, 0.95, 0.85 },
	{ "100G, 2", { HUNDRED, BRIEF, .flows = 2 }, 0.97, 0.95 },
	{ "100G, 64", { HUNDRED, BRIEF, .flows = 64 }, 0.97, 0.95 },
	{ "100G, 16, CNPs 50 us apart",
	  { HUNDRED, BRIEF, .flows = 16, .cnp_gap_us = 50 }, 0.97, 0.95 },
	{ "100G, 16 by rate", { HUNDRED, BRIEF, .flows = 16, .unacked = true }, 0.9, 0.85 },
	{ "10G, 4 dcqcn", { TEN, LONGER, .flows = 4, .dcqcn_flows = 4 }, 0.8, 0.8 },
	{ "100G, 16 dcqcn", { HUNDRED, SETTLED, .flows = 16, .dcqcn_flows = 16 }, 0.9, 0.3 },
	{ "10G, 2 auto, 2 dcqcn", { TEN, LONGER, .flows = 4, .dcqcn_flows = 2 }, 0.9, 0.45 },
	{ "100G, 8 auto, 8 dcqcn", { HUNDRED, SETTLED, .flows = 16, .dcqcn_flows = 8 }, 0.9, 0.45 },
};

TEST(links_are_filled_and_shared)
{
	for (const struct scenario *s = scenarios; s < scenarios + ARRAY_SIZE(scenarios); s++) {
		struct sim_result r = sim_run(s->config);

		printf("# %-34s use %.3f, Jain %.3f, drops %.2f%%, queue %.0f KB, dcqcn's part %.2f\n",
		       s->name, r.use, r.jain, r.drop_pct, r.queue_kb, r.dcqcn_share);
		EXPECT_TRUE(r.use >= s->use && r.jain >= s->jain && r.drop_pct <= s->drop_pct &&
			    !r.dead);
	}
}

TEST(random_loss_costs_no_more_than_without_a_law)
{
	struct sim_config config = { SLOW, .flows = 1 };

	config.rtt_us = 5000;
	config.run_ms = 20000;
	for (int read = 0; read < 2; read++) {
		for (int thousandths = 2; thousandths < (read ? 10 : 20); thousandths *= 3) {
			double ours, stock;

			config.read = read;
			config.loss = thousandths / 1000.0;
			config.stock = false;
			ours = sim_run(config).use;
			config.stock = true;
			stock = sim_run(config).use;
			printf("# %s, %.1f%% lost: use %.3f, and %.3f with no law\n",
			       read ? "READ" : "WRITE", config.loss * 100, ours, stock);
			EXPECT_TRUE(ours >= 0.97 * stock);
		}
	}
}

TEST(without_a_law_the_link_collapses)
{
	struct sim_result r = sim_run((struct sim_config){ SLOW, .flows = 16, .stock = true });

	EXPECT_TRUE(r.use < 0.4);
	EXPECT_TRUE(sim_run((struct sim_config){ SLOW, MANY, .depth = 2, .stock = true }).dead > 500);
}

TEST_HARNESS_MAIN
