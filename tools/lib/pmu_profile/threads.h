/* SPDX-License-Identifier: MIT */
#ifndef PMU_PROFILE_THREADS_H
#define PMU_PROFILE_THREADS_H

#include "meter.h"

#pragma GCC visibility push(hidden)

/* NULL until the thread has started counting. The library is preloaded, so this is one load. */
extern __thread struct meter *thread_meter __attribute__((tls_model("initial-exec")));

/* Returns NULL if the calling thread cannot count, or is itself busy starting. */
struct meter *thread_start(void);

#pragma GCC visibility pop

#endif
