hwtell(1)

# NAME

hwtell - last branches, direct counters and RoCE congestion control

# SYNOPSIS

*hwtell* *lbr*|*pmu*|*ecn* _command_ [_argument_...]

*hwtell doctor* [*--test*] [*--json*] [*lbr*|*pmu*|*ecn*...]

# DESCRIPTION

Each of *lbr*, *pmu* and *ecn* drives one kernel module, and has its own page.
Run as root, a command loads the module that it needs; otherwise it prints the
line that loads it. A command that only looks leaves the modules as it found them.
Every command takes *--help*, and every command that prints
results takes *--json*.

In a terminal and in JSON, control characters and invalid UTF-8 in names and
paths are written as *\\x*_NN_.

# DOCTOR

For each module, or each one named, *doctor* prints *ok* with what the machine
offers, *fault* with the cause and the remedy, or *n/a* if the module is for
another kind of machine. As root it loads a module to try it, and unloads it
again; rxe_ecn_mod acts on traffic meanwhile only with *--test*. The report names no host and no address, so it can go into a bug report.

*-t*, *--test*
	Also check each module against a known answer on this hardware. It takes a
	few seconds.

*-j*, *--json*
	Print one object with *hwtell*, *kernel*, *arch*, *cpu*, *lockdown* and
	*modules*: a list of objects with *module*, *status*, *offers*, *test*,
	*cause* and *remedy*. A member with nothing to say is left out.
	*other_kernels* lists those that DKMS cannot build for, each with *kernel*,
	*cause* and *remedy*. They do not change the exit status.

# EXIT STATUS

*0*
	Success.

*1*
	Failure. For *doctor*: a module has a fault, or one that was named does not
	apply.

*2*
	Misuse.

The *run* commands exit as their program does.

# SEE ALSO

*hwtell-lbr*(1), *hwtell-pmu*(1), *hwtell-ecn*(1), *libhwtell*(3), *lbr*(4),
*armpmu*(4), *rxe_ecn*(7)
