hwtell-lbr(1)

# NAME

hwtell-lbr - explain a crash, a hang or a kernel error from the CPU's last branches

# SYNOPSIS

*hwtell lbr run* [_options_] [--] _program_ [_argument_...]++
*hwtell lbr watch* [_options_] *-p* _pid_ | *--all*++
*hwtell lbr snap* [_options_] *-p* _pid_++
*hwtell lbr func* [_options_] _name_[+_offset_] *--* _command_... | *-p* _pid_ | *--all*++
*hwtell lbr syscall* [_options_] [_name_] *--* _command_... | *-p* _pid_ | *--all*++
*hwtell lbr oops* [*--json*] [*on*|*off*]++
*hwtell lbr show* [_options_] _file_++
*hwtell lbr info* [*--json*]

# DESCRIPTION

An x86-64 CPU with Last Branch Records keeps its last 16 or 32 taken branches. These commands read
them through *lbr*(4) and print them, oldest first, with symbols, source lines and inlined functions.
They load lbr_mod if need be; *info*, and *oops* with no argument, then unload it.

*run*, *snap* and *watch -p* need access to /dev/lbr, which the group *hwtell* has, and the right to
trace the process. *func*, *syscall*, *watch --all* and the filter *k* need CAP_PERFMON. *oops* needs
root. *show* needs nothing.

# COMMANDS

*run*
	Runs a program and follows all its threads and children. For each that dies of a core-dumping
	signal, prints a *Cause:* line, the branches and the stack on standard error. The program keeps
	its streams, exit status and core dump. SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 and
	SIGALRM are passed on to it.

*watch*
	Prints the same reports on standard output, for a process and its future children or for the
	whole machine, until the process ends or the command is interrupted.
	hwtell-lbr-watch.service runs *watch --all* into the journal.

*snap*
	Records a process for a moment, then prints where each thread is and how it got there. The
	process is not stopped. A thread that is not on a CPU has its stack printed too. One that
	sleeps throughout has no branches, unless *run* or *watch -p* was following it before.

*func*
	Prints the branches by which the kernel reaches a function, or an instruction in it. _name_ may
	be _module_:_function_. With *--ret*, reports on its returns as *syscall* does.

*syscall*
	Records the whole path of a system call. When it fails, prints the call, the code that made it,
	a *Decided:* line with the test that chose the error, and the calls and branches that led there.
	Where the evidence ends sooner, a *Traced:* line says how far it led. Both need root. With no
	_name_, explains whichever calls fail, and counts the repeats of one reason.

	While paths are recorded, every task pays for a hook at each kernel function.

*oops*
	Turns on or off the printing of branches in the kernel log at a kernel page fault, #GP, BUG or
	panic. With no argument, says which it is.

*show*
	Prints a capture. _file_ may be *-*. A program whose build ID has changed is refused. A file
	that is cut short or damaged is printed up to there.

*info*
	Describes the hardware.

# OPTIONS

*-j*, *--filter* _list_
	The branches to record, by perf's names: *any*, *any_call*, *any_ret*, *call*, *ind_call*,
	*ind_jmp*, *cond*; in user code (*u*) or the kernel (*k*). The default is *any,u*, or *any,k*
	for *func* and *syscall*. With a ring of 16 entries, *--ring* uses
	*cond,any_ret,k*.

*--depth* _n_
	Keep at most _n_ branches, from 1 to 32.

*--no-cycles*
	Leave out cycle counts and flags, which saves a third of the register reads.

*-o*, *--output* _file_
	Also save a capture. A new file has mode 0600.

*--json*
	Print each report as one line of JSON.

*--brstack*
	Print each history as *perf script -F ip,brstack* does.

*-p*, *--pid* _pid_; *-a*, *--all*
	Follow this process, or every one.

*-n*, *--count* _n_
	*watch*, *func*, *syscall*: stop recording after _n_ reports. A command runs on to its end.

*-w*, *--wait* _ms_
	*snap*: how long to record first. The default is 200.

*--ret* _value_
	*func*: report when the function returns this. It is a number, an error such as *-EINVAL*,
	*NULL*, a range _low_.._high_, *error* for -4095..-1, or *any*. A value that fits an int is
	compared with the low 32 bits of the result, unless *--long* is given.

*--kprobe*
	*func*: use a kprobe at the start of the function, in place of ftrace.

*-e*, *--errno* _error_
	*syscall*: report only this error, by name or number.

*--path*, *--asm*
	*syscall*, *func --ret*, *show*: print all of a path as a call tree; with *--asm*, each
	instruction too. *--path* also goes with *--json*.

*--ring*, *--whole*
	*syscall*, *func --ret*: record only the last branches before the return, or the whole path. The
	ring is the default with *--all* and a _name_, and *-j*, *--depth* and *--brstack* imply it.

*--buffer* _n_
	*func*, *syscall*: room for records that wait, up to 16384: _n_ times 64 KiB for paths, or _n_
	rings on each CPU. The default is 256.
	Records that do not fit are counted and reported.

*--symfs* _directory_
	*show*: look for programs under this root first.

# EXIT STATUS

With a program to run: the program's own, 125 if it could not be followed, 126 if it could not be
executed, and 127 if it was not found. Otherwise 0 for success and 1 for failure. Misuse gives 2.
A trigger that was switched off or patched out while it ran is a failure.

Told to stop while nothing reads its output, a command waits two seconds, and then ends without
printing the rest. The capture gets them all.

# ENVIRONMENT

*NO_COLOR*
	Keeps the *Cause:* and *Decided:* lines plain on a terminal.

*DEBUGINFOD_URLS*
	Lets libdw fetch debug information that is not installed.

# EXAMPLES

```
hwtell lbr run -- ./server conf.ini
hwtell lbr run -j any_call,any_ret -o crash.lbr -- make check
hwtell lbr snap -p "$(pidof server)"
sudo hwtell lbr syscall --errno EINVAL -- mount /dev/sdb1 /mnt
sudo hwtell lbr syscall connect --path -n 1 -p "$(pidof client)"
sudo hwtell lbr func tcp_send_active_reset --all -n 5
```

# SEE ALSO

*hwtell*(1), *hwtell_lbr*(3), *lbr*(4), *perf-record*(1)
