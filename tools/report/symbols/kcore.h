/* SPDX-License-Identifier: MIT */
/* The running kernel's instructions. */
#ifndef LBR_KCORE_H
#define LBR_KCORE_H

#include "report/analysis/insn.h"
#include "report/path.h"

/* A code_reader. A call to ftrace reads as an instruction that does nothing. */
const struct insn *kcore_insn(uint64_t address);
const struct code_block *kcore_block(uint64_t address);

/* The kernel rewrites its code as it goes. After these, no earlier instruction may be used. */
void kcore_refresh(bool symbols_changed);
void kcore_forget(uint64_t address);

#endif
