// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: fuzz_test [beside]
 * Seeded fuzzing of the hooks in both directions and of the netlink family, at live QPs.
 * An operation is a packet or a request. With "beside" it only makes work, until it is
 * killed, for a test that loads and unloads the module.
 */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <signal.h>

#include "../fuzz.h"
#include "peer.h"

#define QPS	(3 * PATHS)	/* two RC and one UC on each */

static struct target {
	struct connection c;
	uint32_t sent_psn, sent_number;	/* the last seen on the wire */
} targets[QPS];

static struct mnl_socket *nl;
static struct json_object *settings;
static uint16_t family;
static unsigned long packets_in, packets_out, requests, cnps, unsound_cnps, odd_answers;
static unsigned long tags, reports;
static bool beside;

static void listen_to_wire(void)
{
	struct arrival packet;

	while (peer_receive(&packet, 0)) {
		packets_out++;
		cnps += packet.opcode == CNP;
		unsound_cnps += packet.opcode == CNP && !packet.sound;
		tags += packet.surplus == TAG_LEN;
		reports += packet.opcode == REPORT;
		for (struct target *t = targets; t < targets + QPS; t++) {
			if (t->c.peer_qpn == packet.qpn && packet.opcode <= READ_REQUEST)
				t->sent_psn = packet.psn;
			if (t->c.peer_qpn == packet.qpn && packet.surplus == TAG_LEN)
				t->sent_number = packet.number;
		}
	}
}

static uint8_t some_opcode(void)
{
	switch (fuzz_below(8)) {
	case 0:
	case 1:
		return CNP;
	case 2:
		return ACK;
	case 3:
		return READ_REQUEST + fuzz_below(7);
	case 4:
		return fuzz_below(256);
	default:
		return fuzz_below(0x40);
	}
}

/* The peer has the module for a while, and then has not. */
static uint8_t module_bit(void)
{
	return packets_in & 512 ? 0 : MODULE;
}

static uint32_t near(uint32_t number)
{
	return number + (fuzz_one_in(16) ? fuzz_edge() : fuzz_below(8) - 4);
}

/* Makes the packet a tagged one or a report, now and then. Returns its length. */
static int speak_as_module(struct target *t, uint8_t *ip, int len)
{
	static uint32_t number;

	if (!module_bit() || fuzz_one_in(2) || len < udp_offset(ip) + REST + ICRC_LEN)
		return len;
	if (fuzz_one_in(3))
		return report_build(ip, &t->c, near(t->sent_number), near(t->sent_number));
	return packet_tag(ip, len, near(number++), near(8));
}

/* rxe's own parser is not under test, so UDP drops these once the module has seen them. */
static void send_spoilt(struct target *t)
{
	static const uint8_t syndromes[] = { 0, 0x1f, 0x20, 0x60, 0x60, 0x61, 0xff };
	static const uint8_t bits[] = { 0, 0, 0, FECN, BECN, 0xff };
	struct packet packet = {
		some_opcode(), fuzz_below(4), FUZZ_PICK(bits) | module_bit(), { FUZZ_PICK(syndromes) },
		.not_for_rxe = true,
	};
	struct connection c = t->c;
	uint8_t ip[MAX_PACKET];
	int len;

	if (fuzz_one_in(4))
		packet.extra = (int)fuzz_below(fuzz_one_in(16) ? 1100 : 60) - 32;
	if (fuzz_one_in(16))
		packet.qpn_offset = (int)fuzz_edge() & 0xffff;
	c.psn = (t->sent_psn + (fuzz_one_in(8) ? fuzz_edge() : fuzz_below(8) - 6)) & 0xffffff;
	len = speak_as_module(t, ip, packet_build(ip, &c, &packet));
	if (fuzz_one_in(3)) {
		/* If the host forwarded it, it would pass for one that the module made. */
		uint8_t *hops = ip + (c.path == &paths[IPV6] ? 7 : 8);

		*hops = 1;
		packet_seal(ip, len);
		fuzz_mutate(ip, len < 80 ? len : 80);
		*hops = 1;
		ip[udp_offset(ip) + UDP_CHECK + 1] |= 1;
		if (!fuzz_one_in(4))
			packet_seal(ip, len);
	}
	wire_put(c.path, ip, len);
	packets_in++;
}

/* These reach rxe, and keep its QPs sending. */
static void send_sound(struct target *t)
{
	struct connection c = t->c;

	if (fuzz_one_in(8)) {
		peer_read(&t->c, 1 + fuzz_below(fuzz_one_in(32) ? 100000 : 3000));
	} else if (fuzz_one_in(4)) {
		peer_send(&t->c, &(struct packet){ WRITE_ONLY, ECT + fuzz_below(2), module_bit() });
	} else {
		c.psn = t->sent_psn;
		peer_send(&c, &(struct packet){ ACK, .bits = module_bit(), .extra = -12,
						.rest = { fuzz_one_in(16) ? 0x60 : 0x1f } });
	}
	packets_in++;
}

static void use_qp(struct target *t)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE };
	struct connection *c = &t->c;
	enum ibv_qp_type type = c->qp->qp_type;

	opt.timeout = fuzz_one_in(2) ? 10 + (int)fuzz_below(22) : 0;
	opt.retries = (int)fuzz_below(8);
	opt.traffic_class = (int)fuzz_below(256);
	if (fuzz_one_in(400)) {
		connection_close(c);
		*c = connection_open(c->path, type);
	} else if (fuzz_one_in(24)) {
		connection_renew(c);
	} else {
		post(c, type == IBV_QPT_RC && fuzz_one_in(6) ? IBV_WR_RDMA_READ : FUZZ_PICK(opcodes),
		     fuzz_below(fuzz_one_in(8) ? 20000 : 2000));
	}
}

static void put_setting(struct nlmsghdr *request)
{
	uint64_t choice = fuzz_below(json_object_object_length(settings));
	struct nlattr *nest = mnl_attr_nest_start(request, RXE_ECN_A_KNOB);

	json_object_object_foreach(settings, name, setting) {
		uint64_t least = ecn_number(setting, "min"), most = ecn_number(setting, "max");
		uint64_t values[] = { least, most, least + fuzz_below(most - least + 1) };

		if (choice--)
			continue;
		mnl_attr_put_strz(request, RXE_ECN_A_NAME, name);
		mnl_attr_put_u64(request, RXE_ECN_A_VALUE, FUZZ_PICK(values));
	}
	mnl_attr_nest_end(request, nest);
}

static void put_changes(struct nlmsghdr *request)
{
	mnl_attr_put_strz(request, RXE_ECN_A_DEVICE, DEVICE);
	mnl_attr_put_u32(request, RXE_ECN_A_ENABLED, !fuzz_one_in(200));
	if (fuzz_one_in(32))
		mnl_attr_put_strz(request, RXE_ECN_A_LAW, fuzz_one_in(3) ? "dcqcn" : "auto");
	for (uint64_t left = fuzz_below(4); left; left--)
		put_setting(request);
}

static void spoil_request(struct nlmsghdr *request)
{
	uint64_t junk[8] = { fuzz_edge(), fuzz_u64() };

	if (fuzz_one_in(3))
		mnl_attr_put(request, fuzz_below(RXE_ECN_A_LAST + 3), fuzz_below(sizeof(junk)), junk);
	else
		fuzz_mutate(mnl_nlmsg_get_payload(request), mnl_nlmsg_get_payload_len(request));
	if (fuzz_one_in(8))
		request->nlmsg_len -= fuzz_below(mnl_nlmsg_get_payload_len(request));
	if (fuzz_one_in(32))
		request->nlmsg_flags ^= fuzz_below(16) << 8;
}

static void open_netlink(void)
{
	if (nl)
		mnl_socket_close(nl);
	nl = mnl_socket_open2(NETLINK_GENERIC, SOCK_NONBLOCK);
	need(nl);
	if (ecn_family(nl, &family))
		family = 0;
}

/* Returns the errno of the answer. Now and then it walks away from a dump. */
static int ask(const struct nlmsghdr *request)
{
	static uint32_t reply[8192];
	ssize_t result = mnl_socket_sendto(nl, request, request->nlmsg_len);

	if (request->nlmsg_flags & NLM_F_DUMP && fuzz_one_in(4)) {
		open_netlink();
		return 0;
	}
	while (result > 0) {
		result = mnl_socket_recvfrom(nl, reply, sizeof(reply));
		if (result > 0)
			result = mnl_cb_run(reply, result, 0, 0, NULL, NULL);
	}
	return result ? errno : 0;
}

static void send_request(void)
{
	uint32_t buffer[256] = {};
	bool dump = fuzz_one_in(64), spoilt = !fuzz_one_in(3);
	struct nlmsghdr *request = ecn_request(buffer, !dump ? RXE_ECN_CMD_SET : fuzz_one_in(2) ?
					       RXE_ECN_CMD_GET : RXE_ECN_CMD_FLOWS,
					       NLM_F_ACK | (dump ? NLM_F_DUMP : 0));
	int err;

	request->nlmsg_type = family;
	if (!dump)
		put_changes(request);
	if (spoilt)
		spoil_request(request);
	err = ask(request);
	requests++;
	if (beside && (err == ENOENT || !family))
		open_netlink();
	if (!beside && err && !(spoilt && (err == EINVAL || err == ERANGE || err == ENOENT ||
					   err == ENODEV || err == EOPNOTSUPP))) {
		ksft_print_msg("request %lu: %s\n", requests, strerror(err));
		odd_answers++;
	}
}

static void step(void)
{
	struct target *t = &FUZZ_PICK(targets);
	uint64_t choice = fuzz_below(16);

	if (choice < 10)
		send_spoilt(t);
	else if (choice < 12)
		send_sound(t);
	else if (choice < 14)
		use_qp(t);
	else
		send_request();
	if (fuzz_one_in(8))
		listen_to_wire();
	if (beside && fuzz_one_in(4))
		usleep(10000 * slowness());
}

static bool settings_are_in_range(void)
{
	struct json_object *state = device_state();
	bool ok = true;

	json_object_object_foreach(json_object_object_get(state, "settings"), name, setting)
		ok &= name && ecn_number(setting, "value") >= ecn_number(setting, "min") &&
		      ecn_number(setting, "value") <= ecn_number(setting, "max");
	json_object_put(state);
	return ok;
}

/* Or else the fuzzing missed its mark. */
static bool reached_every_path(void)
{
	static const char * const names[] = {
		"np_cnp_sent", "rp_cnp_handled", "rp_cnp_ignored", "np_marks_ignored",
		"rp_becn_handled", "rp_losses", "rp_acks_requested", "held_packets", "held_stale",
		"malformed_packets",
	};
	bool ok = true;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		int64_t value = figure(names[i]);

		ksft_print_msg("%s %ld\n", names[i], value);
		ok &= value > 0;
	}
	return ok;
}

static bool still_works(void)
{
	struct connection c;
	bool ok;

	change("{\"enabled\": true}");
	c = connection_open(&paths[IPV6], IBV_QPT_RC);
	ok = mark_is_answered(&c);
	connection_close(&c);
	return ok;
}

int main(int argc, char **argv)
{
	unsigned long operations;

	beside = argc > 1;
	ksft_print_header();
	operations = fuzz_begin(0, 1000000);
	need(shell("modprobe rxe_ecn_mod && exec modprobe ecn_meddle spoil=8 scatter=4 seed=%u",
		   (unsigned int)fuzz_u64()));
	peer_start();
	settings = json_object_object_get(device_state(), "settings");
	open_netlink();
	for (int i = 0; i < QPS; i++)
		targets[i].c = connection_open(&paths[i % PATHS], i < PATHS ? IBV_QPT_UC : IBV_QPT_RC);

	ksft_print_msg("ready\n");
	while (beside || packets_in + packets_out + requests < operations)
		step();
	ksft_print_msg("%lu packets in, %lu out, %lu requests\n", packets_in, packets_out, requests);

	ksft_test_result(reached_every_path(), "the packets reached live QPs\n");
	ksft_test_result(tags && reports, "the module sent %lu tags and %lu reports\n", tags, reports);
	ksft_test_result(cnps && !unsound_cnps, "each of %lu CNPs was sound\n", cnps);
	ksft_test_result(!odd_answers, "each request was done, or refused for a stated reason\n");
	ksft_test_result(settings_are_in_range(), "the settings are in range\n");
	for (int i = 0; i < QPS; i++)
		connection_close(&targets[i].c);
	ksft_test_result(!figure("held"), "nothing is held once the QPs have gone\n");
	ksft_test_result(still_works(), "a mark still gets its CNP\n");
	ksft_test_result(shell("exec rmmod rxe_ecn_mod ecn_meddle"), "the modules unload\n");
	return peer_finish();
}
