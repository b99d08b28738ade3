/* SPDX-License-Identifier: GPL-2.0 */
/* Hooking kernel functions through ftrace and kprobes. */
#ifndef LBR_TRACING_H
#define LBR_TRACING_H

#include <linux/ftrace.h>
#include <linux/kprobes.h>

/* Where a function returns to while a kretprobe is on it. Set by lbr_kprobes_check(). */
extern unsigned long lbr_return_trampoline;

int lbr_ftrace_hook(struct ftrace_ops *ops, ftrace_func_t handler, char *symbol);
int lbr_ftrace_register(struct ftrace_ops *ops);
void lbr_ftrace_unhook(struct ftrace_ops *ops);

int lbr_kprobe_check_place(struct kprobe *kprobe);

/* Under the roster's lock. */
int lbr_kprobes_check(void);
void lbr_kprobes_stop_checking(void);

#endif
