/* SPDX-License-Identifier: MIT */
#ifndef HWTELL_PMU_CLI_H
#define HWTELL_PMU_CLI_H

int pmu_info(int argc, char **argv);
int pmu_profile(int argc, char **argv);
int pmu_run(int argc, char **argv);

/* Loads armpmu_mod. Returns 0, or a negative errno after printing why not. */
int pmu_require(void);

#endif
