// SPDX-License-Identifier: MIT
/* hwtell lbr: its subcommands. */
#include "cli.h"
#include "job.h"

int cmd_lbr(int argc, char **argv)
{
	static const struct command commands[] = {
		{ "run", "Run a program, and explain its crashes", lbr_run },
		{ "watch", "Explain the crashes of a process, or of the whole machine", lbr_watch },
		{ "snap", "Show where each thread of a process has been", lbr_snap },
		{ "func", "Show the kernel's path to a function, or to its result", lbr_func },
		{ "syscall", "Show why a system call fails", lbr_syscall },
		{ "oops", "Have a kernel oops or panic log its branches", lbr_oops },
		{ "show", "Print a capture that -o saved", lbr_show },
		{ "info", "Describe this machine's branch recording hardware", lbr_info },
		{}
	};

	return command_dispatch(commands, "How did I get here? Ask the CPU for its last branches.",
				argc, argv);
}
