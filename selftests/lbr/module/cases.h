/* SPDX-License-Identifier: GPL-2.0 */
/* CASE() is TEST() with more than the harness's 30 seconds, which a busy host can use up. */
#ifndef SELFTESTS_LBR_CASES_H
#define SELFTESTS_LBR_CASES_H

#include "device.h"

FIXTURE(lbr) {};
FIXTURE_SETUP(lbr) {}
FIXTURE_TEARDOWN(lbr) {}

#define CASE(name) TEST_F_TIMEOUT(lbr, name, 900)

#endif
