/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A QEMU plugin that gives an x86-64 guest Last Branch Record hardware, fed by the branches that
 * the guest really takes, and just enough of a PMU for perf to sample it. See docs/model.md.
 *
 * A struct cpu belongs to its vCPU's thread. The one exception is a machine reset, during which
 * the other vCPUs are halted.
 */
#ifndef LAB_MODEL_H
#define LAB_MODEL_H

#include <string.h>
#include <qemu-plugin.h>

#pragma GCC visibility push(hidden)

typedef uint32_t u32;
typedef uint64_t u64;

#define BIT(n)			(1ULL << (n))
#define IN_RANGE(x, base, n)	((u64)(x) - (base) < (n))

#define PAGE_OFFSET_MASK	0xfffULL
#define MAX_DEPTH		32
#define PREDICTOR_SLOTS		1024
#define INTEL_COUNTERS		4
#define AMD_COUNTERS		6
#define FIXED_COUNTERS		3
#define FIRST_FIXED		AMD_COUNTERS
#define ALL_COUNTERS		(FIRST_FIXED + FIXED_COUNTERS)
#define COUNTER_MASK		(BIT(48) - 1)

#define DEBUGCTL_LBR		BIT(0)
#define DEBUGCTL_FREEZE_ON_PMI	BIT(11)
#define STATUS_LBR_FROZEN	BIT(58)
#define ARCH_CTL_ENABLE		BIT(0)
#define AMD_CFG_ENABLE		BIT(6)

enum family { LEGACY, ARCH, AMD };

/* Record layouts, numbered as in IA32_PERF_CAPABILITIES[5:0]. */
enum format {
	FORMAT_FLAGS = 3,	/* Nehalem to Ivy Bridge: mispredict in FROM[63] */
	FORMAT_FLAGS_TSX = 4,	/* Haswell, Broadwell: and TSX flags in FROM[62:61] */
	FORMAT_INFO = 5,	/* Skylake on: flags and cycles in a third register */
	FORMAT_TIME = 6,	/* Goldmont: mispredict in FROM[63], cycles in TO[63:48] */
	FORMAT_INFO_NO_TSX = 7,	/* Goldmont Plus, Tremont */
	FORMAT_ARCH = 0x3f,
};

enum fault {
	FAULT_NONE,
	FAULT_ABSENT,
	FAULT_ZERO,
	FAULT_DEAD,
	FAULT_SWAP,
	FAULT_SKEW,
	FAULT_DROP,
	FAULT_NO_FREEZE,
	FAULT_NO_FILTER,
};

struct options {
	enum family family;
	enum format format;
	unsigned int depth;
	unsigned int perfmon;	/* Intel's architectural PMU version */
	bool brs;
	bool no_freeze_bit;	/* AMD: a PMI cannot freeze the ring */
	/* The guest may change the rest while it runs. */
	enum fault fault;
	int fault_cpu;		/* -1: all */
	bool deep_idle;
	bool debug_stops;
	bool wrong_path;
	int kvm_release;	/* at which start of the ring a KVM host has taken it back; 0: never */
};

enum mode { USER, KERNEL, MODES };

/* In the order of LBR_SELECT's bits, where a kind's bit is its value plus one. */
enum kind { NOT_A_BRANCH, JCC, CALL, IND_CALL, RET, IND_JMP, JMP, FAR };

enum reg { RAX, RBX, RCX, RDX, RIP, REGS };

/*
 * A translated block. It fits in a callback's argument, so nothing is allocated for it. QEMU runs
 * one translation at every address that maps its page, so only the offset in the page is known.
 */
union block {
	struct {
		u32 page_offset:12;
		u32 last:12;		/* offset of the last instruction in the block */
		u32 last_size:4;
		u32 kind:3;		/* of the last instruction */
		u32 mode:1;
		int32_t displacement;	/* if it is a direct branch */
	};
	void *argument;
};

struct branch {
	u64 from, to;
	enum kind kind;
	enum mode from_mode, to_mode;
	bool mispredicted;
};

struct record {
	u64 from, to, info;
};

struct cpu {
	/* Translated code reads and writes these itself. */
	u64 clock[MODES];	/* see cpu_set_alarm() */
	u64 block_ended;	/* the last instruction of a block has begun */
	u64 recording;
	u64 patched;		/* registers that wait for cpu_apply_patches() */

	/* Control flow */
	bool watched[MODES];	/* branches within this mode can reach the ring */
	bool in_block;		/* @block and @block_address are those of the running code */
	union block block;
	u64 block_address;
	u64 idt;

	/* The ring */
	u64 debugctl, select, control, depth, tos;
	u64 last_record_time;
	unsigned int offered, starts;
	struct record ring[MAX_DEPTH];

	/* The PMU */
	u64 global_control, global_status, fixed_control;
	u64 event_select[AMD_COUNTERS], counter[ALL_COUNTERS];
	u64 counted[MODES];	/* instructions that the counters already include */
	u64 overflow_at[MODES];
	bool pmi_pending;

	unsigned int index;
	u64 clock_base[MODES];
	u64 msr_reads, msr_writes;
	struct { u64 keep, set; } patch[RIP];
	struct qemu_plugin_register *handle[REGS];
	GByteArray *buffer;
	u64 last_target[PREDICTOR_SLOTS];
};

/* options.c */
extern struct options options;
bool options_parse(const char *text, bool running);

static inline bool has_fault(const struct cpu *cpu, enum fault fault)
{
	return options.fault == fault &&
	       (options.fault_cpu < 0 || options.fault_cpu == (int)cpu->index);
}

/* cpu.c */
#define CLOCK_ALARM	BIT(63)
#define CPU_FIELD(f)	qemu_plugin_scoreboard_u64_in_struct(cpus, struct cpu, f)

extern struct qemu_plugin_scoreboard *cpus;
void cpu_init(unsigned int index, void *unused);
void cpu_reset_all(unsigned int index, void *unused);
u64 cpu_read(struct cpu *cpu, enum reg reg);
void cpu_write(struct cpu *cpu, enum reg reg, u64 value);
u64 cpu_instruction_address(struct cpu *cpu, u64 page_offset);
void cpu_patch(struct cpu *cpu, enum reg reg, u64 keep, u64 set);
void cpu_apply_patches(unsigned int index, void *unused);
void cpu_send_nmi(struct cpu *cpu);
void cpu_set_alarm(struct cpu *cpu);

static inline struct cpu *cpu_of(unsigned int index)
{
	return qemu_plugin_scoreboard_find(cpus, index);
}

static inline u64 cpu_retired_in(const struct cpu *cpu, enum mode mode)
{
	return cpu->clock_base[mode] + cpu->clock[mode];
}

static inline u64 cpu_retired(const struct cpu *cpu)
{
	return cpu_retired_in(cpu, USER) + cpu_retired_in(cpu, KERNEL);
}

/* The guest's kernel lives in the upper half of the address space. */
static inline enum mode mode_of(u64 address)
{
	return address >> 63 ? KERNEL : USER;
}

static inline u64 sign_extend(u64 value, unsigned int bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* translate.c */
void translate_block(struct qemu_plugin_tb *tb, void *unused);

/* flow.c */
void flow_enter_block(unsigned int index, void *block);
void flow_far_branch(unsigned int index, void *block);
void flow_trap(unsigned int index, enum qemu_plugin_discon_type type, u64 from, u64 to,
	       void *unused);
void flow_load_idt(unsigned int index, qemu_plugin_meminfo_t access, u64 address, void *unused);

/* ring.c */
struct record *ring_entry(struct cpu *cpu, unsigned int age);
void ring_update(struct cpu *cpu);
void ring_offer(struct cpu *cpu, const struct branch *branch);
void ring_clear(struct cpu *cpu);
void ring_on_start(struct cpu *cpu);
void ring_on_pmi(struct cpu *cpu);
void ring_on_debug_exception(struct cpu *cpu);
void ring_on_hlt(unsigned int index, void *unused);
void ring_on_mwait(unsigned int index, void *unused);

/* pmu.c */
void pmu_sync(struct cpu *cpu);
void pmu_service(struct cpu *cpu);
void pmu_rdpmc(unsigned int index, void *page_offset);

/* msr.c */
void msr_read(unsigned int index, void *unused);
void msr_write(unsigned int index, void *unused);

/* cpuid.c */
void cpuid_execute(unsigned int index, void *unused);

#pragma GCC visibility pop

#endif
