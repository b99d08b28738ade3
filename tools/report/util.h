/* SPDX-License-Identifier: MIT */
#ifndef LBR_UTIL_H
#define LBR_UTIL_H

#include <stddef.h>

#define MAX_ERRNO 4095

/* The caller frees these. A file that cannot be read gives "". */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *read_text(const char *path) __attribute__((returns_nonnull));

/* Makes room for element @count of an array that only ever grew this way, and returns the array. */
void *array_grow(void *array, size_t count, size_t element_size);

#endif
