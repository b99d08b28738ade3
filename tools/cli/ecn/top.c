// SPDX-License-Identifier: MIT
/* hwtell ecn top: each QP's traffic over an interval, the busiest first. */
#include <err.h>
#include <libsmartcols/libsmartcols.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "ecn_cli.h"

#define CLEAR_SCREEN	"\033[H\033[J"

/* A column shows text, or a number times a scale. */
static const struct column {
	const char *title, *key;
	double scale;
	int decimals;
} columns[] = {
	{ "DEVICE", "device" },
	{ "QP", "qpn", 1 },
	{ "PEER", "peer" },
	{ "PEER-QP", "peer_qpn", 1 },
	{ "OWNER", "owner" },
	{ "PID", "pid", 1 },
	{ "Mb/s", "bytes_per_s", 8e-6, 1 },
	{ "RATE", "rate_kbps", 1e-3, 1 },
	{ "WINDOW", "window", 1, 2 },
	{ "RTT-ms", "rtt_ns", 1e-6, 2 },
	{ "MARKS/s", "marks_per_s", 1 },
	{ "CNPS/s", "cnps_per_s", 1 },
	{ "LOSSES", "losses", 1 },
	{ "QUEUE", "held", 1 },
};

struct sample {
	struct json_object *flows;	/* by identity */
	double time;
};

static struct sample take_sample(const char *device)
{
	struct sample sample = { must(json_object_new_object()) };
	struct json_object *list;
	struct timespec now;
	int err = ecn_dump(RXE_ECN_CMD_FLOWS, &list);

	if (err)
		errx(EXIT_FAILURE, "cannot ask rxe_ecn_mod: %s", strerror(-err));
	clock_gettime(CLOCK_MONOTONIC, &now);
	sample.time = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;

	ecn_for_each(flow, list) {
		char identity[512];

		snprintf(identity, sizeof(identity), "%s %s %s %s", ecn_text(flow, "local"),
			 ecn_text(flow, "peer"), ecn_text(flow, "peer_qpn"), ecn_text(flow, "device"));
		if (!device || !strcmp(device, ecn_text(flow, "device")))
			json_object_object_add(sample.flows, identity, json_object_get(flow));
	}
	json_object_put(list);
	return sample;
}

static void add_rate(struct json_object *flow, struct json_object *before, const char *key,
		     double seconds)
{
	uint64_t new = ecn_number(flow, key), old = ecn_number(before, key);
	char name[32];

	/* A smaller count belongs to a new QP with the old one's number. */
	snprintf(name, sizeof(name), "%s_per_s", key);
	json_object_object_add(flow, name, json_object_new_int64(llround(
			       (double)(new >= old ? new - old : new) / seconds)));
}

static uint64_t activity(const void *entry)
{
	struct json_object *flow = *(struct json_object * const *)entry;

	return ecn_number(flow, "bytes_per_s") + ecn_number(flow, "marks_per_s");
}

static int busiest_first(const void *a, const void *b)
{
	return (activity(a) < activity(b)) - (activity(a) > activity(b));
}

static struct json_object *make_frame(const struct sample *now, const struct sample *before)
{
	static const char * const counts[] = { "bytes", "marks", "cnps" };
	struct json_object *frame = must(json_object_new_array());

	json_object_object_foreach(now->flows, identity, flow) {
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
			add_rate(flow, json_object_object_get(before->flows, identity), counts[i],
				 now->time - before->time);
		json_object_array_add(frame, json_object_get(flow));
	}
	json_object_array_sort(frame, busiest_first);
	return frame;
}

static void add_line(struct libscols_table *table, struct json_object *flow)
{
	struct libscols_line *line = must(scols_table_new_line(table, NULL));

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		struct json_object *value = json_object_object_get(flow, columns[i].key);
		char number[32];

		snprintf(number, sizeof(number), "%.*f", columns[i].decimals,
			 json_object_get_double(value) * columns[i].scale);
		scols_line_set_data(line, i, !value ? "-" : columns[i].scale ? number :
						      json_object_get_string(value));
	}
}

static void print_frame(struct json_object *frame, bool live)
{
	struct libscols_table *table = must(scols_new_table());
	size_t count = json_object_array_length(frame), shown = count;
	struct winsize screen;

	if (live && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) && screen.ws_row > 3 &&
	    count > screen.ws_row - 3U)
		shown = screen.ws_row - 3U;
	/* The text is escaped already. */
	scols_table_enable_noencoding(table, 1);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		must(scols_table_new_column(table, columns[i].title, 0,
					    columns[i].scale ? SCOLS_FL_RIGHT : 0));
	for (size_t i = 0; i < shown; i++)
		add_line(table, json_object_array_get_idx(frame, i));

	printf("%sQPs: %zu\n", live ? CLEAR_SCREEN : "", count);
	scols_print_table(table);
	scols_unref_table(table);
	json_object_put(frame);
}

int ecn_top(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "interval", 'i', "SECONDS", 0, "Between frames (default 1)" },
		{ "count", 'n', "N", 0, "Stop after N frames (default: 1, or no end on a terminal)" },
		{ "json", 'j', NULL, 0, "Print a line of JSON for each frame" },
		{}
	};
	struct ecn_args args = ecn_parse(argc, argv, options, NULL,
					 "Show each QP, live. RATE, in Mb/s, or WINDOW, in packets, is what its law allows.");
	struct json_object *devices = ecn_devices(args.count ? args.words[0] : NULL);
	const char *device = args.count ? ecn_text(json_object_array_get_idx(devices, 0), "device") :
					  NULL;
	struct timespec pause = { (time_t)args.interval, (long)(fmod(args.interval, 1) * 1e9) };
	bool live = !args.frames && isatty(STDOUT_FILENO);
	struct sample before = take_sample(device);

	for (long frames = 0; live || frames < (args.frames ?: 1); frames++) {
		struct sample now;

		nanosleep(&pause, NULL);
		now = take_sample(device);
		if (args.json)
			json_print(stdout, make_frame(&now, &before));
		else
			print_frame(make_frame(&now, &before), live);
		fflush(stdout);
		json_object_put(before.flows);
		before = now;
	}
	json_object_put(before.flows);
	json_object_put(devices);
	return EXIT_SUCCESS;
}
