// SPDX-License-Identifier: MIT
/* Keeps users' text as text, in a terminal and in JSON. */
#include <err.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "report/escape.h"

void *must(void *pointer)
{
	if (!pointer)
		errx(EXIT_FAILURE, "out of memory");
	return pointer;
}

/* These are printable to libc, but reorder the text around them. */
static int is_bidi_control(wchar_t c)
{
	return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *text_escape(const char *text)
{
	size_t left = strlen(text);
	char *escaped = must(malloc(left * strlen("\\xNN") + 1));
	char *end = escaped;

	while (left) {
		wchar_t c;
		size_t length = mbrtowc(&c, text, left, &(mbstate_t){});

		if (length <= left && iswprint(c) && !is_bidi_control(c)) {
			end = mempcpy(end, text, length);
		} else {
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
			length = 1;
		}
		text += length;
		left -= length;
	}
	*end = '\0';
	return escaped;
}

struct json_object *json_text(const char *text)
{
	char *escaped = text_escape(text);
	struct json_object *string = must(json_object_new_string(escaped));

	free(escaped);
	return string;
}

void json_print(FILE *out, struct json_object *object)
{
	fprintf(out, "%s\n", json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(object);
}
