// SPDX-License-Identifier: MIT
/*
 * A thread's callers, from a record's registers and piece of stack. abort() alone takes more
 * branches than fit, and a sleeping thread takes none.
 *
 * Each step is taken by libdwfl within one image, at that image's own addresses. The unwind tables
 * are then read once, wherever processes have the file mapped.
 */
#include <string.h>

#include "report/escape.h"
#include "report/event.h"

/* DWARF's numbers on i386. */
enum { I386_AX, I386_CX, I386_DX, I386_BX, I386_SP, I386_BP, I386_SI, I386_DI, I386_IP };

struct frame {
	uint64_t pc;		/* within the instruction: for a caller, the call */
	Dwarf_Word registers[LBR_REG_IP];
	uint32_t known;		/* a bit for each */
};

/* There is one, since libdwfl keeps its address with each image. */
static struct walk {
	const struct lbr_record *record;
	bool is_32bit;
	int nr_registers, sp;
	struct frame frame;
	uint64_t shift;
	int visited;
} walk;

bool stack_read(const struct lbr_record *record, uint64_t address, size_t size, uint64_t *word)
{
	const struct lbr_stack *stack = hwtell_lbr_section(record, LBR_SECTION_STACK, NULL);

	if (!stack || stack_size(stack) < size || address - stack->start > stack_size(stack) - size)
		return false;
	*word = 0;
	memcpy(word, stack->data + (address - stack->start), size);
	return true;
}

static size_t word_size(void)
{
	return walk.is_32bit ? sizeof(uint32_t) : sizeof(uint64_t);
}

static bool pop(uint64_t *word)
{
	walk.frame.registers[walk.sp] += word_size();
	return stack_read(walk.record, walk.frame.registers[walk.sp] - word_size(), word_size(), word);
}

static bool pop_caller(void)
{
	if (!pop(&walk.frame.pc))
		return false;
	walk.frame.pc--;
	return true;
}

/* A 32-bit vDSO is not at hand. Its system call stub has pushed ECX, EDX and EBP. */
static bool leave_vsyscall(void)
{
	Dwarf_Word *registers = walk.frame.registers, cx, dx;

	return pop(&registers[I386_BP]) && pop(&dx) && pop(&cx) && dx == registers[I386_DX] &&
	       cx == registers[I386_CX] && pop_caller();
}

static pid_t next_thread(Dwfl *dwfl, void *unused, void **thread)
{
	if (*thread)
		return 0;
	*thread = &walk;
	return 1;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *unused)
{
	return stack_read(walk.record, address, word_size(), word);
}

/* The instruction pointer's number follows the others'. */
static bool set_registers(Dwfl_Thread *thread, void *unused)
{
	Dwarf_Word pc = walk.frame.pc + walk.shift;

	for (int i = 0; i < walk.nr_registers; i++)
		if (walk.frame.known & 1U << i)
			dwfl_thread_state_registers(thread, i, 1, &walk.frame.registers[i]);
	return dwfl_thread_state_registers(thread, walk.nr_registers, 1, &pc);
}

static int take_caller(Dwfl_Frame *frame, void *unused)
{
	bool interrupted = false;

	if (!walk.visited++)
		return DWARF_CB_OK;
	dwfl_frame_pc(frame, &walk.frame.pc, &interrupted);
	walk.frame.pc -= !interrupted;
	walk.frame.known = 0;
	for (int i = 0; i < walk.nr_registers; i++)
		if (!dwfl_frame_reg(frame, i, &walk.frame.registers[i]))
			walk.frame.known |= 1U << i;
	return DWARF_CB_ABORT;
}

static bool step(const struct mapping *mapping)
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = next_thread,
		.memory_read = read_memory,
		.set_initial_registers = set_registers,
	};
	const struct image *image = mapping->image;

	if (walk.is_32bit && !strcmp(mapping->path, "[vdso]"))
		return leave_vsyscall();
	/* Without a file's unwind tables, what comes next would be a guess. */
	if (!image || image->is_32bit != walk.is_32bit || mapping_is_kernel(mapping))
		return false;
	if (dwfl_pid(image->dwfl) < 0 &&
	    !dwfl_attach_state(image->dwfl, image->elf, 1, &callbacks, NULL))
		return false;
	walk.shift = mapping->shift;
	walk.visited = 0;
	dwfl_getthread_frames(image->dwfl, 1, take_caller, NULL);
	return walk.visited > 1;
}

static void begin(const struct event *event, const struct lbr_record *record, const __u64 *registers)
{
	static const enum lbr_reg on_i386[] = { LBR_REG_AX, LBR_REG_CX, LBR_REG_DX, LBR_REG_BX,
						LBR_REG_SP, LBR_REG_BP, LBR_REG_SI, LBR_REG_DI };

	walk = (struct walk){ record, .frame = { registers[LBR_REG_IP], .known = UINT32_MAX } };
	for (size_t i = 0; i < event->count; i++)
		walk.is_32bit |= event->mappings[i]->image && event->mappings[i]->image->is_32bit;
	walk.nr_registers = walk.is_32bit ? I386_IP : LBR_REG_IP;
	walk.sp = walk.is_32bit ? I386_SP : LBR_REG_SP;
	for (int i = 0; i < walk.nr_registers; i++)
		walk.frame.registers[i] = registers[walk.is_32bit ? (int)on_i386[i] : i];
}

/* @just_called: the thread is at a bad address, with its return address on top of the stack. */
void unwind(const struct event *event, const struct lbr_record *record, bool just_called,
	    struct backtrace *backtrace)
{
	const __u64 *registers = registers_of(record);
	const struct mapping *mapping;

	backtrace->count = 0;
	if (!registers)
		return;
	begin(event, record, registers);
	if (just_called && !pop_caller())
		return;
	do {
		mapping = event_mapping(event, walk.frame.pc);
		if (!mapping_is_code(mapping))
			return;
		backtrace->frames[backtrace->count++] = walk.frame.pc;
	} while (backtrace->count < MAX_FRAMES && step(mapping));
}
