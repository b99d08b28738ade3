/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints, under events/rxe_ecn. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rxe_ecn

#if !defined(RXE_ECN_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define RXE_ECN_TRACE_H

#include <linux/tracepoint.h>

#include "path/flow.h"

DECLARE_EVENT_CLASS(rxe_ecn_flow,
	TP_PROTO(const struct ecn_flow *flow),
	TP_ARGS(flow),
	TP_STRUCT__entry(
		__field(int, ifindex)
		__field(u32, qpn)
		__field(u32, peer_qpn)
		__array(u8, peer, sizeof(struct in6_addr))
	),
	TP_fast_assign(
		__entry->ifindex = flow->dev->ifindex;
		__entry->qpn = be32_to_cpu(flow->qpn);
		__entry->peer_qpn = be32_to_cpu(flow->peer_qpn);
		memcpy(__entry->peer, &flow->peer, sizeof(flow->peer));
	),
	TP_printk("ifindex=%d qpn=%u peer=%pI6c peer_qpn=%u",
		  __entry->ifindex, __entry->qpn, __entry->peer, __entry->peer_qpn)
);

DEFINE_EVENT(rxe_ecn_flow, rxe_ecn_mark,
	TP_PROTO(const struct ecn_flow *flow),
	TP_ARGS(flow)
);

DEFINE_EVENT(rxe_ecn_flow, rxe_ecn_cnp_sent,
	TP_PROTO(const struct ecn_flow *flow),
	TP_ARGS(flow)
);

DEFINE_EVENT(rxe_ecn_flow, rxe_ecn_cnp_received,
	TP_PROTO(const struct ecn_flow *flow),
	TP_ARGS(flow)
);

TRACE_EVENT(rxe_ecn_rate,
	TP_PROTO(const struct ecn_lane *lane),
	TP_ARGS(lane),
	TP_STRUCT__entry(
		__field(int, ifindex)
		__field(u32, qpn)
		__field(u32, rate_kbps)
		__field(u32, window_milli)
		__field(u32, held)
		__field(bool, responses)
	),
	TP_fast_assign(
		__entry->ifindex = lane->flow->dev->ifindex;
		__entry->qpn = be32_to_cpu(lane->flow->qpn);
		__entry->rate_kbps = ecn_lane_rate(lane);
		__entry->window_milli = ecn_lane_window(lane);
		__entry->held = skb_queue_len(&lane->held);
		__entry->responses = ecn_lane_is_responses(lane);
	),
	TP_printk("ifindex=%d qpn=%u lane=%s rate_kbps=%u window_milli=%u held=%u",
		  __entry->ifindex, __entry->qpn, __entry->responses ? "responses" : "requests",
		  __entry->rate_kbps, __entry->window_milli, __entry->held)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
