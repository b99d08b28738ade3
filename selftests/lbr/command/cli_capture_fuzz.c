// SPDX-License-Identifier: GPL-2.0
/* "hwtell lbr show" on any bytes, in each format. All that it prints must be plain text. */
#include <assert.h>
#include <json-c/json.h>
#include <locale.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

#include "lbr/job.h"

#define PROGRAM "build/amd64/selftests/lbr/command/cli_victim.static"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
struct image *__real_image_open(const char *path, const char *name);
struct image *__wrap_image_open(const char *path, const char *name);

/* The only file that an input can reach is the program of the first inputs. */
struct image *__wrap_image_open(const char *path, const char *name)
{
	struct image *image;

	if (!strstr(path, "victim"))
		return NULL;
	image = __real_image_open(PROGRAM, PROGRAM);
	assert(image);
	return image;
}

static __attribute__((no_sanitize("coverage"))) void must_be_plain(const char *text, size_t size)
{
	while (size) {
		wchar_t c = (unsigned char)*text;
		size_t length = c < 0x80 ? 1 : mbrtowc(&c, text, size, &(mbstate_t){});

		assert(length <= size && (c == '\n' || iswprint(c)));
		text += length;
		size -= length;
	}
}

static void must_be_json(char *text, unsigned long objects)
{
	for (char *line; (line = strsep(&text, "\n")) && *line; objects--) {
		json_object *object = json_tokener_parse(line);

		assert(json_object_is_type(object, json_type_object));
		json_object_put(object);
	}
	assert(!objects);
}

static void show(const uint8_t *data, size_t size, enum format format, enum detail detail)
{
	FILE *input = fmemopen((void *)data, size, "r"), *real_stderr = stderr;
	struct output output = { .format = format, .detail = detail };
	size_t report_size, warnings_size;
	char *report, *warnings;

	output.stream = open_memstream(&report, &report_size);
	stderr = open_memstream(&warnings, &warnings_size);
	show_capture(&output, input, "input", "");
	fclose(stderr);
	stderr = real_stderr;
	fclose(output.stream);
	fclose(input);

	must_be_plain(warnings, warnings_size);
	must_be_plain(report, report_size);
	if (format == FORMAT_JSON)
		must_be_json(report, output.events);
	free(warnings);
	free(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	show(data, size, FORMAT_TEXT, DETAIL_BRIEF);
	show(data, size, FORMAT_TEXT, size & 8 ? DETAIL_PATH : DETAIL_INSNS);
	show(data, size, FORMAT_JSON, DETAIL_PATH);
	show(data, size, FORMAT_BRSTACK, DETAIL_BRIEF);
	place_forget_all();
	return 0;
}
