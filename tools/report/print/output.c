// SPDX-License-Identifier: MIT
/* Sends each event to the chosen printer and to the capture file. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/capture/capture.h"
#include "report/escape.h"
#include "report/print/output.h"

#define MAX_OPEN_IMAGES		256
#define MAX_PLACE_MEMORY	(32 << 20)
/* A buffer is written when half full, so that a write ends where an event does. */
#define BUFFER_BYTES		(128 << 10)

static void warn_unwritten(const struct output *output)
{
	const char *why = strerror(errno);
	char *path = text_escape(output->capture_path);

	warnx("cannot write %s: %s", path, why);
	free(path);
}

bool output_open(struct output *output, const struct lbr_info *info)
{
	static char buffers[2][BUFFER_BYTES];
	int fd;

	/* On standard error whole lines, so that they do not mix with what a program still writes. */
	setvbuf(output->stream, buffers[0], output->stream == stderr ? _IOLBF : _IOFBF, BUFFER_BYTES);
	output->colour = isatty(fileno(output->stream)) && !getenv("NO_COLOR");
	if (!output->capture_path)
		return true;
	/* Private, as a core dump is: it holds addresses and a piece of the stack. */
	fd = open(output->capture_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	output->capture = fd < 0 ? NULL : fdopen(fd, "w");
	if (!output->capture) {
		warn_unwritten(output);
		return false;
	}
	setvbuf(output->capture, buffers[1], _IOFBF, BUFFER_BYTES);
	capture_write_header(output->capture, info);
	return output_flush(output);
}

static bool flush(FILE *file)
{
	return !file || (!fflush(file) && !ferror(file));
}

static void fail_stream(struct output *output)
{
	if (errno != EPIPE)
		warn("cannot print the report");
	output->failed = true;
}

/* The events that still wait must reach the capture all the same. */
static void abandon_stream(struct output *output)
{
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	output->abandoned = true;
	output->failed |= null < 0 || dup2(null, fileno(output->stream)) < 0 || !output->capture;
	if (null >= 0)
		close(null);
	warnx("told to stop while nothing reads the reports; the last are not printed");
}

bool output_flush(struct output *output)
{
	if (output->failed)
		return false;
	if (!flush(output->capture)) {
		warn_unwritten(output);
		output->failed = true;
	}
	if (!flush(output->stream)) {
		if (errno == EINTR)
			abandon_stream(output);
		else
			fail_stream(output);
		__fpurge(output->stream);
		clearerr(output->stream);
	}
	return !output->failed;
}

static bool is_due(FILE *file)
{
	return file && (__fpending(file) >= BUFFER_BYTES / 2 || ferror(file));
}

/* The event's mappings may not be used afterwards. */
bool output_event(struct output *output, const struct event *event)
{
	static void (*const printers[])(struct output *, const struct event *) = {
		[FORMAT_TEXT] = print_text, [FORMAT_JSON] = print_json,
		[FORMAT_BRSTACK] = print_brstack,
	};

	/* A later module may have types that mean nothing here. */
	if (type_name(event->record)) {
		if (output->format != FORMAT_TEXT || !repeats_note(&output->repeats, event))
			printers[output->format](output, event);
		output->events++;
	}
	if (output->capture)
		capture_write_event(output->capture, event);
	if (place_memory() > MAX_PLACE_MEMORY || image_count() > MAX_OPEN_IMAGES)
		place_forget_all();
	if (image_count() > MAX_OPEN_IMAGES)
		image_close_all();
	return !(is_due(output->stream) || is_due(output->capture)) || output_flush(output);
}

bool output_close(struct output *output)
{
	bool written;

	repeats_finish(&output->repeats, output->stream);
	written = output_flush(output);
	place_forget_all();
	image_close_all();
	if (output->capture && fclose(output->capture) && written) {
		warn_unwritten(output);
		return false;
	}
	return written && !output->abandoned;
}
