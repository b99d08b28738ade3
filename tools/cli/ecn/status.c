// SPDX-License-Identifier: MIT
/* hwtell ecn status and stats. */
#include <stdlib.h>
#include <string.h>

#include "ecn_cli.h"

static const struct verdict {
	const char *status, *headline, *advice;
} verdicts[] = {
	{ "working", "working", "Marks or CNPs arrive, and are acted on." },
	{ "quiet", "no marks arrive",
	  "Nothing that it sent was lost either: there was no congestion, or it only receives." },
	{ "no_marks", "no marks arrive",
	  "Packets are lost unmarked, though the peer answers marks. Turn ECN on in the switch, or look for a bad link." },
	{ "no_cnps", "peer sends no CNPs",
	  "Packets are lost, and marked ones get no answer. Load rxe_ecn_mod on the peer, or turn ECN on in its card." },
	{ "starved", "starved",
	  "Yielding does not end the congestion, so it competes. Look for a sender on that port that ignores marks." },
	{ "short_timeout", "a QP's timeout is under the round trip",
	  "rxe repeats packets that are on their way, and the QP may end. Raise the application's QP timeout." },
	{ "unreachable", "peer unreachable",
	  "Nothing comes back from it. Check the route, the firewall for UDP port 4791, and the peer's rxe device." },
	{ "disabled", "disabled", "It behaves as stock rxe. Turn it on with `hwtell ecn enable`." },
	{ "unknown", "unknown", "The module is newer than this command." },
};

/*
 * What node_exporter calls mlx5's counters. It drops a metric whose HELP line differs from
 * its own, so these are its texts, as of version 1.11, to the letter.
 */
static const struct {
	const char *counter, *metric, *help;
} exported[] = {
	{ "np_ecn_marked_roce_packets", "np_ecn_marked_roce_packets_received",
	  "The number of RoCEv2 packets received by the notification point which were marked for experiencing the congestion (ECN bits where '11' on the ingress RoCE traffic) . The counters was added in MLNX_OFED 4.1" },
	{ "np_cnp_sent", "np_cnp_packets_sent",
	  "The number of CNP packets sent by the Notification Point when it noticed congestion experienced in the RoCEv2 IP header (ECN bits). The counters was added in MLNX_OFED 4.1" },
	{ "rp_cnp_handled", "rp_cnp_packets_handled",
	  "The number of CNP packets handled by the Reaction Point HCA to throttle the transmission rate. The counters was added in MLNX_OFED 4.1" },
	{ "rp_cnp_ignored", "rp_cnp_ignored_packets_received",
	  "The number of CNP packets received and ignored by the Reaction Point HCA. This counter should not raise if RoCE Congestion Control was enabled in the network. If this counter raise, verify that ECN was enabled on the adapter." },
};

static const struct verdict *verdict_of(struct json_object *device)
{
	const char *status = ecn_number(device, "enabled") ? ecn_text(device, "status") : "disabled";
	const struct verdict *verdict = verdicts;

	while (verdict < verdicts + ARRAY_SIZE(verdicts) - 1 && strcmp(verdict->status, status) != 0)
		verdict++;
	return verdict;
}

static void print_status(struct json_object *device)
{
	struct json_object *counters = json_object_object_get(device, "counters");
	const struct verdict *verdict = verdict_of(device);
	bool enabled = ecn_number(device, "enabled");

	printf("%s (%s, %s): %s", ecn_text(device, "device"), ecn_text(device, "netdev"),
	       ecn_text(device, "law"), verdict->headline);
	if (enabled && ecn_text(device, "peer"))
		printf(" (%s)", ecn_text(device, "peer"));
	if (enabled && ecn_number(device, "status_age_s"))
		printf(", as of %s s ago", ecn_text(device, "status_age_s"));
	printf("\n  %s\n  QPs %s, marks %s, CNPs sent %s, CNPs received %s, losses %s, repeats %s\n",
	       verdict->advice, ecn_text(device, "flows"),
	       ecn_text(counters, "np_ecn_marked_roce_packets"), ecn_text(counters, "np_cnp_sent"),
	       ecn_text(counters, "rp_cnp_handled"), ecn_text(counters, "rp_losses"),
	       ecn_text(counters, "rp_packets_repeated") ?: "0");
}

int ecn_status(int argc, char **argv)
{
	static const char * const keys[] = {
		"device", "netdev", "enabled", "law", "status", "summary", "status_age_s", "peer",
		"flows", "held", NULL
	};
	struct ecn_args args = ecn_parse(argc, argv, ecn_json_option, NULL,
					 "Say whether congestion control works, and if not, why.");
	struct json_object *devices = ecn_devices(args.count ? args.words[0] : NULL);

	if (!args.json)
		ecn_need_devices(devices);
	ecn_for_each(device, devices) {
		const struct verdict *verdict = verdict_of(device);

		if (!args.json)
			print_status(device);
		json_object_object_add(device, "status", json_object_new_string(verdict->status));
		json_object_object_add(device, "summary", json_object_new_string(verdict->headline));
	}
	if (args.json)
		json_print(stdout, ecn_select(devices, keys));
	json_object_put(devices);
	return EXIT_SUCCESS;
}

static void print_sample(const char *metric, struct json_object *device, const char *value)
{
	printf("%s{device=\"", metric);
	for (const char *c = ecn_text(device, "device"); *c; c++)
		printf("%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
	printf("\",port=\"1\"} %s\n", value);
}

static void print_counter(struct json_object *devices, const char *name)
{
	const char *help = "A counter of rxe_ecn_mod; see rxe_ecn(7).";
	char metric[128];

	snprintf(metric, sizeof(metric), "rxe_ecn_%s_total", name);
	for (size_t i = 0; i < ARRAY_SIZE(exported); i++) {
		if (strcmp(exported[i].counter, name) != 0)
			continue;
		snprintf(metric, sizeof(metric), "node_infiniband_%s_total", exported[i].metric);
		help = exported[i].help;
	}
	printf("# HELP %s %s\n# TYPE %s counter\n", metric, help, metric);
	ecn_for_each(device, devices)
		print_sample(metric, device, ecn_text(json_object_object_get(device, "counters"), name));
}

static void print_gauge(struct json_object *devices, const char *metric, const char *key,
			const char *help)
{
	printf("# HELP %s %s\n# TYPE %s gauge\n", metric, help, metric);
	ecn_for_each(device, devices)
		print_sample(metric, device, ecn_text(device, key));
}

static void print_prometheus(struct json_object *devices)
{
	struct json_object *first = json_object_array_get_idx(devices, 0);
	struct json_object_iter counter;

	if (!first)
		return;
	json_object_object_foreachC(json_object_object_get(first, "counters"), counter)
		print_counter(devices, counter.key);
	print_gauge(devices, "rxe_ecn_flows", "flows", "QPs that the module follows.");
	print_gauge(devices, "rxe_ecn_queued_packets", "held", "Packets that wait for their turn.");
}

static void print_counters(struct json_object *device)
{
	puts(ecn_text(device, "device"));
	json_object_object_foreach(json_object_object_get(device, "counters"), name, value)
		printf("  %-28s %12s\n", name, json_object_get_string(value));
}

int ecn_stats(int argc, char **argv)
{
	static const char * const keys[] = { "device", "counters", "flows", "held", NULL };
	static const struct argp_option options[] = {
		{ "json", 'j', NULL, 0, "Print JSON" },
		{ "prometheus", 'p', NULL, 0, "Print Prometheus's text format" },
		{}
	};
	struct ecn_args args = ecn_parse(argc, argv, options, NULL,
					 "Print the counters of one device or all.");
	struct json_object *devices = ecn_devices(args.count ? args.words[0] : NULL);

	if (args.json) {
		json_print(stdout, ecn_select(devices, keys));
	} else if (args.prometheus) {
		print_prometheus(devices);
	} else {
		ecn_need_devices(devices);
		ecn_for_each(device, devices)
			print_counters(device);
	}
	json_object_put(devices);
	return EXIT_SUCCESS;
}
