/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/*
 * The generic netlink family of rxe_ecn_mod; see rxe_ecn(7). A caller sees the
 * devices whose network interface is in its namespace. Ignore unknown attributes.
 */
#ifndef _UAPI_HWTELL_ECN_ABI_H
#define _UAPI_HWTELL_ECN_ABI_H

#define RXE_ECN_FAMILY_NAME	"rxe_ecn"
#define RXE_ECN_FAMILY_VERSION	1

enum rxe_ecn_command {
	RXE_ECN_CMD_UNSPEC,
	RXE_ECN_CMD_GET,	/* dump: one message a device */
	RXE_ECN_CMD_SET,	/* DEVICE, with any of ENABLED, LAW and KNOB; all or nothing */
	RXE_ECN_CMD_FLOWS,	/* dump: one message a QP */
};

/* One set of attributes serves every command and nest. */
enum rxe_ecn_attribute {
	RXE_ECN_A_UNSPEC,
	RXE_ECN_A_PAD,

	RXE_ECN_A_DEVICE,	/* string: the RDMA device */
	RXE_ECN_A_NETDEV,	/* string */
	RXE_ECN_A_ENABLED,	/* u32: 0 or 1 */
	RXE_ECN_A_LAW,		/* string: "auto" or "dcqcn" */
	RXE_ECN_A_KNOB,		/* nest, repeated: NAME, VALUE; replies add MIN, MAX, DEFAULT, UNIT */
	RXE_ECN_A_COUNTER,	/* nest, repeated: NAME, VALUE */
	RXE_ECN_A_STATUS,	/* u32: enum rxe_ecn_status */
	RXE_ECN_A_STATUS_AGE,	/* u32: seconds since its evidence; absent if there is none */
	RXE_ECN_A_FLOWS,	/* u32 */
	RXE_ECN_A_HELD,		/* u32: packets that wait for their turn */

	RXE_ECN_A_NAME,		/* string */
	RXE_ECN_A_VALUE,	/* u64 */
	RXE_ECN_A_MIN,		/* u32 */
	RXE_ECN_A_MAX,		/* u32 */
	RXE_ECN_A_DEFAULT,	/* u32 */
	RXE_ECN_A_UNIT,		/* string */

	RXE_ECN_A_LOCAL,	/* 16 bytes: an IPv6 or IPv4-mapped address */
	RXE_ECN_A_PEER,		/* the same; for a device, the peer that its status is about */
	RXE_ECN_A_QPN,		/* u32; absent until a packet from the peer names the QP */
	RXE_ECN_A_PEER_QPN,	/* u32 */
	RXE_ECN_A_OWNER,	/* string: a task's name, or a kernel module's */
	RXE_ECN_A_PID,		/* u32; absent for the kernel, or outside the caller's namespace */
	RXE_ECN_A_RATE,		/* u32: kb/s allowed; absent under a window, or with no limit */
	RXE_ECN_A_WINDOW,	/* u32: the path's, in thousandths of a packet; absent likewise */
	RXE_ECN_A_RTT,		/* u32: ns; absent until measured */
	RXE_ECN_A_BYTES,	/* u64: sent, with IP headers */
	RXE_ECN_A_MARKS,	/* u64: marked packets received */
	RXE_ECN_A_CNPS_SENT,	/* u64 */
	RXE_ECN_A_CNPS,		/* u64: CNPs received */
	RXE_ECN_A_LOSSES,	/* u64 */

	__RXE_ECN_A_COUNT,
	RXE_ECN_A_LAST = __RXE_ECN_A_COUNT - 1,
};

enum rxe_ecn_status {
	RXE_ECN_STATUS_QUIET,		/* no mark, CNP or loss so far */
	RXE_ECN_STATUS_WORKING,		/* marks or CNPs arrive */
	RXE_ECN_STATUS_NO_MARKS,	/* packets are lost unmarked, though the peer answers marks */
	RXE_ECN_STATUS_NO_CNPS,		/* packets are lost, and the peer ignores marks */
	RXE_ECN_STATUS_STARVED,		/* yielding does not end the congestion */
	RXE_ECN_STATUS_SHORT_TIMEOUT,	/* a QP's timeout is under the round trip */
	RXE_ECN_STATUS_UNREACHABLE,	/* nothing comes back from the peer */
};

#endif
