/* SPDX-License-Identifier: MIT */
#ifndef HWTELL_MACHINE_H
#define HWTELL_MACHINE_H

#include <stdarg.h>
#include <stdbool.h>
#include <sys/utsname.h>

/* In a function whose last named parameter is @format. */
#define FORMAT_INTO(buffer, format) do {			\
	va_list args;						\
								\
	va_start(args, format);					\
	vsnprintf(buffer, sizeof(buffer), format, args);	\
	va_end(args);						\
} while (0)

/* The first line of a small file, valid until the next call here; "" if it cannot be read. */
const char *first_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool exists(const char *format, ...) __attribute__((format(printf, 1, 2)));

const struct utsname *machine(void);
/* Vendor, family and model on x86, or MIDR_EL1. May be NULL. */
const char *cpu_identity(void);
/* The lockdown mode in force, or NULL. */
const char *lockdown_mode(void);
bool may_load_modules(void);

#endif
