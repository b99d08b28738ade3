// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: netlink_test [lockdown]
 * Who may do what, and the requests that the command would refuse before sending them.
 * Lockdown lasts, so with it this must be the last test of its guest.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "../who.h"
#include "peer.h"

static const struct {
	const char *device, *changes;
	int error;
} requests[] = {
	{ DEVICE, "{\"cnp_dscp\": 48}", 0 },
	{ DEVICE, "{\"enabled\": false, \"cnp_dscp\": 64}", ERANGE },
	{ DEVICE, "{\"cnp_dscp\": 4294967296}", ERANGE },
	{ DEVICE, "{\"dce_tcp_rtt\": 0}", ERANGE },
	{ DEVICE, "{\"enabled\": false, \"line_rate\": 1}", ENOENT },
	{ DEVICE, "{\"enabled\": false, \"law\": \"reno\"}", EINVAL },
	{ "rxe99", "{}", ENODEV },
};

static struct connection c;
static pid_t owner;

static int request(const char *device, const char *json)
{
	struct json_object *changes = json_tokener_parse(json);
	int err = ecn_change(device, changes);

	json_object_put(changes);
	return -err;
}

/* The flow of c, or NULL. The caller is about to exit. */
static struct json_object *our_flow(void)
{
	struct json_object *flows;

	need(!ecn_dump(RXE_ECN_CMD_FLOWS, &flows));
	ecn_for_each(flow, flows)
		if (ecn_number(flow, "peer_qpn") == c.peer_qpn)
			return flow;
	return NULL;
}

static bool reads_counters(enum who who)
{
	return figure("np_cnp_sent") > 0;
}

static bool lists_qps(enum who who)
{
	struct json_object *flow = our_flow();

	return flow && ecn_number(flow, "pid") == (uint64_t)owner &&
	       !strcmp(ecn_text(flow, "owner"), "netlink_test");
}

static bool changes_only_as_root(enum who who)
{
	return request(DEVICE, "{\"cnp_dscp\": 48}") == (who == WHO_ROOT ? 0 : EPERM);
}

static bool in_child(enum who who, bool (*test)(enum who))
{
	pid_t child = fork();
	int status;

	if (!child) {
		become(who);
		_exit(!test(who));
	}
	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

static bool has_no_owner(enum who who)
{
	struct json_object *flow = our_flow();

	return flow && ecn_number(flow, "qpn") && !ecn_text(flow, "owner") && !ecn_text(flow, "pid");
}

static bool pid_namespace_hides_owner(enum who who)
{
	return !unshare(CLONE_NEWPID) && in_child(WHO_ROOT, has_no_owner);
}

static bool net_namespace_hides_all(enum who who)
{
	struct json_object *devices;

	return !unshare(CLONE_NEWNET) && !ecn_dump(RXE_ECN_CMD_GET, &devices) &&
	       !json_object_array_length(devices) && !our_flow() &&
	       request(DEVICE, "{}") == (who == WHO_ROOT ? ENODEV : EPERM);
}

static bool cannot_unload(enum who who)
{
	return syscall(SYS_delete_module, "rxe_ecn_mod", O_NONBLOCK) && errno == EPERM;
}

static void test_caller(enum who who, const char *name)
{
	ksft_test_result(in_child(who, reads_counters), "%s reads settings and counters\n", name);
	ksft_test_result(in_child(who, lists_qps), "%s lists QPs and their owners\n", name);
	ksft_test_result(in_child(who, changes_only_as_root), "%s %s change a device\n", name,
			 who == WHO_ROOT ? "can" : "cannot");
	if (who != WHO_ROOT)
		ksft_test_result(in_child(who, cannot_unload), "%s cannot unload it\n", name);
	if (who != WHO_ROOT && who != WHO_USERNS)
		return;
	ksft_test_result(in_child(who, pid_namespace_hides_owner),
			 "%s in a PID namespace sees no owner\n", name);
	ksft_test_result(in_child(who, net_namespace_hides_all),
			 "%s in a network namespace sees and changes nothing\n", name);
}

/* As a daemon does, the QP's maker leaves it to a child. */
static bool hides_former_owner(void)
{
	int verdict[2];
	bool ok = false;

	need(!pipe(verdict));
	if (!fork()) {
		pid_t maker = getpid();

		c = connection_open(&paths[IPV6], IBV_QPT_RC);
		if (fork())
			_exit(0);
		while (!kill(maker, 0))
			usleep(1000);
		ok = mark_is_answered(&c) && in_child(WHO_ROOT, pid_namespace_hides_owner);
		_exit(write(verdict[1], &ok, sizeof(ok)) < 0);
	}
	close(verdict[1]);
	return wait(NULL) > 0 && read(verdict[0], &ok, sizeof(ok)) > 0 && ok;
}

int main(int argc, char **argv)
{
	ksft_print_header();
	need(shell("exec modprobe rxe_ecn_mod"));
	peer_start();
	owner = getpid();
	c = connection_open(&paths[IPV4], IBV_QPT_RC);
	need(mark_is_answered(&c));

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		ksft_test_result(request(requests[i].device, requests[i].changes) == requests[i].error &&
				 figure("enabled"), "%s %s: %s\n", requests[i].device,
				 requests[i].changes, strerror(requests[i].error));
	for (enum who who = 0; who < NR_WHO; who++)
		test_caller(who, who_name(who));
	ksft_test_result(hides_former_owner(), "an owner that has exited is named to no one\n");
	if (argc > 1) {
		need(shell("echo confidentiality >/sys/kernel/security/lockdown"));
		test_caller(WHO_ROOT, "root under lockdown");
		ksft_test_result(mark_is_answered(&c), "marks are answered under lockdown\n");
	}
	ksft_test_result(shell("exec rmmod rxe_ecn_mod"), "root can unload it\n");
	return peer_finish();
}
