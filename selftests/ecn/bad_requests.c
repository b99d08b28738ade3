// SPDX-License-Identifier: GPL-2.0
/* Sends the module the changes that the command would refuse before sending. */
#include <err.h>
#include <stdlib.h>

#include "../../tools/cli/ecn/netlink.c"

void *must(void *pointer)
{
	if (!pointer)
		abort();
	return pointer;
}

struct json_object *json_text(const char *text)
{
	return json_object_new_string(text);
}

static void expect(int want, const char *device, const char *changes)
{
	int got = ecn_change(device, json_tokener_parse(changes));

	if (got != want)
		errx(1, "%s %s gave %d, not %d", device, changes, got, want);
}

int main(void)
{
	struct json_object *devices;

	expect(0, "rxe0", "{\"cnp_dscp\": 48}");
	expect(-ERANGE, "rxe0", "{\"enabled\": false, \"cnp_dscp\": 64}");
	expect(-ERANGE, "rxe0", "{\"cnp_dscp\": 4294967296}");
	expect(-ERANGE, "rxe0", "{\"dce_tcp_rtt\": 0}");
	expect(-ENOENT, "rxe0", "{\"line_rate\": 1}");
	expect(-EINVAL, "rxe0", "{\"law\": \"reno\"}");
	expect(-ENODEV, "rxe99", "{}");

	if (ecn_dump(RXE_ECN_CMD_GET, &devices))
		errx(1, "cannot list the devices");
	ecn_for_each(device, devices)
		if (!ecn_number(device, "enabled"))
			errx(1, "a refused request took effect");
	return 0;
}
