/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded input for the tests that fuzz a module from inside a guest. */
#ifndef SELFTESTS_FUZZ_H
#define SELFTESTS_FUZZ_H

#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static __thread uint64_t fuzz_state;

static inline uint64_t fuzz_setting(const char *name, uint64_t usual)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : usual;
}

/* Seeds the calling thread, which is number @stream, and returns how many operations to try. */
static inline unsigned long fuzz_begin(unsigned int stream, unsigned long operations)
{
	uint64_t seed = fuzz_setting("FUZZ_SEED", 1);

	operations = fuzz_setting("FUZZ_OPS", operations);
	printf("# stream %u: FUZZ_SEED=%llu FUZZ_OPS=%lu\n", stream, (unsigned long long)seed,
	       operations);
	fflush(stdout);
	fuzz_state = seed << 16 | stream;
	return operations;
}

/* SplitMix64. */
static inline uint64_t fuzz_u64(void)
{
	uint64_t bits = fuzz_state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static inline uint64_t fuzz_below(uint64_t limit)
{
	return fuzz_u64() % limit;
}

static inline bool fuzz_one_in(unsigned int n)
{
	return !fuzz_below(n);
}

#define FUZZ_PICK(array) ((array)[fuzz_below(sizeof(array) / sizeof((array)[0]))])

/* Most wrong checks show near zero, or next to a power of two. */
static inline uint64_t fuzz_edge(void)
{
	switch (fuzz_below(4)) {
	case 0:
		return fuzz_below(20) - 3;
	case 1:
		return (1ULL << fuzz_below(17)) + fuzz_below(3) - 1;
	case 2:
		return (1ULL << fuzz_below(64)) + fuzz_below(3) - 1;
	default:
		return fuzz_u64();
	}
}

/* Spoils one to three aligned fields of a structure that was valid. */
static inline void fuzz_mutate(void *data, size_t size)
{
	for (int left = fuzz_below(3); size && left >= 0; left--) {
		size_t width = 1 << fuzz_below(4), at = fuzz_below(size) & ~(width - 1);
		uint64_t value = fuzz_edge();

		if (at + width > size || fuzz_one_in(3))
			((uint8_t *)data)[at] ^= 1 << fuzz_below(8);
		else
			memcpy((char *)data + at, &value, width);
	}
}

/*
 * Where the kernel cannot both read and write all @size bytes of @data: no memory, kernel memory,
 * a read-only page, or a copy that runs into a hole or into that page.
 */
static inline void *fuzz_bad_pointer(const void *data, size_t size)
{
	static __thread char *pages;	/* writable, hole, writable, read-only */
	size_t page = getpagesize(), kept = size ? fuzz_below(size < page ? size : page) : 0;

	if (!pages) {
		pages = mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			     -1, 0);
		if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE) ||
		    mprotect(pages + 3 * page, page, PROT_READ))
			err(1, "cannot map the bad pages");
	}
	switch (fuzz_below(6)) {
	case 0:
		return NULL;
	case 1:
		return (void *)(UINTPTR_MAX << fuzz_below(48));
	case 2:
		return pages + 3 * page;
	case 3:
		return memcpy(pages + 3 * page - kept, data, kept);
	default:
		return memcpy(pages + page - kept, data, kept);
	}
}

#endif
