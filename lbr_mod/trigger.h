/* SPDX-License-Identifier: GPL-2.0 */
/* Captures the ring when the kernel reaches a function, or returns from it. */
#ifndef LBR_TRIGGER_H
#define LBR_TRIGGER_H

#include "calls.h"
#include "stream.h"
#include "thread.h"
#include "tracing.h"

/* Constant while it is armed. */
struct lbr_probe {
	enum { LBR_PROBE_NONE, LBR_PROBE_FTRACE, LBR_PROBE_KPROBE, LBR_PROBE_RETURN } kind;
	bool ret_int;
	bool syscall;		/* a system call's tracepoint ends each path */
	bool complete;		/* the filter lets every branch of the kernel through */
	s64 ret_min, ret_max;
	const struct lbr_follower *follower;
	struct pid_namespace *ns;
	struct lbr_stream stream;	/* of records from the ring alone, */
	struct lbr_calls calls;		/* or of those with a path */
	struct tracepoint *enter, *exit;	/* of system calls; NULL unless hooked */
	union {
		struct ftrace_ops ops;
		struct kprobe kprobe;
		struct kretprobe kretprobe;
	};
	char symbol[LBR_MAX_SYMBOL];
};

/* Under the roster's lock. */
int lbr_probe_arm(struct lbr_probe *probe, const struct lbr_config *config,
		  const struct lbr_follower *follower, struct pid_namespace *ns);
void lbr_probe_disarm(struct lbr_probe *probe);
int lbr_probe_obstacle(const struct lbr_probe *probe);

u64 lbr_probe_lost(struct lbr_probe *probe);

#endif
