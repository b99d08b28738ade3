// SPDX-License-Identifier: MIT
/* Opens ELF files, once each. Their paths come from other processes, and are not trusted. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "report/escape.h"
#include "report/symbols/image.h"

static struct image *images, *vdso;

static const Dwfl_Callbacks callbacks = {
	.find_elf = dwfl_build_id_find_elf,
	.find_debuginfo = dwfl_standard_find_debuginfo,
	.section_address = dwfl_offline_section_address,
};

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

char *build_id_format(const struct build_id *id, char text[2 * BUILD_ID_MAX + 1])
{
	text[0] = '\0';
	for (size_t i = 0; i < id->size; i++)
		sprintf(text + 2 * i, "%02x", id->bytes[i]);
	return text;
}

static void identify(struct image *image)
{
	const int64_t stamp[] = { image->stat.st_size, image->stat.st_mtim.tv_sec,
				  image->stat.st_mtim.tv_nsec };
	const unsigned char *bytes;
	GElf_Addr where;
	int size = dwfl_module_build_id(image->module, &bytes, &where);

	if (size <= 0) {
		bytes = (const unsigned char *)stamp;
		size = sizeof(stamp);
	}
	image->id.size = MIN(size, BUILD_ID_MAX);
	memcpy(image->id.bytes, bytes, image->id.size);
}

static void image_close(struct image *image)
{
	source_forget(image);
	symtab_free(&image->symtab);
	dwfl_end(image->dwfl);
	close(image->fd);
	free(image->path);
	free(image);
}

/* Takes over @fd. */
static struct image *load(int fd, const struct stat *stat, const char *name)
{
	struct image *image = must(calloc(1, sizeof(*image)));
	char magic[SELFMAG];
	GElf_Ehdr header;

	image->fd = fd;
	image->stat = *stat;
	image->path = must(strdup(name));
	image->dwfl = must(dwfl_begin(&callbacks));
	/* libdwfl would unpack an archive or a compressed file of any size. */
	if (pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG)) {
		int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

		image->module = copy < 0 ? NULL : dwfl_report_offline(image->dwfl, name, name, copy);
		if (!image->module)
			close(copy);
		dwfl_report_end(image->dwfl, NULL, NULL);
	}
	image->elf = image->module ? dwfl_module_getelf(image->module, &image->bias) : NULL;
	if (!gelf_getehdr(image->elf, &header) ||
	    (header.e_machine != EM_X86_64 && header.e_machine != EM_386)) {
		image_close(image);
		return NULL;
	}
	image->is_32bit = header.e_machine == EM_386;
	identify(image);
	image->next = images;
	images = image;
	return image;
}

static struct image *find_open(const struct stat *stat)
{
	for (struct image *image = images; image; image = image->next)
		if (image->stat.st_dev == stat->st_dev && image->stat.st_ino == stat->st_ino &&
		    !memcmp(&image->stat.st_mtim, &stat->st_mtim, sizeof(stat->st_mtim)))
			return image;
	return NULL;
}

/* @name is where the file normally lives; its separate debug file is sought near that. */
struct image *image_open(const char *path, const char *name)
{
	/* Opening a device or a FIFO can have effects, or block, so look first. */
	int handle = open(path, O_PATH | O_CLOEXEC), fd;
	struct image *image = NULL;
	char link[32];
	struct stat stat;

	if (handle < 0)
		return NULL;
	if (!fstat(handle, &stat) && S_ISREG(stat.st_mode)) {
		image = find_open(&stat);
		snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
		fd = image ? -1 : open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd >= 0)
			image = load(fd, &stat, name);
	}
	close(handle);
	return image;
}

/* Every 64-bit process has the same vDSO as this one. */
struct image *image_open_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct stat stat;
	ssize_t size;
	int fd;

	if (vdso || !header)
		return vdso;
	size = (ssize_t)(header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (write(fd, header, size) == size && !fstat(fd, &stat))
		vdso = load(fd, &stat, "[vdso]");
	else
		close(fd);
	return vdso;
}

struct image *image_open_by_id(const struct build_id *id)
{
	char hex[2 * BUILD_ID_MAX + 1], path[sizeof(hex) + 64];
	struct image *image;

	build_id_format(id, hex);
	snprintf(path, sizeof(path), "/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);
	image = image_open(path, path);
	return image && build_id_equal(&image->id, id) ? image : NULL;
}

size_t image_count(void)
{
	size_t count = 0;

	for (const struct image *image = images; image; image = image->next)
		count++;
	return count;
}

void image_forget_sources(void)
{
	for (struct image *image = images; image; image = image->next)
		source_forget(image);
}

void image_close_all(void)
{
	while (images) {
		struct image *image = images;

		images = image->next;
		image_close(image);
	}
	vdso = NULL;
}

static bool is_code_segment(const GElf_Phdr *segment)
{
	return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

bool image_shift(const struct image *image, uint64_t start, uint64_t end, uint64_t offset,
		 uint64_t *shift)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		if (is_code_segment(&segment) && segment.p_offset < offset + (end - start) &&
		    offset < segment.p_offset + segment.p_filesz) {
			*shift = offset - start + segment.p_vaddr - segment.p_offset + image->bias;
			return true;
		}
	}
	return false;
}

size_t image_read(const struct image *image, uint64_t address, void *buffer, size_t size)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		uint64_t into = address - image->bias - segment.p_vaddr;
		ssize_t got;

		if (!is_code_segment(&segment) || into >= segment.p_filesz)
			continue;
		got = pread(image->fd, buffer, MIN(size, segment.p_filesz - into),
			    (off_t)(segment.p_offset + into));
		return MAX(got, 0);
	}
	return 0;
}
