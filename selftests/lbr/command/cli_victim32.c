// SPDX-License-Identifier: GPL-2.0
/* A 32-bit program. It calls through NULL or, with ABORT in its environment, aborts. */

#define APART __attribute__((noipa))

char *getenv(const char *name);
void abort(void);
void begin(void);

static void (*volatile hook)(void);
static volatile int work;

static APART void fail(void)
{
	if (getenv("ABORT"))
		abort();				/* at: aborts32 */
	hook();						/* at: null_call32 */
	work++;
}

__attribute__((force_align_arg_pointer)) void begin(void)
{
	fail();						/* at: begin32 */
	work++;
}
