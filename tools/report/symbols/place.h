/* SPDX-License-Identifier: MIT */
/*
 * A stream of events passes the same few addresses over and over. So each mapping, and each
 * address in it, is decoded once and then shared, until place_forget_all().
 */
#ifndef LBR_PLACE_H
#define LBR_PLACE_H

#include <hwtell/lbr.h>

#include "report/symbols/image.h"

/* Beside LBR_MAP_* */
#define MAPPING_KERNEL	(1U << 31)
#define KERNEL_NAME	"kernel"

/* A mapping of a process, or one function of the kernel. */
struct mapping {
	uint64_t start, end;
	uint64_t offset;	/* in the file; for the kernel proper, from _stext */
	uint32_t flags;
	struct build_id id;
	/* None of these is NULL, or safe to print. */
	const char *path;
	const char *module;	/* kernel only: a module's name, or KERNEL_NAME */
	const char *symbol;	/* kernel only */

	/* The rest follows from the above. */
	char *object;		/* the file or module, safe to print; NULL for anonymous memory */
	bool is_runtime;	/* a library that every program has, and that is seldom at fault */
	bool sought;		/* mapping_use_image() has been called */
	struct image *image;	/* NULL if the right file is not at hand */
	uint8_t tracer;		/* tracers.c's verdict on the function; 0 until it has one */
	uint64_t shift;		/* from an address here to the image's */
};

/* An address, decoded. Its strings are safe to print. */
struct place {
	uint64_t address;
	const struct mapping *mapping;	/* NULL if there was none, or it is not known */
	bool unmapped;			/* it is known that there was none */

	const struct source *source;	/* never NULL, but may be empty */
	char *symbol;			/* or NULL */
	uint64_t offset;		/* from @symbol */
	char *name;			/* symbol+offset, or the best that there is */
	char *line;			/* the source line or else the library, or NULL */
	struct json_object *json;	/* print_json() keeps its work here */
};

/* The shared mapping that is equal to @key. */
struct mapping *mapping_find(const struct mapping *key);
/* @image may be NULL. */
void mapping_use_image(struct mapping *mapping, struct image *image);

struct place *place_find(const struct mapping *mapping, uint64_t address, bool unmapped);
/* About how many bytes place_forget_all() would free. */
size_t place_memory(void);
void place_forget_all(void);
/* Changes at each place_forget_all(), and is never 0. */
unsigned long place_era(void);

static inline bool mapping_is_code(const struct mapping *mapping)
{
	return mapping && mapping->flags & LBR_MAP_EXEC;
}

static inline bool mapping_is_kernel(const struct mapping *mapping)
{
	return mapping && mapping->flags & MAPPING_KERNEL;
}

static inline bool place_is_runtime(const struct place *place)
{
	return place->mapping && place->mapping->is_runtime;
}

#endif
