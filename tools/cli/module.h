/* SPDX-License-Identifier: MIT */
/* Loading a module, and finding out why that failed. */
#ifndef HWTELL_MODULE_H
#define HWTELL_MODULE_H

#include <stdbool.h>

struct diagnosis {
	int error;		/* a negative errno, or 0 */
	bool inapplicable;	/* the module is for another kind of machine */
	char cause[512];
	char remedy[256];	/* empty if the cause says it, or nothing helps */
};

/* Sets the error and the cause, and returns the error. */
int diagnose(struct diagnosis *d, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Sets the remedy, and returns the error. */
int prescribe(struct diagnosis *d, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* module.c */
bool module_is_loaded(const char *name);
int module_load(const char *name, const char *options, struct diagnosis *d);
/* Fails if the loaded module is not the installed one. */
int module_check_fresh(const char *name, struct diagnosis *d);
/* The file of an installed module, to free, or NULL. */
char *module_file(const char *name);

/* explain.c */
bool dkms_has_source(void);
/* Returns 0 if DKMS has all that it needs to build for that kernel. */
int explain_unbuildable(const char *release, struct diagnosis *d);
int explain_absent(const char *name, struct diagnosis *d);
int explain_not_built(const char *name, const char *reason, struct diagnosis *d);
int explain_refusal(const char *name, int error, struct diagnosis *d);

#endif
