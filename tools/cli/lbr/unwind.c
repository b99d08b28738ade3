// SPDX-License-Identifier: MIT
/* The callers of a crash, from its piece of stack. abort() alone takes more branches than fit. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "event.h"

struct walk {
	const struct event *event;
	const struct lbr_record *record;
	Dwarf_Word registers[LBR_NR_REGS];
	struct backtrace *backtrace;
};

bool stack_read(const struct lbr_record *record, uint64_t address, uint64_t *word)
{
	const struct lbr_stack *stack = hwtell_lbr_section(record, LBR_SECTION_STACK, NULL);
	size_t size = stack ? stack->section.size - sizeof(*stack) : 0;

	if (size < sizeof(*word) || address - stack->start > size - sizeof(*word))
		return false;
	memcpy(word, stack->data + (address - stack->start), sizeof(*word));
	return true;
}

static pid_t next_thread(Dwfl *dwfl, void *walk, void **thread)
{
	if (*thread)
		return 0;
	*thread = walk;
	return 1;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *walk)
{
	return stack_read(((struct walk *)walk)->record, address, word);
}

static bool set_registers(Dwfl_Thread *thread, void *walk)
{
	return dwfl_thread_state_registers(thread, 0, LBR_NR_REGS, ((struct walk *)walk)->registers);
}

static int add_frame(Dwfl_Frame *frame, void *argument)
{
	struct walk *walk = argument;
	struct backtrace *backtrace = walk->backtrace;
	const struct mapping *mapping;
	bool interrupted;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, &interrupted))
		return DWARF_CB_ABORT;
	pc -= !interrupted;
	mapping = event_mapping(walk->event, pc);
	if (!mapping || !(mapping->flags & LBR_MAP_EXEC))
		return DWARF_CB_ABORT;
	backtrace->frames[backtrace->count++] = pc;
	/* Without a file's unwind tables, what comes next would be a guess. */
	return mapping->image && backtrace->count < MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* The tables that unwinding needs are in the files themselves. */
static int no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

static void report_images(Dwfl *dwfl, const struct event *event)
{
	for (size_t i = 0; i < event->count; i++) {
		const struct mapping *mapping = &event->mappings[i];
		const struct image *image = mapping->image;
		int fd;

		if (!image || image_is_32bit(image) || mapping->flags & MAPPING_KERNEL)
			continue;
		fd = fcntl(image->fd, F_DUPFD_CLOEXEC, 0);
		if (fd >= 0 && !dwfl_report_elf(dwfl, image->path, image->path, fd,
						image->bias - mapping->shift, true))
			close(fd);
	}
	dwfl_report_end(dwfl, NULL, NULL);
}

static const Dwfl_Callbacks files = { dwfl_build_id_find_elf, no_debug_file };
static const Dwfl_Thread_Callbacks threads = {
	.next_thread = next_thread,
	.memory_read = read_memory,
	.set_initial_registers = set_registers,
};

/* @just_called: the thread is at a bad address, with its return address on top of the stack. */
void unwind(const struct event *event, const struct lbr_record *record, bool just_called,
	    struct backtrace *backtrace)
{
	struct walk walk = { event, record, .backtrace = backtrace };
	uint64_t *registers = walk.registers;
	Dwfl *dwfl;

	backtrace->count = 0;
	memcpy(registers, signal_of(record)->regs, sizeof(walk.registers));
	if (just_called) {
		if (!stack_read(record, registers[LBR_REG_SP], &registers[LBR_REG_IP]))
			return;
		registers[LBR_REG_IP]--;
		registers[LBR_REG_SP] += sizeof(uint64_t);
	}
	dwfl = must(dwfl_begin(&files));
	report_images(dwfl, event);
	if (dwfl_attach_state(dwfl, NULL, 1, &threads, &walk))
		dwfl_getthread_frames(dwfl, 1, add_frame, &walk);
	dwfl_end(dwfl);
}
