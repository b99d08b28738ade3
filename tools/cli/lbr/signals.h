/* SPDX-License-Identifier: MIT */
/* The signals of a job that waits for records. */
#ifndef LBR_SIGNALS_H
#define LBR_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* Holds signals back until signals_catch(). @before gets the caller's mask. */
void signals_block(sigset_t *before);
/* Passes them on to @child, or with 0 takes them as the order to stop. Returns an fd to poll. */
int signals_catch(pid_t child);

/* The child has ended, or without one a signal has come. */
bool signals_stopped(void);
/* As waitpid() gave it, once the child has ended. */
int signals_child_status(void);

#endif
