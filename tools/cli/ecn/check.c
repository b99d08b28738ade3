// SPDX-License-Identifier: MIT
/* What hwtell doctor asks about rxe_ecn_mod. */
#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#include "ecn_cli.h"

#define ROCE_PORT	4791
#define CNP_OPCODE	0x81
#define CNP_BYTES	32
#define TRIES		50
#define TRY_US		20000

static int list_devices(struct json_object **devices, char *report, size_t size)
{
	int err = ecn_dump(RXE_ECN_CMD_GET, devices);

	if (err)
		snprintf(report, size, "cannot ask rxe_ecn_mod: %s", strerror(-err));
	else if (!json_object_array_length(*devices))
		snprintf(report, size, ECN_NO_DEVICE);
	else
		return 0;
	json_object_put(*devices);
	return err ?: -ENODEV;
}

int ecn_describe(char *report, size_t size)
{
	struct json_object *devices;
	int enabled = 0, err = list_devices(&devices, report, size);

	if (err)
		return err;
	ecn_for_each(device, devices)
		enabled += (int)ecn_number(device, "enabled");
	snprintf(report, size, "enabled on %d of %zu rxe devices; see `hwtell ecn status`", enabled,
		 json_object_array_length(devices));
	json_object_put(devices);
	return 0;
}

/* A multicast with no hops comes back in by the interface, and never reaches the wire. */
static int loop_damaged_cnp(const char *netdev)
{
	struct sockaddr_in to = { AF_INET, htons(ROCE_PORT), { htonl(INADDR_ALLHOSTS_GROUP) } };
	struct ip_mreqn via = { .imr_ifindex = (int)if_nametoindex(netdev) };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), hops = 0, err = 0;
	unsigned char cnp[CNP_BYTES] = { CNP_OPCODE };

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, IPPROTO_IP, IP_MULTICAST_IF, &via, sizeof(via)) ||
	    setsockopt(fd, IPPROTO_IP, IP_MULTICAST_TTL, &hops, sizeof(hops)) ||
	    sendto(fd, cnp, sizeof(cnp), 0, (void *)&to, sizeof(to)) < 0)
		err = -errno;
	close(fd);
	return err;
}

static uint64_t ignored_cnps(struct json_object *device)
{
	return ecn_number(json_object_object_get(device, "counters"), "rp_cnp_ignored");
}

static bool has_counted_more(struct json_object *before)
{
	struct json_object *devices;
	bool more = false;

	ecn_dump(RXE_ECN_CMD_GET, &devices);
	ecn_for_each(device, devices)
		if (!strcmp(ecn_text(device, "device"), ecn_text(before, "device")))
			more = ignored_cnps(device) > ignored_cnps(before);
	json_object_put(devices);
	return more;
}

static int test_device(struct json_object *device, char *report, size_t size)
{
	const char *netdev = ecn_text(device, "netdev");
	int err = loop_damaged_cnp(ecn_raw_name(device, "netdev"));

	if (err) {
		snprintf(report, size, "cannot test %s: %s; is it up?", netdev, strerror(-err));
		return err;
	}
	for (int i = 0; i < TRIES; i++) {
		if (has_counted_more(device))
			return 0;
		usleep(TRY_US);
	}
	snprintf(report, size,
		 "a multicast looped back on %s did not reach the module; does a firewall drop UDP port %d?",
		 netdev, ROCE_PORT);
	return -EIO;
}

int ecn_known_answer(char *report, size_t size)
{
	struct json_object *devices;
	int tested = 0, err = list_devices(&devices, report, size);

	if (err)
		return err;
	ecn_for_each(device, devices) {
		if (!err && ecn_number(device, "enabled")) {
			err = test_device(device, report, size);
			tested++;
		}
	}
	json_object_put(devices);
	if (!tested) {
		snprintf(report, size, "every rxe device is disabled; run `hwtell ecn enable`");
		return -ENODEV;
	}
	if (!err)
		snprintf(report, size, "a damaged CNP was seen and refused on each enabled device (%d)",
			 tested);
	return err;
}
