/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_TRAP_H
#define ARMPMU_TRAP_H

#include "hooks.h"

armpmu_trap_t armpmu_trap_handler(void);

#endif
