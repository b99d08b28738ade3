hwtell-pmu(1)

# NAME

hwtell-pmu - show and lend arm64 performance counters

# SYNOPSIS

*hwtell pmu info* [*--json*]

*hwtell pmu run --raw* [*--thread* [*--all-cores*]] [*--kernel*] [*--*] _program_ [_argument_...]

# DESCRIPTION

Both commands load armpmu_mod if need be, and *info* then unloads it. They need root, or membership of the
*hwtell* group.

*info* shows each core type with its CPUs, counters and event names, how many
counters are free and borrowed, and the measured cost of one read.

*run* becomes _program_, after giving it the right to execute *mrs pmccntr_el0*.
Its threads and children have the right too, until they execute a setuid, setgid
or file-capability program. The counter is each CPU's own and runs free, so pin
the program to one CPU to compare two readings, or give *--thread*.

The program may also read and write PMCR_EL0, PMCNTENSET_EL0, PMCNTENCLR_EL0,
PMOVSCLR_EL0 and PMCCFILTR_EL0, and write PMCCNTR_EL0. Each thread has copies of
its own, and one that stops, resets or sets the counter has its own count from
then on. Any other register of the PMU is named on standard error, and gets SIGILL.

# OPTIONS

*-j*, *--json*
	Print one object, with _core_types_ (each has _name_, _cpus_, _cores_mask_,
	_version_, _counters_, _counter_bits_ and _events_), _counters_free_,
	_counters_borrowed_, _cycle_counter_borrowed_, _threads_ and _read_cost_. The
	last has _cycles_ and, given CAP_PERFMON, _instructions_; or else _error_.

*-r*, *--raw*
	Open the cycle counter to the program. Required.

*-t*, *--thread*
	Give each thread its own count, which is right across preemption and migration.
	On big.LITTLE, the program is kept on the fastest core type that it may use.

*-a*, *--all-cores*
	Leave the program's affinity alone, and add up the core types.

*-k*, *--kernel*
	Count cycles in the kernel as well as in user mode. Needs CAP_PERFMON, and
	without *--thread* takes an event counter.

# EXIT STATUS

1 if the module or the counter cannot be had, and 2 for misuse. Otherwise *run*
has the status of the program: 127 if it is not found, and 126 if it cannot run.

# SEE ALSO

*hwtell*(1), *hwtell_pmu_open*(3), *armpmu*(4), *perf-stat*(1)
