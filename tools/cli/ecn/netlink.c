// SPDX-License-Identifier: MIT
/* Talks to rxe_ecn_mod, and turns its messages into JSON objects. */
#include <arpa/inet.h>
#include <errno.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>

#include "ecn_cli.h"

enum kind { UNKNOWN, NAME, TEXT, U32, U64, FLAG, ADDRESS, STATUS, MILLI };

static const struct field {
	const char *key;
	enum kind kind;
} fields[RXE_ECN_A_LAST + 1] = {
	[RXE_ECN_A_DEVICE]	= { "device", NAME },
	[RXE_ECN_A_NETDEV]	= { "netdev", NAME },
	[RXE_ECN_A_ENABLED]	= { "enabled", FLAG },
	[RXE_ECN_A_LAW]		= { "law", TEXT },
	[RXE_ECN_A_STATUS]	= { "status", STATUS },
	[RXE_ECN_A_STATUS_AGE]	= { "status_age_s", U32 },
	[RXE_ECN_A_FLOWS]	= { "flows", U32 },
	[RXE_ECN_A_HELD]	= { "held", U32 },
	[RXE_ECN_A_NAME]	= { "name", TEXT },
	[RXE_ECN_A_VALUE]	= { "value", U64 },
	[RXE_ECN_A_MIN]		= { "min", U32 },
	[RXE_ECN_A_MAX]		= { "max", U32 },
	[RXE_ECN_A_DEFAULT]	= { "default", U32 },
	[RXE_ECN_A_UNIT]	= { "unit", TEXT },
	[RXE_ECN_A_LOCAL]	= { "local", ADDRESS },
	[RXE_ECN_A_PEER]	= { "peer", ADDRESS },
	[RXE_ECN_A_QPN]		= { "qpn", U32 },
	[RXE_ECN_A_PEER_QPN]	= { "peer_qpn", U32 },
	[RXE_ECN_A_OWNER]	= { "owner", TEXT },
	[RXE_ECN_A_PID]		= { "pid", U32 },
	[RXE_ECN_A_RATE]	= { "rate_kbps", U32 },
	[RXE_ECN_A_WINDOW]	= { "window", MILLI },
	[RXE_ECN_A_RTT]		= { "rtt_ns", U32 },
	[RXE_ECN_A_BYTES]	= { "bytes", U64 },
	[RXE_ECN_A_MARKS]	= { "marks", U64 },
	[RXE_ECN_A_CNPS_SENT]	= { "cnps_sent", U64 },
	[RXE_ECN_A_CNPS]	= { "cnps", U64 },
	[RXE_ECN_A_LOSSES]	= { "losses", U64 },
};

static const char * const statuses[] = {
	[RXE_ECN_STATUS_QUIET]		= "quiet",
	[RXE_ECN_STATUS_WORKING]	= "working",
	[RXE_ECN_STATUS_NO_MARKS]	= "no_marks",
	[RXE_ECN_STATUS_NO_CNPS]	= "no_cnps",
	[RXE_ECN_STATUS_STARVED]	= "starved",
	[RXE_ECN_STATUS_SHORT_TIMEOUT]	= "short_timeout",
	[RXE_ECN_STATUS_UNREACHABLE]	= "unreachable",
};

static struct json_object *address_value(const struct in6_addr *address)
{
	char text[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_V4MAPPED(address))
		inet_ntop(AF_INET, &address->s6_addr32[3], text, sizeof(text));
	else
		inet_ntop(AF_INET6, address, text, sizeof(text));
	return json_object_new_string(text);
}

static struct json_object *milli_value(uint32_t thousandths)
{
	char text[16];

	snprintf(text, sizeof(text), "%u.%03u", thousandths / 1000, thousandths % 1000);
	return json_object_new_double_s(thousandths / 1000.0, text);
}

static struct json_object *name_value(const char *name)
{
	struct json_object *value = json_text(name);

	json_object_set_userdata(value, must(strdup(name)), json_object_free_userdata);
	return value;
}

static struct json_object *value_of(const struct nlattr *attr, enum kind kind)
{
	switch (kind) {
	case NAME:
		return name_value(mnl_attr_get_str(attr));
	case TEXT:
		return json_text(mnl_attr_get_str(attr));
	case U64:
		return json_object_new_uint64(mnl_attr_get_u64(attr));
	case FLAG:
		return json_object_new_boolean(mnl_attr_get_u32(attr) != 0);
	case ADDRESS:
		return address_value(mnl_attr_get_payload(attr));
	case STATUS:
		return json_object_new_string(mnl_attr_get_u32(attr) < ARRAY_SIZE(statuses) ?
					      statuses[mnl_attr_get_u32(attr)] : "unknown");
	case MILLI:
		return milli_value(mnl_attr_get_u32(attr));
	default:
		return json_object_new_uint64(mnl_attr_get_u32(attr));
	}
}

static int take_field(const struct nlattr *attr, void *object)
{
	uint16_t type = mnl_attr_get_type(attr);

	if (type < ARRAY_SIZE(fields) && fields[type].key)
		json_object_object_add_ex(object, fields[type].key,
					  must(value_of(attr, fields[type].kind)),
					  JSON_C_OBJECT_KEY_IS_CONSTANT | JSON_C_OBJECT_ADD_KEY_IS_NEW);
	return MNL_CB_OK;
}

/* Settings and counters each become one object, keyed by name. */
static int take_attribute(const struct nlattr *attr, void *object)
{
	bool counter = mnl_attr_get_type(attr) == RXE_ECN_A_COUNTER;
	const char *key = counter ? "counters" : "settings";
	struct json_object *entry, *value;

	if (!counter && mnl_attr_get_type(attr) != RXE_ECN_A_KNOB)
		return take_field(attr, object);
	if (!json_object_object_get(object, key))
		json_object_object_add(object, key, must(json_object_new_object()));

	entry = must(json_object_new_object());
	mnl_attr_parse_nested(attr, take_field, entry);
	value = json_object_get(counter ? json_object_object_get(entry, "value") : entry);
	json_object_object_add(json_object_object_get(object, key), ecn_text(entry, "name"), value);
	json_object_object_del(entry, "name");
	json_object_put(entry);
	return MNL_CB_OK;
}

struct json_object *ecn_object(const struct nlmsghdr *message)
{
	struct json_object *object = must(json_object_new_object());

	mnl_attr_parse(message, GENL_HDRLEN, take_attribute, object);
	return object;
}

static int take_message(const struct nlmsghdr *message, void *list)
{
	json_object_array_add(list, ecn_object(message));
	return MNL_CB_OK;
}

static int take_family(const struct nlmsghdr *message, void *id)
{
	struct nlattr *attr;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
			*(uint16_t *)id = mnl_attr_get_u16(attr);
	return MNL_CB_OK;
}

struct nlmsghdr *ecn_request(void *buffer, uint8_t command, uint16_t flags)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	request->nlmsg_flags = NLM_F_REQUEST | flags;
	header->cmd = command;
	header->version = RXE_ECN_FAMILY_VERSION;
	return request;
}

static int exchange(struct mnl_socket *nl, const struct nlmsghdr *request, mnl_cb_t take,
		    void *data)
{
	uint32_t reply[8192];
	ssize_t result = mnl_socket_sendto(nl, request, request->nlmsg_len);

	while (result > 0) {
		result = mnl_socket_recvfrom(nl, reply, sizeof(reply));
		if (result > 0)
			result = mnl_cb_run(reply, result, 0, 0, take, data);
	}
	return result < 0 ? -errno : 0;
}

int ecn_family(struct mnl_socket *nl, uint16_t *id)
{
	uint32_t buffer[32] = {};
	struct nlmsghdr *lookup = ecn_request(buffer, CTRL_CMD_GETFAMILY, NLM_F_ACK);

	lookup->nlmsg_type = GENL_ID_CTRL;
	mnl_attr_put_strz(lookup, CTRL_ATTR_FAMILY_NAME, RXE_ECN_FAMILY_NAME);
	return exchange(nl, lookup, take_family, id);
}

static int ask_module(struct nlmsghdr *request, mnl_cb_t take, void *data)
{
	struct mnl_socket *nl = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
	int err;

	if (!nl)
		return -errno;
	err = ecn_family(nl, &request->nlmsg_type);
	if (!err)
		err = exchange(nl, request, take, data);
	mnl_socket_close(nl);
	return err;
}

int ecn_walk(enum rxe_ecn_command command, mnl_cb_t take, void *data)
{
	uint32_t buffer[8] = {};

	return ask_module(ecn_request(buffer, command, NLM_F_DUMP), take, data);
}

int ecn_dump(enum rxe_ecn_command command, struct json_object **list)
{
	*list = must(json_object_new_array());
	return ecn_walk(command, take_message, *list);
}

int ecn_change(const char *device, struct json_object *changes)
{
	uint32_t buffer[2048] = {};
	struct nlmsghdr *request = ecn_request(buffer, RXE_ECN_CMD_SET, NLM_F_ACK);

	/* The names are the module's own, each once, so they fit. */
	mnl_attr_put_strz(request, RXE_ECN_A_DEVICE, device);
	json_object_object_foreach(changes, name, value) {
		if (!strcmp(name, "law")) {
			mnl_attr_put_strz(request, RXE_ECN_A_LAW, json_object_get_string(value));
		} else if (!strcmp(name, "enabled")) {
			mnl_attr_put_u32(request, RXE_ECN_A_ENABLED, json_object_get_boolean(value));
		} else {
			struct nlattr *nest = mnl_attr_nest_start(request, RXE_ECN_A_KNOB);

			mnl_attr_put_strz(request, RXE_ECN_A_NAME, name);
			mnl_attr_put_u64(request, RXE_ECN_A_VALUE, json_object_get_uint64(value));
			mnl_attr_nest_end(request, nest);
		}
	}
	return ask_module(request, NULL, NULL);
}
