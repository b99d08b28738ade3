/* SPDX-License-Identifier: GPL-2.0 */
/* The numeric settings of a device. Names, units and defaults are mlx5's. */
#ifndef RXE_ECN_KNOBS_H
#define RXE_ECN_KNOBS_H

#include <linux/types.h>

/* Name, least, most, default, unit. The first two serve both laws, the rest only dcqcn. */
#define ECN_KNOBS(X) {								\
	X(cnp_dscp,			0, 63,		48,	""),		\
	X(min_time_between_cnps,	0, 4095,	4,	"us"),		\
	X(rpg_time_reset,		1, 131071,	300,	"us"),		\
	X(rpg_byte_reset,		1, 32767,	32767,	"64 bytes"),	\
	X(rpg_threshold,		1, 31,		1,	"steps"),	\
	X(rpg_ai_rate,			1, 1000000,	5,	"Mb/s"),		\
	X(rpg_hai_rate,			1, 1000000,	50,	"Mb/s"),		\
	X(rpg_gd,			10, 15,		11,	"log2"),		\
	X(rpg_min_dec_fac,		0, 100,		50,	"%"),		\
	X(rpg_min_rate,			1, 1000000,	1,	"Mb/s"),		\
	X(rpg_max_rate,			0, 1000000,	0,	"Mb/s"),		\
	X(dce_tcp_g,			0, 1023,	1019,	"1/1024"),	\
	X(dce_tcp_rtt,			1, 131071,	1,	"us"),		\
	X(initial_alpha_value,		0, 1023,	1023,	"1/1024"),	\
	X(rate_reduce_monitor_period,	0, 131071,	4,	"us"),		\
	X(rate_to_set_on_first_cnp,	0, 1000000,	0,	"Mb/s"),		\
	X(clamp_tgt_rate,		0, 1,		0,	""),		\
}

#define ECN_KNOB_PRESET(name, least, most, preset, unit)	.name = preset

/* Any mix of values in range is valid, so readers need no lock against a change. */
struct ecn_knobs {
	u32 cnp_dscp;
	u32 min_time_between_cnps;
	u32 rpg_time_reset;
	u32 rpg_byte_reset;
	u32 rpg_threshold;
	u32 rpg_ai_rate;
	u32 rpg_hai_rate;
	u32 rpg_gd;
	u32 rpg_min_dec_fac;
	u32 rpg_min_rate;
	u32 rpg_max_rate;
	u32 dce_tcp_g;
	u32 dce_tcp_rtt;
	u32 initial_alpha_value;
	u32 rate_reduce_monitor_period;
	u32 rate_to_set_on_first_cnp;
	u32 clamp_tgt_rate;
	u32 line_rate;		/* Mb/s: the link's speed, not a setting */
};

#endif
