// SPDX-License-Identifier: MIT
/*
 * Several checks share one error path. Which of them failed? And, from a
 * signal handler: where had the program been when the signal came?
 *	cc -O2 -g -no-pie lbr_self.c $(pkg-config --cflags --libs hwtell)
 *	./a.out | addr2line -e a.out
 */

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <hwtell/lbr.h>

#define SHOWN 4

static int lbr;
static struct hwtell_lbr_history at_signal;

static void on_signal(int signo)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it is one system call */
	hwtell_lbr_self(lbr, &at_signal);
}

static void print(const struct hwtell_lbr_history *history)
{
	for (int i = 0; i < history->record.nr && i < SHOWN; i++)
		printf("%llx\n", history->branch[i].from);
}

static int check_name(const char *name)
{
	struct hwtell_lbr_history history;

	if (!*name)
		goto invalid;
	if (strlen(name) > 64)
		goto invalid;
	if (strchr(name, '/'))
		goto invalid;
	return 0;

invalid:
	if (hwtell_lbr_self(lbr, &history) == 0)
		print(&history);
	return -1;
}

int main(int argc, char **argv)
{
	lbr = hwtell_lbr_open_self(0);
	if (lbr < 0) {
		fprintf(stderr, "%s\n", hwtell_lbr_strerror(lbr));
		return 1;
	}
	if (check_name(argc > 1 ? argv[1] : "not/a/name"))
		fprintf(stderr, "invalid name: printed where the last branches began\n");

	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	print(&at_signal);
	return 0;
}
