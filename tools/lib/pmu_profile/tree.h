/* SPDX-License-Identifier: MIT */
#ifndef PMU_PROFILE_TREE_H
#define PMU_PROFILE_TREE_H

#include "record.h"

#pragma GCC visibility push(hidden)

/* NULL in a process that is not being profiled. */
extern struct profile *profile;

static inline struct profile_node *tree_parent(const struct profile_node *node)
{
	return &profile->nodes[node->parent];
}

/* Where the child with this key is linked, or would be. */
static inline uint32_t *tree_link(struct profile_node *parent, uint64_t key)
{
	uint64_t path = key * 0x9e3779b97f4a7c15;
	uint32_t *link = &parent->child;

	for (; *link && profile->nodes[*link].key != key; path <<= 1)
		link = &profile->nodes[*link].sibling[path >> 63];
	return link;
}

/* Each returns the node that is open afterwards. The first three give NULL for lack of room. */
struct profile_node *tree_new_root(enum profile_kind kind);
struct profile_node *tree_enter_function(struct profile_node *open, void *function);
struct profile_node *tree_enter_region(struct profile_node *open, const char *name);
struct profile_node *tree_leave_function(struct profile_node *open, void *function);
struct profile_node *tree_leave_region(struct profile_node *open);
struct profile_node *tree_jump(struct profile_node *open, uint64_t stack);
struct profile_node *tree_copy_stack(struct profile_node *open, struct profile_node *root);

#pragma GCC visibility pop

#endif
