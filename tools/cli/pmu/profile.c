// SPDX-License-Identifier: MIT
/* hwtell pmu profile: runs a program with our hooks preloaded, and reports what they counted. */

#include <argp.h>
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "lib/pmu_internal.h"
#include "pmu_cli.h"
#include "report/util.h"
#include "stacks.h"

#define HOOKS_FILE	"../lib/hwtell/libhwtell-profile.so"	/* from the command's directory */
#define SPACES		" \t\r\n"
#define EXIT_NOT_RUN	126					/* or 127 */

struct job {
	const char *events, *output;
	unsigned int flags;
	void (*print)(FILE *out, const struct summary *summary);
	char **program;
};

static volatile pid_t child;

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct job *job = state->input;

	switch (key) {
	case 'e':
		job->events = job->events ? format_text("%s,%s", job->events, arg) : arg;
		return 0;
	case 'o':
		job->output = arg;
		return 0;
	case 'a':
		job->flags = HWTELL_PMU_ALL_CORES;
		return 0;
	case 'j':
	case 'f':
		if (job->print != profile_print_table)
			argp_error(state, "give --json or --folded, once");
		job->print = key == 'j' ? profile_print_json : profile_print_folded;
		return 0;
	case ARGP_KEY_ARG:
		job->program = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		if (!job->program)
			argp_error(state, "name a program to run");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* The handle stays open, so that no thread of the program can find the counters taken. */
static void reserve_counters(struct job *job)
{
	struct hwtell_pmu *pmu;
	int fd = hwtell_pmu_open_device(), error = fd < 0 ? fd : 0;

	if (!error && !job->flags)
		error = hwtell_pmu_keep_core_type(fd);
	close(fd);
	if (!error && !job->events) {
		job->events = "cycles,instructions";
		if (!hwtell_pmu_open(&pmu, job->events, job->flags))
			return;
		job->events = "cycles";
	}
	error = error ?: hwtell_pmu_open(&pmu, job->events, job->flags);
	if (error)
		errx(error == -EINVAL ? EXIT_MISUSE : EXIT_FAILURE, "%s", hwtell_pmu_strerror(error));
}

/* The list is known to be good. */
static void name_events(struct summary *summary, struct profile *profile, const char *events)
{
	char *end = profile->events;

	for (char *rest = must(strdup(events)), *name; (name = strsep(&rest, ","));) {
		name += strspn(name, SPACES "\v\f");
		name[strcspn(name, SPACES "\v\f")] = '\0';
		end += sprintf(end, "%s%s", summary->nr_events ? "," : "", name);
		summary->events[summary->nr_events++] = name;
	}
	profile->nr_events = summary->nr_events;
}

/* Pages are taken only as they are used. The program opens it through /proc, and inherits nothing. */
static struct profile *share_memory(void)
{
	int fd = memfd_create("hwtell-profile", MFD_CLOEXEC);
	void *memory = MAP_FAILED;
	char *path;

	if (fd >= 0 && !ftruncate(fd, sizeof(struct profile)))
		memory = mmap(NULL, sizeof(struct profile), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map %zu MB of address space for the profile",
		    sizeof(struct profile) >> 20);
	path = format_text("/proc/%d/fd/%d", getpid(), fd);
	setenv(PROFILE_VARIABLE, path, 1);
	free(path);
	return memory;
}

static void preload_hooks(void)
{
	char *command = realpath("/proc/self/exe", NULL), *hooks, *list;
	const char *others = getenv("LD_PRELOAD");

	if (!command)
		err(EXIT_FAILURE, "the profiler needs /proc: cannot read /proc/self/exe");
	*strrchr(command, '/') = '\0';
	hooks = format_text("%s/" HOOKS_FILE, command);
	if (access(hooks, R_OK))
		err(EXIT_FAILURE, "install hwtell again: cannot read %s", text_escape(hooks));
	if (strpbrk(hooks, " :"))
		errx(EXIT_FAILURE, "LD_PRELOAD cannot name %s: install hwtell under a path with no space or colon",
		     text_escape(hooks));
	list = format_text("%s%s%s", others ?: "", others ? ":" : "", hooks);
	setenv("LD_PRELOAD", list, 1);
	free(list);
	free(hooks);
	free(command);
}

/* The terminal's signals have reached the program by themselves. */
static void pass_on(int signal, siginfo_t *info, void *context)
{
	if (info->si_code != SI_KERNEL && child)
		kill(child, signal);
}

/* Whatever ends the program, the command stays to report. Returns the wait status. */
static int run(char **program)
{
	static const int passed[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action = { .sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART };
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	sigset_t all, before;
	int status;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	child = fork();
	if (child < 0)
		err(EXIT_FAILURE, "cannot start a process");
	for (size_t i = 0; child && i < ARRAY_SIZE(passed); i++)
		sigaction(passed[i], &action, NULL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (!child) {
		signal(SIGCHLD, on_child);
		command_execute(program);
	}
	if (waitpid(child, &status, 0) < 0)
		err(EXIT_FAILURE, "cannot wait for the program");
	child = 0;
	for (size_t i = 0; i < ARRAY_SIZE(passed); i++)
		signal(passed[i], SIG_DFL);
	return status;
}

/* Says what the profile lacks, and returns whether that is nothing. */
static bool is_complete(struct profile *profile, const struct summary *summary, int status)
{
	profile->failure[sizeof(profile->failure) - 1] = '\0';
	if (!profile->nr_processes)
		warnx("nothing was counted: a static, set-ID or 32-bit program does not load the profiler");
	else if (!summary->calls && !profile->failed_threads)
		warnx("no call was seen: build the program with -finstrument-functions, or mark regions with hwtell_pmu_region_begin()");
	if (profile->failed_threads)
		warnx("%u threads were not counted: %s", profile->failed_threads,
		      text_escape(profile->failure));
	if (profile->lost_calls)
		warnx("%llu calls are counted as their callers' own, past the limit of %u stacks: instrument fewer functions",
		      profile->lost_calls, PROFILE_MAX_NODES);
	if (profile->strayed)
		warnx("a thread moved itself to another core type, where it was not counted: give --all-cores");
	if (profile->stray_ends)
		warnx("%llu regions ended that their thread had not begun", profile->stray_ends);
	if (WIFSIGNALED(status))
		warnx("the program was killed, so each thread's counts end at its last call or return");
	return profile->nr_processes && !profile->failed_threads && !profile->lost_calls &&
	       !profile->strayed && !WIFSIGNALED(status);
}

int pmu_profile(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "events", 'e', "LIST", 0, "what to count (default: cycles, and instructions if allowed)" },
		{ "json", 'j', NULL, 0, "print one JSON object" },
		{ "folded", 'f', NULL, 0, "print folded stacks of the first event, for a flame graph" },
		{ "output", 'o', "FILE", 0, "report there, not on standard error" },
		{ "all-cores", 'a', NULL, 0, "do not keep the program on one core type" },
		{}
	};
	static const struct argp argp = {
		options, parse_option, "[--] PROGRAM [ARGUMENT...]",
		"Count each function's calls and events, over all threads.\vBuild the program with -finstrument-functions, or mark regions in it with hwtell_pmu_region_begin()."
	};
	static struct summary summary;
	struct job job = { .print = profile_print_table };
	struct profile *profile;
	FILE *out;
	int status;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &job);
	if (pmu_require())
		return EXIT_FAILURE;
	reserve_counters(&job);
	preload_hooks();
	profile = share_memory();
	profile->flags = job.flags;
	name_events(&summary, profile, job.events);
	out = job.output ? fopen(job.output, "we") : stderr;
	if (!out)
		err(EXIT_FAILURE, "cannot write %s", text_escape(job.output));

	status = run(job.program);
	if (!profile->nr_processes && WIFEXITED(status) && WEXITSTATUS(status) / 2 == EXIT_NOT_RUN / 2)
		exit(WEXITSTATUS(status));
	stacks_add_up(&summary, profile);
	summary.complete = is_complete(profile, &summary, status);
	setvbuf(out, NULL, _IOFBF, 0);
	job.print(out, &summary);
	if (fflush(out) || ferror(out) || (job.output && fclose(out)))
		err(EXIT_FAILURE, "cannot write the profile");

	if (WIFSIGNALED(status)) {
		/* The same death, with no core of our own. */
		prctl(PR_SET_DUMPABLE, 0);
		signal(WTERMSIG(status), SIG_DFL);
		raise(WTERMSIG(status));
	}
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
