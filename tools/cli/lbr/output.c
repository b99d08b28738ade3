// SPDX-License-Identifier: MIT
/* Sends each event to the chosen printer and to the capture file. */
#include <err.h>
#include <fcntl.h>

#include "output.h"

#define MAX_OPEN_IMAGES 256

bool output_open(struct output *output, const struct lbr_info *info)
{
	int fd;

	output->features = info->features;
	if (!output->capture_path)
		return true;
	/* Private, as a core dump is: it holds addresses and a piece of the stack. */
	fd = open(output->capture_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	output->capture = fd < 0 ? NULL : fdopen(fd, "w");
	if (output->capture)
		capture_write_header(output->capture, info);
	if (!output->capture || fflush(output->capture)) {
		warn("cannot write %s", output->capture_path);
		return false;
	}
	return true;
}

bool output_event(struct output *output, const struct event *event)
{
	static void (*const printers[])(struct output *, const struct event *) = {
		[FORMAT_TEXT] = print_text, [FORMAT_JSON] = print_json,
		[FORMAT_BRSTACK] = print_brstack,
	};
	bool written = true;

	printers[output->format](output, event);
	if (output->capture) {
		capture_write_event(output->capture, event);
		written = !fflush(output->capture) && !ferror(output->capture);
		if (!written)
			warn("cannot write %s", output->capture_path);
	}
	output->events++;
	if (image_count() > MAX_OPEN_IMAGES)
		image_close_all();
	if (fflush(output->stream)) {
		if (errno != EPIPE)
			warn("cannot print the report");
		return false;
	}
	return written;
}

bool output_close(struct output *output)
{
	image_close_all();
	if (output->capture && fclose(output->capture)) {
		warn("cannot write %s", output->capture_path);
		return false;
	}
	return true;
}
