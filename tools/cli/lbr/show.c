// SPDX-License-Identifier: MIT
/* hwtell lbr show. It needs neither the module nor the machine that recorded. */
#include <err.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "job.h"
#include "report/capture/capture.h"
#include "report/capture/live.h"

#define KEY_SYMFS 0x200

struct show {
	struct job job;		/* first, as the shared parsers take its address */
	const char *path, *root;
};

static const struct argp_child children[] = { { &format_argp }, { &detail_argp }, {} };

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct show *show = state->input;

	if (key == ARGP_KEY_INIT)
		options_share(state, children);
	else if (key == KEY_SYMFS)
		show->root = arg;
	else if (key == ARGP_KEY_ARG && !state->arg_num)
		show->path = arg;
	else if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "name the capture");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* @refused is a tsearch() tree of the paths that were warned of. */
static void refuse(void **refused, const struct mapping *mapping, const struct image *found)
{
	char then[2 * BUILD_ID_MAX + 1], now[sizeof(then)], *path = text_escape(found->path);

	if (tfind(path, refused, by_text)) {
		free(path);
		return;
	}
	must(tsearch(path, refused, by_text));
	warnx("%s has changed since the capture (build ID %s, now %s), so its symbols are not used; put the old file under a directory, at the same path, and give --symfs",
	      path, build_id_format(&mapping->id, then), build_id_format(&found->id, now));
}

static struct image *find_image(const struct mapping *mapping, const char *root, void **refused)
{
	struct image *image;
	char *path;

	if (!mapping->id.size)
		return NULL;
	if (mapping_is_kernel(mapping))
		return kernel_open_image(mapping, root);
	if (!strcmp(mapping->path, "[vdso]")) {
		image = image_open_vdso();
		return image && build_id_equal(&image->id, &mapping->id) ? image : NULL;
	}
	path = format_text("%s%s", root, mapping->path);
	image = image_open(path, path) ?: image_open(mapping->path, mapping->path);
	free(path);
	if (!image || build_id_equal(&image->id, &mapping->id))
		return image;
	refuse(refused, mapping, image);
	return NULL;
}

bool show_capture(struct output *output, FILE *file, const char *name, const char *root)
{
	struct capture_reader reader = { file };
	bool done = capture_read_header(&reader);
	void *refused = NULL;
	struct event event;

	while (done && capture_read_event(&reader, &event)) {
		for (size_t i = 0; i < event.count; i++)
			if (!event.mappings[i]->sought)
				mapping_use_image(event.mappings[i],
						  find_image(event.mappings[i], root, &refused));
		done = output_event(output, &event);
		event_free(&event);
	}
	repeats_finish(&output->repeats, output->stream);
	done = output_flush(output) && done;
	if (*reader.fault)
		warnx("%s %s", name, reader.fault);
	else if (!output->events)
		warnx("%s holds no events", name);
	done = done && !*reader.fault && !refused;
	tdestroy(refused, free);
	return done;
}

int lbr_show(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "symfs", KEY_SYMFS, "DIRECTORY", 0, "Look for programs under this root first" },
		{}
	};
	static const struct argp argp = {
		options, parse, "FILE",
		"Print a capture that -o saved. FILE may be - for standard input.\vA program that has been rebuilt since is refused: its addresses stay unnamed, and the exit status is 1.",
		children,
	};
	struct show show = { .job.output.stream = stdout, .root = "" };
	struct output *output = &show.job.output;
	bool done = false;
	FILE *file;
	char *name;

	argp_parse(&argp, argc, argv, 0, NULL, &show);
	name = text_escape(show.path);
	file = strcmp(show.path, "-") ? fopen(show.path, "re") : stdin;
	if (file) {
		done = output_open(output, NULL) && show_capture(output, file, name, show.root);
		fclose(file);
	} else {
		warn("cannot read %s", name);
	}
	free(name);
	return output_close(output) && done ? EXIT_SUCCESS : EXIT_FAILURE;
}
