/* SPDX-License-Identifier: MIT */
/* Keeps users' text as text, and has the little else that every part of the command needs. */
#ifndef HWTELL_ESCAPE_H
#define HWTELL_ESCAPE_H

#include <stddef.h>
#include <stdio.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))

struct json_object;

/* Returns @pointer, or exits if an allocation gave NULL. */
void *must(void *pointer) __attribute__((returns_nonnull));

/* A copy to free, with control characters and invalid UTF-8 written as \xNN. */
char *text_escape(const char *text);

/* A JSON string from a user's text, escaped as text_escape() does. */
struct json_object *json_text(const char *text);

/* Prints @object on one line, and frees it. */
void json_print(FILE *out, struct json_object *object);

#endif
