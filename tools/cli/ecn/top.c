// SPDX-License-Identifier: MIT
/* hwtell ecn top: each QP's traffic over an interval, the busiest first. */
#include <arpa/inet.h>
#include <libsmartcols/libsmartcols.h>
#include <linux/genetlink.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "ecn_cli.h"

#define CLEAR_SCREEN	"\033[H\033[J"
#define OTHER_ROWS	3U	/* of a screen: the count, the titles and the cursor */
#define MAX_NAME	64	/* of an RDMA device, with its NUL */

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

/* Counts that are also shown for each second */
enum { BYTES, MARKS, CNPS, COUNTS };

static const char * const rate_keys[COUNTS] = { "bytes_per_s", "marks_per_s", "cnps_per_s" };

struct identity {
	uint32_t peer_qpn;
	struct in6_addr peer, local;
	char device[MAX_NAME];
};

/* A screen shows a few of many thousands, so a flow stays a message until it is printed. */
struct flow {
	struct identity identity;
	uint64_t counts[COUNTS];
	int64_t rates[COUNTS];
	struct nlmsghdr message[];
};

struct sample {
	const char *device;	/* or NULL for all */
	struct flow **flows;	/* in the order of their identities */
	size_t count, room;
	double time;
};

static int take_field(const struct nlattr *attr, void *data)
{
	const void *value = mnl_attr_get_payload(attr);
	struct flow *flow = data;

	switch (mnl_attr_get_type(attr)) {
	case RXE_ECN_A_DEVICE:
		strncpy(flow->identity.device, value, MAX_NAME - 1);
		break;
	case RXE_ECN_A_LOCAL:
		memcpy(&flow->identity.local, value, sizeof(struct in6_addr));
		break;
	case RXE_ECN_A_PEER:
		memcpy(&flow->identity.peer, value, sizeof(struct in6_addr));
		break;
	case RXE_ECN_A_PEER_QPN:
		flow->identity.peer_qpn = htonl(mnl_attr_get_u32(attr));
		break;
	case RXE_ECN_A_BYTES:
		flow->counts[BYTES] = mnl_attr_get_u64(attr);
		break;
	case RXE_ECN_A_MARKS:
		flow->counts[MARKS] = mnl_attr_get_u64(attr);
		break;
	case RXE_ECN_A_CNPS:
		flow->counts[CNPS] = mnl_attr_get_u64(attr);
		break;
	default:
		break;
	}
	return MNL_CB_OK;
}

static int take_flow(const struct nlmsghdr *message, void *data)
{
	struct flow *flow = must(calloc(1, sizeof(*flow) + message->nlmsg_len));
	struct sample *sample = data;

	memcpy(flow->message, message, message->nlmsg_len);
	mnl_attr_parse(message, GENL_HDRLEN, take_field, flow);
	if (sample->device && strcmp(sample->device, flow->identity.device) != 0) {
		free(flow);
		return MNL_CB_OK;
	}
	if (sample->count == sample->room) {
		sample->room *= 2;
		sample->flows = must(reallocarray(sample->flows, sample->room, sizeof(void *)));
	}
	sample->flows[sample->count++] = flow;
	return MNL_CB_OK;
}

static int by_identity(const void *a, const void *b)
{
	const struct flow *const *x = a, *const *y = b;

	return memcmp(&(*x)->identity, &(*y)->identity, sizeof(struct identity));
}

static struct sample take_sample(const char *device)
{
	struct sample sample = { device, must(malloc(sizeof(void *))), .room = 1 };
	struct timespec now;

	ecn_need_answer(ecn_walk(RXE_ECN_CMD_FLOWS, take_flow, &sample));
	clock_gettime(CLOCK_MONOTONIC, &now);
	sample.time = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
	qsort(sample.flows, sample.count, sizeof(void *), by_identity);
	return sample;
}

static void free_sample(struct sample *sample)
{
	while (sample->count)
		free(sample->flows[--sample->count]);
	free(sample->flows);
}

static void set_rates(struct flow *flow, const struct sample *before, double seconds)
{
	struct flow **was = bsearch(&flow, before->flows, before->count, sizeof(void *), by_identity);

	for (int i = 0; i < COUNTS; i++) {
		uint64_t new = flow->counts[i], old = was ? (*was)->counts[i] : 0;

		/* A smaller count belongs to a new QP with the old one's number. */
		flow->rates[i] = llround((double)(new >= old ? new - old : new) / seconds);
	}
}

static int busiest_first(const void *a, const void *b)
{
	const struct flow *const *x = a, *const *y = b;
	int64_t lead = (*x)->rates[BYTES] + (*x)->rates[MARKS] - (*y)->rates[BYTES] -
		       (*y)->rates[MARKS];

	return lead ? (lead < 0) - (lead > 0) : by_identity(a, b);
}

/* A list, to put, of the busiest @rows flows */
static struct json_object *make_frame(const struct sample *now, const struct sample *before,
				      size_t rows)
{
	struct flow **order = must(calloc(now->room, sizeof(void *)));
	struct json_object *frame = must(json_object_new_array());

	for (size_t i = 0; i < now->count; i++) {
		order[i] = now->flows[i];
		set_rates(order[i], before, now->time - before->time);
	}
	qsort(order, now->count, sizeof(void *), busiest_first);
	for (size_t i = 0; i < now->count && i < rows; i++) {
		struct json_object *object = ecn_object(order[i]->message);

		for (int j = 0; j < COUNTS; j++)
			json_object_object_add(object, rate_keys[j],
					       must(json_object_new_int64(order[i]->rates[j])));
		json_object_array_add(frame, object);
	}
	free(order);
	return frame;
}

static size_t screen_rows(void)
{
	struct winsize screen;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) || screen.ws_row <= OTHER_ROWS)
		return SIZE_MAX;
	return screen.ws_row - OTHER_ROWS;
}

static void add_line(struct libscols_table *table, struct json_object *flow)
{
	struct libscols_line *line = must(scols_table_new_line(table, NULL));

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		struct json_object *value = json_object_object_get(flow, columns[i].key);
		char number[32];

		if (value && columns[i].decimals) {
			snprintf(number, sizeof(number), "%.*f", columns[i].decimals,
				 json_object_get_double(value) * columns[i].scale);
			scols_line_set_data(line, i, number);
		} else {
			scols_line_set_data(line, i, json_object_get_string(value) ?: "-");
		}
	}
}

static void print_frame(struct json_object *frame, size_t count, bool live)
{
	struct libscols_table *table = must(scols_new_table());

	/* The text is escaped already. */
	scols_table_enable_noencoding(table, 1);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		must(scols_table_new_column(table, columns[i].title, 0,
					    columns[i].scale ? SCOLS_FL_RIGHT : 0));
	ecn_for_each(flow, frame)
		add_line(table, flow);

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
	const char *device = !args.count ? NULL :
			     ecn_raw_name(json_object_array_get_idx(devices, 0), "device");
	struct timespec pause = { (time_t)args.interval, (long)(fmod(args.interval, 1) * 1e9) };
	bool live = !args.frames && isatty(STDOUT_FILENO);
	struct sample before = take_sample(device);

	for (long frames = 0; live || frames < (args.frames ?: 1); frames++) {
		struct sample now;

		nanosleep(&pause, NULL);
		now = take_sample(device);
		if (args.json)
			json_print(stdout, make_frame(&now, &before, SIZE_MAX));
		else
			print_frame(make_frame(&now, &before, live ? screen_rows() : SIZE_MAX),
				    now.count, live);
		fflush(stdout);
		free_sample(&before);
		before = now;
	}
	free_sample(&before);
	json_object_put(devices);
	return EXIT_SUCCESS;
}
