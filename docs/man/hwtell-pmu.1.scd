hwtell-pmu(1)

# NAME

hwtell-pmu - show and lend arm64 performance counters, and profile with them

# SYNOPSIS

*hwtell pmu info* [*--json*]

*hwtell pmu run --raw* [*--thread* [*--all-cores*]] [*--kernel*] [*--*] _program_ [_argument_...]

*hwtell pmu profile* [*-e* _list_] [*--json*|*--folded*] [*-o* _file_] [*--all-cores*] [*--*] _program_ [_argument_...]

# DESCRIPTION

The commands load armpmu_mod if need be, and *info* then unloads it. They need root, or membership of the
*hwtell* group.

*info* shows each core type with its CPUs, counters and event names, how many
counters are free and borrowed, which processes hold them, and the measured cost of one read.

*run* becomes _program_, after giving it the right to execute *mrs pmccntr_el0*.
Its threads and children have the right too, until they execute a setuid, setgid
or file-capability program. The counter is each CPU's own and runs free, so pin
the program to one CPU to compare two readings, or give *--thread*.

The program may also read and write PMCR_EL0, PMCNTENSET_EL0, PMCNTENCLR_EL0,
PMOVSCLR_EL0 and PMCCFILTR_EL0, and write PMCCNTR_EL0. Each thread has copies of
its own, and one that stops, resets or sets the counter has its own count from
then on. Any other register of the PMU is named on standard error, and gets SIGILL.

*profile* runs a dynamically linked _program_, and reports the calls and the own and
total counts of each function that was built with *-finstrument-functions*, and of
each region from *hwtell_pmu_region_begin*(3). Threads and children are added up, and
the profiler's own cost is taken off. The report goes to standard error.

# OPTIONS

*-j*, *--json*
	Print one object. That of *info* has _core_types_ (each has _name_, _cpus_, _cores_mask_,
	_version_, _counters_, _counter_bits_ and _events_), _counters_free_,
	_counters_borrowed_, _cycle_counter_borrowed_, _threads_, _holders_ and _read_cost_. The
	last has _cycles_ and, if allowed, _instructions_; or else _error_. A holder has
	_pid_ (0 outside this PID namespace), _name_, _exited_ (its descendants hold on),
	_kind_ (handle, raw or perf), _event_counters_ and _cycle_counter_.

	That of *profile* has _events_, _total_, _cost_per_call_, _calls_, _stacks_,
	_complete_ (false if a warning said that counts are missing) and _functions_. Each
	of those has _name_, _kind_ (function, region or elsewhere), a function's _file_,
	_calls_, _own_ and _total_. Counts are arrays, in the order of _events_.

*-e*, *--events* _list_
	What *profile* counts, as for *hwtell_pmu_open*(3). The default is cycles, and
	instructions if they are allowed.

*-f*, *--folded*
	Print each stack and its own count of the first event, for a flame graph.

*-o*, *--output* _file_
	Write the profile there.

*-r*, *--raw*
	Open the cycle counter to the program. Required.

*-t*, *--thread*
	Give each thread its own count, which is right across preemption and migration.
	On big.LITTLE, the program is kept on the fastest core type that it may use.

*-a*, *--all-cores*
	With *--thread* or *profile*: leave the program's affinity alone, and add up the
	core types.

*-k*, *--kernel*
	Count cycles in the kernel as well as in user mode. Needs CAP_PERFMON, and
	without *--thread* takes an event counter.

# EXIT STATUS

1 if the module or the counter cannot be had, and 2 for misuse. Otherwise *run* and
*profile* have the status of the program: 127 if it is not found, and 126 if it cannot run.

# SEE ALSO

*hwtell*(1), *hwtell_pmu_open*(3), *armpmu*(4), *perf-stat*(1)
