/* SPDX-License-Identifier: MIT */
#ifndef LBR_IMAGE_H
#define LBR_IMAGE_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "report/symbols/symtab.h"

#define BUILD_ID_MAX	32

/* A file's GNU build ID or, if it has none, its size and modification time. */
struct build_id {
	uint8_t size;
	uint8_t bytes[BUILD_ID_MAX];
};

/* Every string here is safe to print. */
struct source_frame {
	char *function;
	char *file;		/* NULL if unknown */
	int line;
};

/* What an ELF file says about one address. */
struct source {
	uint64_t address;
	char *symbol;		/* demangled, or NULL */
	uint64_t offset;
	int count;		/* of @frames: 0 without debug information */
	struct source_frame frames[];	/* innermost first */
};

static inline const char *source_file_name(const struct source_frame *frame)
{
	return frame->file ? basename(frame->file) : "?";
}

/* An open ELF file. Its addresses are those of libdwfl: the file's own, plus @bias. */
struct image {
	struct image *next;
	struct stat stat;
	int fd;
	char *path;
	Dwfl *dwfl;
	Dwfl_Module *module;
	Elf *elf;
	GElf_Addr bias;
	struct build_id id;
	bool is_32bit;
	struct symtab symtab;
	bool symtab_loaded;
	uint64_t stext;		/* of a kernel, once @symtab is loaded */
	void *sources;		/* a tsearch() tree of struct source */
};

/* image.c. Images are shared, and last until image_close_all(). NULL: not a readable x86 ELF file. */
struct image *image_open(const char *path, const char *name);
struct image *image_open_vdso(void);
struct image *image_open_by_id(const struct build_id *id);
size_t image_count(void);
void image_forget_sources(void);
void image_close_all(void);
/* What to add to the address of executable code mapped from @offset at @start, to get the image's. */
bool image_shift(const struct image *image, uint64_t start, uint64_t end, uint64_t offset,
		 uint64_t *shift);
size_t image_read(const struct image *image, uint64_t address, void *buffer, size_t size);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
char *build_id_format(const struct build_id *id, char text[2 * BUILD_ID_MAX + 1]);

/* source.c */
const struct symtab *source_symbols(struct image *image);
const struct source *source_find(struct image *image, uint64_t address);
void source_forget(struct image *image);

/* plt.c */
void plt_add_symbols(struct image *image, int rank);

#endif
