/* SPDX-License-Identifier: GPL-2.0 */
/* Acts on what the peer says. These take the path's lock, and need RCU. */
#ifndef RXE_ECN_HEAR_H
#define RXE_ECN_HEAR_H

#include "flow.h"

bool ecn_hear_signal(struct ecn_flow *flow, const struct ecn_signal *sig);
void ecn_hear_report(struct ecn_path *path, const struct ecn_report *report);

/* The signal is damaged, or is for no QP that is connected to its sender. */
static inline void ecn_hear_nothing(struct ecn_port *port, const struct ecn_signal *sig)
{
	if (sig->cnp)
		ecn_count(port, rp_cnp_ignored);
	if (sig->marked)
		ecn_count(port, np_marks_ignored);
}

#endif
