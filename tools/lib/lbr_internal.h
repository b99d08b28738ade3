/* SPDX-License-Identifier: MIT */
/* What the command shares with the library, which does not export it. */
#ifndef HWTELL_LBR_INTERNAL_H
#define HWTELL_LBR_INTERNAL_H

#include <stdbool.h>
#include <hwtell/lbr.h>

#pragma GCC visibility push(hidden)

/* Whether the trigger is in code that a live patch has replaced, and so would never fire. */
bool hwtell_lbr_is_patched_out(const struct lbr_config *config);

#pragma GCC visibility pop

#endif
