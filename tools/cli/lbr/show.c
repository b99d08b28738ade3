// SPDX-License-Identifier: MIT
/* hwtell lbr show. It needs neither the module nor the machine that recorded. */
#include <err.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "job.h"

#define KEY_SYMFS 0x200

struct show {
	struct job job;		/* first, as the shared parsers take its address */
	const char *path, *root;
	void *refused;		/* a tsearch() tree of the paths that were warned of */
};

static const struct argp_child children[] = { { &format_argp }, {} };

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

static void refuse(struct show *show, const struct mapping *mapping, const struct image *found)
{
	char then[2 * BUILD_ID_MAX + 1], now[sizeof(then)], *path = text_escape(found->path);

	if (tfind(path, &show->refused, by_text)) {
		free(path);
		return;
	}
	must(tsearch(path, &show->refused, by_text));
	warnx("%s has changed since the capture (build ID %s, now %s), so its symbols are not used; put the old file under a directory, at the same path, and give --symfs",
	      path, build_id_format(&mapping->id, then), build_id_format(&found->id, now));
}

static struct image *find_image(struct show *show, const struct mapping *mapping)
{
	struct image *image;
	char *path;

	if (mapping->flags & MAPPING_KERNEL)
		return kernel_open_image(mapping, show->root);
	if (!strcmp(mapping->path, "[vdso]")) {
		image = image_open_vdso();
		return image && build_id_equal(&image->id, &mapping->id) ? image : NULL;
	}
	path = format_text("%s%s", show->root, mapping->path);
	image = image_open(path, path);
	if (!image)
		image = image_open(mapping->path, mapping->path);
	free(path);
	if (!image || build_id_equal(&image->id, &mapping->id))
		return image;
	refuse(show, mapping, image);
	return NULL;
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
	struct capture_reader reader;
	struct event event;
	int more;

	argp_parse(&argp, argc, argv, 0, NULL, &show);
	if (!capture_open(&reader, show.path) || !output_open(&show.job.output, &reader.info))
		return EXIT_FAILURE;
	while ((more = capture_read_event(&reader, &event)) > 0) {
		bool printed;

		for (size_t i = 0; i < event.count; i++)
			if (event.mappings[i].id.size)
				mapping_use_image(&event.mappings[i],
						  find_image(&show, &event.mappings[i]));
		printed = output_event(&show.job.output, &event);
		event_free(&event);
		if (!printed)
			break;
	}
	if (!more && !show.job.output.events)
		warnx("%s holds no events", show.path);
	fclose(reader.file);
	return output_close(&show.job.output) && !more && !show.refused ? EXIT_SUCCESS : EXIT_FAILURE;
}
