/* SPDX-License-Identifier: GPL-2.0 */
/* Links flows to rxe's QPs, and ends them when their QP goes. */
#ifndef RXE_ECN_QP_H
#define RXE_ECN_QP_H

#include "flow.h"

#define ECN_TRUST_MS	50

/* Was the link checked so lately that a mark or a CNP can rely on it? */
static inline bool ecn_qp_is_trusted(const struct ecn_flow *flow)
{
	return time_before(jiffies, READ_ONCE(flow->checked) + msecs_to_jiffies(ECN_TRUST_MS));
}

static inline bool ecn_qp_may_recheck(const struct ecn_flow *flow)
{
	return time_after(jiffies, READ_ONCE(flow->checked));
}

void ecn_qp_defer(struct ecn_port *port, struct ecn_signal *sig);
void ecn_qp_lookup_work(struct work_struct *work);
void ecn_qp_sweep_work(struct work_struct *work);
bool ecn_qp_is_current(const struct ecn_flow *flow);

#endif
