// SPDX-License-Identifier: MIT
/*
 * What "hwtell pmu profile" preloads into a program: the hooks of -finstrument-functions and of
 * regions, and stand-ins for the calls that start a thread or leave a stack.
 */

/* It would rename the jumps that are defined here. */
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

#include "../pmu_internal.h"
#include "threads.h"

#define CALLERS_STACK	((uintptr_t)__builtin_dwarf_cfa())
#define COST_ROUNDS	8
#define JUMP_STACK_WORD	13	/* where glibc keeps the stack pointer in a jmp_buf, on arm64 */

typedef void (*hook_t)(void *function, void *site);

static __attribute__((noinline)) void first_step(enum meter_step step, const void *what, uint64_t stack)
{
	if (thread_start())
		meter_step(thread_meter, step, what, stack);
}

static inline __attribute__((always_inline)) void hook(enum meter_step step, const void *what,
						       uint64_t stack)
{
	if (__builtin_expect(!thread_meter, 0))
		first_step(step, what, stack);
	else
		meter_step(thread_meter, step, what, stack);
}

/* These two must take the same instructions, for one cost to fit both. */
void __cyg_profile_func_enter(void *function, void *site)
{
	hook(METER_ENTER, function, CALLERS_STACK);
}

void __cyg_profile_func_exit(void *function, void *site)
{
	hook(METER_LEAVE, function, CALLERS_STACK);
}

void hwtell_pmu_mark_(const char *name, uint64_t stack)
{
	hook(name ? METER_BEGIN : METER_END, name, stack);
}

static __attribute__((noipa)) void call_hooks(hook_t enter, hook_t leave, unsigned int calls)
{
	while (calls--) {
		enter(call_hooks, NULL);
		leave(call_hooks, NULL);
	}
}

/* The least that @calls calls add to a tree that no one reports. */
static void try_hooks(hook_t enter, hook_t leave, unsigned int calls, int64_t *least)
{
	const struct profile_node *root = thread_meter->levels->open;

	for (int round = 0; round < COST_ROUNDS; round++) {
		uint64_t before[HWTELL_PMU_MAX_EVENTS] = {};

		meter_step(thread_meter, METER_FLUSH, NULL, 0);
		for (unsigned int i = 0; i < profile->nr_events; i++)
			before[i] = root->own[i] + profile->nodes[root->child].own[i];
		call_hooks(enter, leave, calls);
		meter_step(thread_meter, METER_FLUSH, NULL, 0);
		for (unsigned int i = 0; i < profile->nr_events; i++) {
			int64_t count = root->own[i] + profile->nodes[root->child].own[i] - before[i];

			if (!round || count < least[i])
				least[i] = count;
		}
	}
}

/* Without the profiler the program calls the C library's empty hooks, so their cost stays in. */
static void measure_cost(struct meter_level *level)
{
	struct profile_node *open = level->open, *trial = tree_new_root(PROFILE_TRIAL_ROOT);
	int64_t ours[HWTELL_PMU_MAX_EVENTS] = {}, empty[HWTELL_PMU_MAX_EVENTS] = {};
	void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
	hook_t enter = dlsym(libc, "__cyg_profile_func_enter");
	hook_t leave = dlsym(libc, "__cyg_profile_func_exit");

	if (!trial || !enter || !leave)
		return;
	level->open = trial;
	try_hooks(__cyg_profile_func_enter, __cyg_profile_func_exit, PROFILE_COST_HOOKS / 2, ours);
	try_hooks(enter, leave, PROFILE_COST_HOOKS / 2, empty);
	for (unsigned int i = 0; i < profile->nr_events; i++)
		profile->cost[i] = ours[i] - empty[i];
	meter_step(thread_meter, METER_FLUSH, NULL, 0);
	level->open = open;
}

static __attribute__((constructor)) void start_process(void)
{
	if ((thread_meter || thread_start()) && !atomic_exchange(&profile->costed, true))
		measure_cost(thread_meter->levels);
}

struct birth {
	void *(*start)(void *arg);
	void *arg;
};

/* So that a thread counts even if it never calls a hook. */
static void *start_counting(void *arg)
{
	struct birth birth = *(struct birth *)arg;

	free(arg);
	if (!thread_meter)
		thread_start();
	return birth.start(birth.arg);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*start)(void *), void *arg)
{
	static typeof(pthread_create) *_Atomic real;
	struct birth *birth = malloc(sizeof(*birth));
	int error = EAGAIN;

	if (!birth)
		return error;
	if (!real)
		real = dlsym(RTLD_NEXT, "pthread_create");
	*birth = (struct birth) { start, arg };
	error = real(thread, attr, start_counting, birth);
	if (error)
		free(birth);
	return error;
}

/* A child that shared the thread's memory would take its handle for its own, and get SIGILL. */
pid_t vfork(void)
{
	return fork();
}

/* The C library scrambles a saved stack pointer with a secret, which a known one gives away. */
static __attribute__((noinline)) uint64_t stack_of(const struct __jmp_buf_tag *target)
{
	uint64_t stack = 0;
#ifdef __aarch64__
	jmp_buf here;

	_setjmp(here);
	__asm__ __volatile__("mov %0, sp" : "=r" (stack));
	stack ^= here->__jmpbuf[JUMP_STACK_WORD] ^ target->__jmpbuf[JUMP_STACK_WORD];
#endif
	return stack;
}

/* The functions that a jump leaves never call their hook. */
#define FOLLOW_JUMP(name)							\
static void (*real_##name)(struct __jmp_buf_tag *target, int value);		\
										\
static __attribute__((constructor)) void find_##name(void)			\
{										\
	real_##name = dlsym(RTLD_NEXT, #name);					\
}										\
										\
void name(jmp_buf target, int value)						\
{										\
	if (!real_##name)							\
		find_##name();							\
	hook(METER_JUMP, NULL, stack_of(target));				\
	real_##name(target, value);						\
	abort();								\
}

FOLLOW_JUMP(longjmp)
FOLLOW_JUMP(_longjmp)
FOLLOW_JUMP(siglongjmp)
FOLLOW_JUMP(__longjmp_chk)

/* A library that was opened with RTLD_LOCAL has its C++ runtime where only it can see. */
static void *find_for_caller(const char *name, const void *caller)
{
	void *library, *found;
	Dl_info info;

	library = dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	if (!library)
		abort();
	found = dlsym(library, name);
	dlclose(library);
	return found;
}

/* With Clang, nor do the functions that an exception leaves. The one that catches it calls this. */
void *__cxa_begin_catch(void *exception)
{
	static typeof(__cxa_begin_catch) *_Atomic next;
	typeof(__cxa_begin_catch) *real;

	hook(METER_JUMP, NULL, CALLERS_STACK);
	if (!next)
		next = dlsym(RTLD_NEXT, __func__);
	real = next ?: find_for_caller(__func__, __builtin_return_address(0));
	return real(exception);
}
