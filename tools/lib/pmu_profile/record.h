/* SPDX-License-Identifier: MIT */
/*
 * The memory that "hwtell pmu profile" shares with every process of the program. Counts go
 * straight into it, so they outlast a crash and nothing need be written at exit.
 *
 * Each thread grows a tree with one node for each distinct stack. The command adds the trees up
 * afterwards. Both sides come from one build, and the memory is never stored.
 */
#ifndef PMU_PROFILE_RECORD_H
#define PMU_PROFILE_RECORD_H

#include <stdatomic.h>
#include <stdint.h>
#include <hwtell/pmu_abi.h>

#define PROFILE_VARIABLE	"HWTELL_PMU_PROFILE"	/* the path that opens the memory */
#define PROFILE_MAX_NODES	(1U << 23)
#define PROFILE_TEXT_WORDS	(1U << 21)
#define PROFILE_MAX_NAME	256
#define PROFILE_COST_HOOKS	128			/* whose cost is measured together */

enum profile_kind {
	PROFILE_UNUSED,
	PROFILE_ROOT,		/* has the counts outside any function or region */
	PROFILE_SIDE_ROOT,	/* of signal handlers that interrupt a hook; its counts mean nothing */
	PROFILE_TRIAL_ROOT,	/* of the calls that measure the hooks' cost */
	PROFILE_FUNCTION,
	PROFILE_REGION,
};

/* Links are indexes of profile.nodes, or 0. A node comes after its parent. */
struct profile_node {
	uint64_t key;		/* a function's address, or the hash of a region's name */
	uint32_t parent, child;
	uint32_t sibling[2];	/* children form a binary tree, by the bits of a hash of the key */
	uint64_t stack;		/* the caller's stack pointer, while the node is open */
	uint64_t calls;
	uint64_t spans;		/* stretches between two hooks that @own has counted */
	uint64_t address;	/* of a function, as its file gives it */
	uint32_t text;		/* a function's file or a region's name: an index of profile.texts */
	uint32_t kind;
	uint64_t own[HWTELL_PMU_MAX_EVENTS];
};

struct profile_text {
	uint64_t hash;
	atomic_uint next[2];
	char text[];
};

struct profile {
	/* Set by the command. */
	char events[HWTELL_PMU_MAX_EVENTS * 72];
	uint32_t nr_events, flags;

	atomic_uint nr_nodes, nr_text_words, first_text;
	atomic_uint nr_processes;	/* that have joined, not counting forks */
	atomic_uint costed;	/* one of them has undertaken to measure @cost */
	atomic_uint failed_threads;
	atomic_uint strayed;	/* a thread has left the core type that it counts on */
	atomic_ullong lost_calls;	/* for which there was no room */
	atomic_ullong stray_ends;	/* of regions that had not begun */
	char failure[256];		/* of the first thread that failed */
	/* What PROFILE_COST_HOOKS hooks count beyond the C library's empty ones. */
	int64_t cost[HWTELL_PMU_MAX_EVENTS];

	uint64_t texts[PROFILE_TEXT_WORDS];
	struct profile_node nodes[PROFILE_MAX_NODES] __attribute__((aligned(128)));
};

#endif
