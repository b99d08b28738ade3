/* SPDX-License-Identifier: MIT */
/* What the parts of hwtell ecn share. Devices and flows are the objects that --json prints. */
#ifndef HWTELL_ECN_CLI_H
#define HWTELL_ECN_CLI_H

#include <argp.h>
#include <json-c/json.h>
#include <libmnl/libmnl.h>
#include <stdbool.h>
#include <stdint.h>
#include <hwtell/ecn_abi.h>

#include "cli.h"

#define ECN_NO_DEVICE \
	"there is no rxe device; add one with `rdma link add rxe0 type rxe netdev NAME`"

struct ecn_args {
	char **words;		/* what is not an option */
	int count;
	bool json, prometheus;
	double interval;	/* seconds */
	long frames;		/* 0 for no end */
};

#define ecn_for_each(item, list)						\
	for (struct json_object *item, **at_ = ecn_items(list);			\
	     at_ < ecn_items(list) + json_object_array_length(list) && (item = *at_); at_++)

static inline struct json_object **ecn_items(struct json_object *list)
{
	return (struct json_object **)json_object_get_array(list)->array;
}

static inline const char *ecn_text(struct json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

static inline uint64_t ecn_number(struct json_object *object, const char *key)
{
	return json_object_get_uint64(json_object_object_get(object, key));
}

/* Text is kept escaped. This is the name of a device or an interface as the kernel has it. */
static inline const char *ecn_raw_name(struct json_object *object, const char *key)
{
	return json_object_get_userdata(json_object_object_get(object, key));
}

/* netlink.c: each int is 0 or a negative errno. */
struct nlmsghdr *ecn_request(void *buffer, uint8_t command, uint16_t flags);
int ecn_family(struct mnl_socket *nl, uint16_t *id);
/* The object, to put, that a message of a dump describes */
struct json_object *ecn_object(const struct nlmsghdr *message);
int ecn_walk(enum rxe_ecn_command command, mnl_cb_t take, void *data);
int ecn_dump(enum rxe_ecn_command command, struct json_object **list);
/* @changes maps "enabled", "law" and the names of numeric settings to values. */
int ecn_change(const char *device, struct json_object *changes);

/* ecn.c: these four exit after an error, with its cause and remedy. */
void ecn_need_answer(int err);
struct ecn_args ecn_parse(int argc, char **argv, const struct argp_option *options,
			  const char *usage, const char *doc);
/* Every device, or only the one that @name is or is the interface of. */
struct json_object *ecn_devices(const char *name);
void ecn_need_devices(struct json_object *devices);

/* A list to put of the same objects, with only @keys, which ends with NULL. */
struct json_object *ecn_select(struct json_object *list, const char * const *keys);

extern const struct argp_option ecn_json_option[];

int ecn_enable(int argc, char **argv);
int ecn_disable(int argc, char **argv);
int ecn_get(int argc, char **argv);
int ecn_set(int argc, char **argv);
int ecn_status(int argc, char **argv);
int ecn_stats(int argc, char **argv);
int ecn_top(int argc, char **argv);

#endif
