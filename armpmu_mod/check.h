/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_CHECK_H
#define ARMPMU_CHECK_H

const char *armpmu_check_counting(void);

#endif
