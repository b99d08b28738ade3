// SPDX-License-Identifier: MIT
/* One thread's tree of stacks. It runs inside hooks, so it takes no lock and no heap memory. */

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tree.h"

#define REGION_KEY	(1ULL << 63)	/* in no function's address */

struct profile *profile;

/* Returns the first of @count places, or 0 if there are too few. */
static uint32_t reserve(atomic_uint *used, uint32_t count, uint32_t limit)
{
	uint32_t first = *used < limit ? atomic_fetch_add(used, count) + 1 : limit;

	return first + count <= limit ? first : 0;
}

/* FNV-1a */
static uint64_t hash_of(const char *text, size_t length)
{
	uint64_t hash = 0xcbf29ce484222325;

	while (length--)
		hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
	return hash;
}

static struct profile_text *text_at(uint32_t index)
{
	return (struct profile_text *)&profile->texts[index];
}

/* All threads and processes share one copy of each text. Returns 0 for lack of room. */
static uint32_t store_text(const char *text, size_t length)
{
	uint64_t hash = hash_of(text, length), path = hash;
	atomic_uint *link = &profile->first_text;
	uint32_t index, found;

	for (; (index = *link); link = &text_at(index)->next[path & 1], path >>= 1)
		if (text_at(index)->hash == hash)
			return index;

	index = reserve(&profile->nr_text_words, (sizeof(struct profile_text) + length) / 8 + 1,
			PROFILE_TEXT_WORDS);
	if (!index)
		return 0;
	text_at(index)->hash = hash;
	memcpy(text_at(index)->text, text, length);
	for (found = 0; !atomic_compare_exchange_strong(link, &found, index); found = 0) {
		if (text_at(found)->hash == hash)
			return found;
		link = &text_at(found)->next[path & 1];
		path >>= 1;
	}
	return index;
}

/* The child of @parent that has the key of @like, made after it if there is none yet. */
static struct profile_node *child_like(struct profile_node *parent, const struct profile_node *like)
{
	uint32_t *link = tree_link(parent, like->key), index = *link;
	struct profile_node *node;

	if (index)
		return &profile->nodes[index];
	node = tree_new_root(PROFILE_UNUSED);
	if (!node)
		return NULL;
	node->key = like->key;
	node->parent = parent - profile->nodes;
	node->address = like->address;
	node->text = like->text;
	node->kind = like->kind;
	*link = node - profile->nodes;
	return node;
}

struct profile_node *tree_new_root(enum profile_kind kind)
{
	uint32_t index = reserve(&profile->nr_nodes, 1, PROFILE_MAX_NODES);

	if (!index)
		return NULL;
	profile->nodes[index].kind = kind;
	return &profile->nodes[index];
}

static __attribute__((noinline)) uint32_t store_path(const char *name)
{
	char path[PATH_MAX];

	/* The loader has no name for the program itself. */
	if (realpath(*name ? name : "/proc/self/exe", path))
		name = path;
	return store_text(name, strlen(name));
}

struct profile_node *tree_enter_function(struct profile_node *open, void *function)
{
	struct profile_node like = { .key = (uintptr_t)function, .kind = PROFILE_FUNCTION };
	struct dl_find_object object;

	like.address = like.key;
	if (profile->nr_nodes < PROFILE_MAX_NODES && !_dl_find_object(function, &object)) {
		like.address -= object.dlfo_link_map->l_addr;
		/* Most callers are in the same file. */
		if (open->kind == PROFILE_FUNCTION && open->key >= (uintptr_t)object.dlfo_map_start &&
		    open->key < (uintptr_t)object.dlfo_map_end)
			like.text = open->text;
		else
			like.text = store_path(object.dlfo_link_map->l_name);
	}
	return child_like(open, &like);
}

struct profile_node *tree_enter_region(struct profile_node *open, const char *name)
{
	size_t length = strnlen(name, PROFILE_MAX_NAME);
	uint64_t key = hash_of(name, length) | REGION_KEY;
	uint32_t index = *tree_link(open, key);

	if (index)
		return &profile->nodes[index];
	index = store_text(name, length);
	return index ? child_like(open, &(struct profile_node) {
			.key = key, .text = index, .kind = PROFILE_REGION,
		}) : NULL;
}

/* Opens again, under @base, what is open below @top. These are no new calls. */
static struct profile_node *reopen(const struct profile_node *open, const struct profile_node *top,
				   struct profile_node *base, bool functions_too)
{
	struct profile_node *copy;

	if (open == top || !open->parent)
		return base;
	base = reopen(tree_parent(open), top, base, functions_too);
	if (open->kind == PROFILE_FUNCTION && !functions_too)
		return base;
	copy = child_like(base, open);
	if (!copy)
		return base;
	copy->stack = open->stack;
	return copy;
}

/* A region may outlast the function that began it, as it does a C++ constructor. */
struct profile_node *tree_leave_function(struct profile_node *open, void *function)
{
	struct profile_node *node = open;

	while (node->parent && node->key != (uintptr_t)function)
		node = tree_parent(node);
	return node->parent ? reopen(open, node, tree_parent(node), false) : open;
}

struct profile_node *tree_leave_region(struct profile_node *open)
{
	struct profile_node *node = open;

	while (node->parent && node->kind != PROFILE_REGION)
		node = tree_parent(node);
	if (node->parent)
		return reopen(open, node, tree_parent(node), true);
	profile->stray_ends++;
	return open;
}

/* A longjmp() ends all that began below @stack. A signal's own stack may lie anywhere. */
struct profile_node *tree_jump(struct profile_node *open, uint64_t stack)
{
	for (struct profile_node *node = open; node->parent; node = tree_parent(node))
		if (node->stack < stack)
			open = tree_parent(node);
	return open;
}

struct profile_node *tree_copy_stack(struct profile_node *open, struct profile_node *root)
{
	return reopen(open, NULL, root, true);
}
