// SPDX-License-Identifier: MIT
/* The running kernel: its symbols, build IDs, debug files and code. */
#include <err.h>
#include <fcntl.h>
#include <libkmod.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "event.h"

#define PAGE_BYTES	4096
#define NOTE_ALIGN(n)	(((size_t)(n) + 3) & ~(size_t)3)

/* Markers such as _stext share an address with a function, and data only ends one. */
enum { RANK_FUNCTION, RANK_DATA };

/* The kernel proper, or a module. */
struct object {
	struct object *next;
	char *name, *path;
	struct build_id id;
	bool has_file;
};

static struct {
	char *text;		/* of /proc/kallsyms; the symbols' strings are in it */
	struct symtab symtab;
	uint64_t stext;
	struct object *objects;
	char *modules;		/* as they were when @text was read */
	time_t checked;
} kernel;

/* Files in /proc have no size to ask for. Returns "" for one that cannot be read. */
static char *read_text(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size = 0;

	if (!file || getdelim(&text, &size, '\0', file) < 0) {
		free(text);
		text = must(strdup(""));
	}
	if (file)
		fclose(file);
	return text;
}

/* The name and address of each module: what stays the same for as long as it is loaded. */
static char *list_modules(void)
{
	char *text = must(read_text("/proc/modules")), *rest = text, *end = text, *line;

	while ((line = strsep(&rest, "\n"))) {
		const char *address = strstr(line, " 0x") ?: "";
		size_t name_length = strcspn(line, " "), address_length = strlen(address);

		memmove(end, line, name_length);
		memmove(end + name_length, address, address_length);
		end += name_length + address_length;
	}
	*end = '\0';
	return text;
}

/* "ffffffff81000000 T name", and for a module "\t[module]". */
static void parse_symbol(char *line)
{
	struct symbol symbol = { .start = strtoull(line, &line, 16) };

	if (!is_kernel_address(symbol.start) || strlen(line) < strlen(" T x"))
		return;
	symbol.rank = strchr("tTwW", line[1]) ? RANK_FUNCTION : RANK_DATA;
	line += strlen(" T ");
	symbol.name = strsep(&line, "\t");
	if (line && *line == '[') {
		line++;
		symbol.module = strsep(&line, "]");
	}
	if (!strcmp(symbol.name, "_stext"))
		kernel.stext = symbol.start;
	symtab_add(&kernel.symtab, symbol);
}

/* A function reaches the next symbol of its module. The last is given the rest of its page. */
static void infer_sizes(void)
{
	const struct symbol *next = NULL;

	for (size_t i = kernel.symtab.count; i--;) {
		struct symbol *symbol = &kernel.symtab.symbols[i];

		symbol->size = next ? next->start - symbol->start : PAGE_BYTES;
		if (!next || strcmp(symbol->module ?: "", next->module ?: "") != 0)
			symbol->size = MIN(symbol->size, PAGE_BYTES - symbol->start % PAGE_BYTES);
		next = symbol;
	}
}

static void forget_symbols(void)
{
	while (kernel.objects) {
		struct object *object = kernel.objects;

		kernel.objects = object->next;
		free(object->name);
		free(object->path);
		free(object);
	}
	symtab_free(&kernel.symtab);
	free(kernel.text);
	free(kernel.modules);
}

/* Reads them again if a module has come or gone, which is looked for once a second. */
void kernel_load_symbols(void)
{
	bool first = !kernel.text;
	char *modules, *rest, *line;

	if (!first && kernel.checked == time(NULL))
		return;
	kernel.checked = time(NULL);
	modules = list_modules();
	if (!first && !strcmp(modules, kernel.modules)) {
		free(modules);
		return;
	}
	forget_symbols();
	kernel.modules = modules;
	kernel.text = read_text("/proc/kallsyms");
	for (rest = kernel.text; (line = strsep(&rest, "\n"));)
		parse_symbol(line);
	symtab_sort(&kernel.symtab);
	infer_sizes();
	if (first && !kernel.symtab.count)
		warnx("/proc/kallsyms shows no addresses, so kernel code has no names; that needs CAP_SYSLOG and kernel.kptr_restrict below 2");
}

static void read_build_id(const char *notes_path, struct build_id *id)
{
	int fd = open(notes_path, O_RDONLY | O_CLOEXEC);
	char notes[PAGE_BYTES];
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

	for (object = kernel.objects; object; object = object->next)
		if (!strcmp(object->name, name))
			return object;
	object = must(malloc(sizeof(*object)));
	*object = (struct object){ kernel.objects, must(strdup(name)), .has_file = true };
	kernel.objects = object;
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
	int directory = (int)(basename(mapping->path) - mapping->path);
	struct image *image = image_open_by_id(&mapping->id);
	char paths[3][PATH_MAX];

	snprintf(paths[0], PATH_MAX, "%s/usr/lib/debug%s", root, mapping->path);
	snprintf(paths[1], PATH_MAX, "%s%s", root, mapping->path);
	snprintf(paths[2], PATH_MAX, "%s%.*sbuild/%s", root, directory, mapping->path,
		 mapping->path + directory);
	for (size_t i = 0; !image && mapping->id.size && i < ARRAY_SIZE(paths); i++)
		image = open_if_same(paths[i], &mapping->id);
	return image;
}

void kernel_add_mapping(struct event *event, uint64_t address)
{
	const struct symbol *symbol;
	struct mapping *mapping;
	struct object *object;
	struct image *image;

	kernel_load_symbols();
	symbol = symtab_find(&kernel.symtab, address);
	if (!symbol || symbol->rank == RANK_DATA)
		return;
	object = find_object(symbol->module);
	mapping = event_add_mapping(event, &(struct mapping){
		.start = symbol->start,
		.end = symbol->start + symbol->size,
		.offset = symbol->module ? 0 : symbol->start - kernel.stext,
		.flags = MAPPING_KERNEL | LBR_MAP_EXEC,
		.id = object->id,
		.path = object->path,
		.module = object->name,
		.symbol = (char *)symbol->name,
	});
	image = object->has_file ? kernel_open_image(mapping, "") : NULL;
	object->has_file = image;
	mapping_use_image(mapping, image);
}

static struct {
	bool tried;
	int fd;
	Elf *elf;
} kcore;

/* Needs CAP_SYS_RAWIO. Without it, reports go without what only the instructions can tell. */
size_t kernel_read_code(uint64_t address, void *buffer, size_t size)
{
	GElf_Phdr segment;

	if (!kcore.tried) {
		kcore.tried = true;
		elf_version(EV_CURRENT);
		kcore.fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
		kcore.elf = kcore.fd < 0 ? NULL : elf_begin(kcore.fd, ELF_C_READ, NULL);
	}
	for (int i = 0; kcore.elf && gelf_getphdr(kcore.elf, i, &segment); i++) {
		uint64_t into = address - segment.p_vaddr;
		ssize_t got;

		if (segment.p_type != PT_LOAD || into >= segment.p_filesz)
			continue;
		got = pread(kcore.fd, buffer, size, (off_t)(segment.p_offset + into));
		return MAX(got, 0);
	}
	return 0;
}
