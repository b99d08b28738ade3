// SPDX-License-Identifier: GPL-2.0
/* Remembers mappings by their files, and names those as the reader sees them. */
#include <linux/mm.h>
#include <linux/path.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "maps.h"
#include "record.h"

struct mapping {
	struct list_head node;
	u64 start, end, offset, inode;
	dev_t device;
	u32 flags;
	struct path path;	/* no dentry if it is not of a file */
	char name[16];
};

/* The current thread's. When it has run out, the page that the pointer is in cannot be read. */
void lbr_user_stack_copy(struct lbr_user_stack *stack, gfp_t gfp)
{
	unsigned long at = ALIGN_DOWN(current_pt_regs()->sp, sizeof(u64));

	*stack = (struct lbr_user_stack){
		.start = at, .data = kmalloc(LBR_MAX_STACK, gfp),
		.word_size = user_64bit_mode(current_pt_regs()) ? sizeof(u64) : sizeof(u32),
	};
	for (int page = 0; stack->data && page < 2 && stack->size < LBR_MAX_STACK; page++) {
		size_t size = min_t(size_t, PAGE_SIZE - offset_in_page(at),
				    LBR_MAX_STACK - stack->size);

		if (!copy_from_user_nofault(stack->data + stack->size, (void __user *)at, size))
			stack->size += size;
		else if (!page)
			stack->start = at + size;
		at += size;
	}
}

/* Writes its section, unless it is empty, and returns where the next one goes. */
void *lbr_user_stack_put(void *at, const struct lbr_user_stack *stack)
{
	struct lbr_stack *section = at;

	if (!stack->size)
		return at;
	section->start = stack->start;
	memcpy(section->data, stack->data, stack->size);
	return lbr_put_section(at, LBR_SECTION_STACK, sizeof(*section) + stack->size);
}

static void describe(struct mapping *map, struct vm_area_struct *vma)
{
	struct vm_area_struct *main;

	map->start = vma->vm_start;
	map->end = vma->vm_end;
	map->flags = (vma->vm_flags & VM_READ ? LBR_MAP_READ : 0) |
		     (vma->vm_flags & VM_WRITE ? LBR_MAP_WRITE : 0) |
		     (vma->vm_flags & VM_EXEC ? LBR_MAP_EXEC : 0) |
		     (vma->vm_flags & VM_GROWSDOWN ? LBR_MAP_STACK : 0);
	if (!vma->vm_file) {
		if (vma->vm_ops && vma->vm_ops->name)
			strscpy(map->name, vma->vm_ops->name(vma) ?: "", sizeof(map->name));
		return;
	}
	main = vma_lookup(vma->vm_mm, vma->vm_mm->start_code);
	if (main && main->vm_file == vma->vm_file)
		map->flags |= LBR_MAP_MAIN;
	map->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	map->inode = file_user_inode(vma->vm_file)->i_ino;
	map->device = file_user_inode(vma->vm_file)->i_sb->s_dev;
	map->path = *file_user_path(vma->vm_file);
	path_get(&map->path);
}

void lbr_maps_add(struct lbr_maps *maps, struct mm_struct *mm, unsigned long address,
		  bool only_code)
{
	struct vm_area_struct *vma = vma_lookup(mm, address);
	struct mapping *map;

	if (!vma || (only_code && !(vma->vm_flags & VM_EXEC)) || maps->nr == LBR_MAX_MAPS ||
	    maps->incomplete)
		return;
	list_for_each_entry(map, &maps->list, node)
		if (map->start == vma->vm_start)
			return;
	map = kzalloc(sizeof(*map), maps->gfp);
	if (!map) {
		maps->incomplete = true;
		return;
	}
	describe(map, vma);
	list_add_tail(&map->node, &maps->list);
	maps->nr++;
}

/* The code that any word of @stack points to. */
void lbr_maps_add_callers(struct lbr_maps *maps, struct mm_struct *mm,
			  const struct lbr_user_stack *stack)
{
	struct vm_area_struct *last = NULL;

	for (u32 at = 0; at < stack->size; at += stack->word_size) {
		u64 word = stack->word_size == sizeof(u32) ? *(u32 *)(stack->data + at) :
							     *(u64 *)(stack->data + at);

		/* Most are small numbers, text, or point near the one before. */
		if (word < PAGE_SIZE || word >= TASK_SIZE_MAX ||
		    (last && word >= last->vm_start && word < last->vm_end))
			continue;
		last = vma_lookup(mm, word);
		if (last && last->vm_flags & VM_EXEC)
			lbr_maps_add(maps, mm, word, true);
	}
}

static void *put_mapping(void *at, const struct mapping *mapping, char *scratch, size_t *room)
{
	const char *path = mapping->name;
	struct lbr_map *map = at;
	size_t length;

	if (mapping->path.dentry)
		path = d_path(&mapping->path, scratch, PATH_MAX);
	length = IS_ERR(path) ? 0 : strlen(path);
	if (length > *room)
		length = 0;
	*room -= length;

	map->start = mapping->start;
	map->end = mapping->end;
	map->offset = mapping->offset;
	map->inode = mapping->inode;
	map->major = MAJOR(mapping->device);
	map->minor = MINOR(mapping->device);
	map->flags = mapping->flags;
	if (length)
		memcpy(map->path, path, length);
	return lbr_put_section(at, LBR_SECTION_MAP, sizeof(*map) + length + 1);
}

/* Writes sections into zeroes, with @room bytes for all the paths. @scratch is PATH_MAX long. */
void *lbr_maps_put(void *at, const struct lbr_maps *maps, char *scratch, size_t room)
{
	const struct mapping *map;

	list_for_each_entry(map, &maps->list, node)
		at = put_mapping(at, map, scratch, &room);
	return at;
}

void lbr_maps_free(struct lbr_maps *maps)
{
	struct mapping *map, *next;

	list_for_each_entry_safe(map, next, &maps->list, node) {
		path_put(&map->path);
		kfree(map);
	}
}
