// SPDX-License-Identifier: MIT
/* The running kernel and its modules: their build IDs and files, and a mapping for each function. */
#include <fcntl.h>
#include <libiberty/hashtab.h>
#include <libkmod.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "report/capture/live.h"
#include "report/escape.h"
#include "report/symbols/kcore.h"

#define MAX_NOTES	4096
#define NOTE_ALIGN(n)	(((size_t)(n) + 3) & ~(size_t)3)

/* The kernel proper, or a module. */
struct object {
	struct object *next;
	char *name, *path;
	struct build_id id;
};

static struct object *objects;

static void read_build_id(const char *notes_path, struct build_id *id)
{
	int fd = open(notes_path, O_RDONLY | O_CLOEXEC);
	char notes[MAX_NOTES];
	ssize_t size = fd < 0 ? -1 : read(fd, notes, sizeof(notes));
	Elf64_Nhdr note;

	for (size_t at = 0; size > 0 && at + sizeof(note) <= (size_t)size;) {
		const char *name = notes + at + sizeof(note);

		memcpy(&note, notes + at, sizeof(note));
		at += sizeof(note) + NOTE_ALIGN(note.n_namesz) + NOTE_ALIGN(note.n_descsz);
		if (at <= (size_t)size && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof("GNU") && !memcmp(name, "GNU", sizeof("GNU"))) {
			id->size = MIN(note.n_descsz, BUILD_ID_MAX);
			memcpy(id->bytes, name + sizeof("GNU"), id->size);
		}
	}
	if (fd >= 0)
		close(fd);
}

/* Where the file would be if it were not compressed: debug packages keep it under that name. */
static char *module_path(const char *name)
{
	struct kmod_ctx *context = must(kmod_new(NULL, NULL));
	struct kmod_module *module = NULL;
	const char *path = NULL;
	char *copy, *suffix;

	if (!kmod_module_new_from_name(context, name, &module))
		path = kmod_module_get_path(module);
	copy = must(strdup(path ?: ""));
	suffix = strstr(basename(copy), ".ko.");
	if (suffix)
		suffix[strlen(".ko")] = '\0';
	kmod_module_unref(module);
	kmod_unref(context);
	return copy;
}

static struct object *find_object(const char *module)
{
	const char *name = module ?: KERNEL_NAME;
	char path[PATH_MAX] = "/sys/kernel/notes";
	struct object *object;
	struct utsname system;

	for (object = objects; object; object = object->next)
		if (!strcmp(object->name, name))
			return object;
	object = must(malloc(sizeof(*object)));
	*object = (struct object){ objects, must(strdup(name)) };
	objects = object;
	if (module)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module);
	read_build_id(path, &object->id);
	uname(&system);
	snprintf(path, sizeof(path), "/lib/modules/%s/vmlinux", system.release);
	object->path = module ? module_path(module) : must(strdup(path));
	return object;
}

static struct image *open_if_same(const char *path, const struct build_id *id)
{
	struct image *image = image_open(path, path);

	return image && build_id_equal(&image->id, id) ? image : NULL;
}

struct image *kernel_open_image(const struct mapping *mapping, const char *root)
{
	/* Most machines have no such file, and should not look for it at each function. */
	static struct build_id absent[UINT8_MAX + 1];
	int directory = (int)(basename(mapping->path) - mapping->path);
	const struct build_id *id = &mapping->id;
	char paths[3][PATH_MAX];
	struct image *image;

	if (!id->size || build_id_equal(id, &absent[id->bytes[0]]))
		return NULL;
	snprintf(paths[0], PATH_MAX, "%s/usr/lib/debug%s", root, mapping->path);
	snprintf(paths[1], PATH_MAX, "%s%s", root, mapping->path);
	snprintf(paths[2], PATH_MAX, "%s%.*sbuild/%s", root, directory, mapping->path,
		 mapping->path + directory);
	image = image_open_by_id(id);
	for (size_t i = 0; !image && i < ARRAY_SIZE(paths); i++)
		image = open_if_same(paths[i], id);
	if (!image)
		absent[id->bytes[0]] = *id;
	return image;
}

static void add_function(struct event *event, const struct symbol *symbol)
{
	struct mapping *mapping;
	struct object *object;

	object = find_object(symbol->module);
	mapping = mapping_find(&(struct mapping){
		.start = symbol->start,
		.end = symbol->start + symbol->size,
		.offset = symbol->module ? 0 : symbol->start - kallsyms_stext(),
		.flags = MAPPING_KERNEL | LBR_MAP_EXEC,
		.id = object->id,
		.path = object->path,
		.module = object->name,
		.symbol = symbol->name,
	});
	if (!mapping->sought)
		mapping_use_image(mapping, kernel_open_image(mapping, ""));
	event_add_mapping(event, mapping);
}

static void forget_objects(void)
{
	while (objects) {
		struct object *object = objects;

		objects = object->next;
		free(object->name);
		free(object->path);
		free(object);
	}
}

void kernel_refresh(void)
{
	bool changed = kallsyms_update();

	if (changed)
		forget_objects();
	kcore_refresh(changed);
}

void kernel_add_mapping(struct event *event, uint64_t address)
{
	const struct symbol *symbol = NULL;

	if (is_kernel_address(address) && !event_mapping(event, address))
		symbol = kallsyms_find(address);
	if (symbol)
		add_function(event, symbol);
}

void kernel_add_mappings(struct event *event, const struct lbr_record *record)
{
	const struct perf_branch_entry *history = history_of(record);

	kernel_add_mapping(event, record->ip);
	for (int i = 0; i < history_length(record); i++) {
		kernel_add_mapping(event, history[i].from);
		kernel_add_mapping(event, history[i].to);
	}
}

/* A path passes each of its functions many times, so those that the event has are in a set. */
static void add_once(struct event *event, htab_t added, uint64_t address)
{
	const struct symbol *symbol = kallsyms_find(address);
	void **slot = symbol ? htab_find_slot(added, symbol, INSERT) : NULL;

	if (slot && !*slot) {
		*slot = (void *)symbol;
		add_function(event, symbol);
	}
}

void kernel_add_path_mappings(struct event *event)
{
	htab_t added = htab_create(0, htab_hash_pointer, htab_eq_pointer, NULL);

	add_once(event, added, event->record->ip);
	add_once(event, added, event->path.start);
	add_once(event, added, event->verdict.address);
	for (size_t i = 0; i < event->path.nr_hops; i++) {
		add_once(event, added, event->path.hops[i].from);
		add_once(event, added, event->path.hops[i].to);
	}
	htab_delete(added);
}
