/* SPDX-License-Identifier: MIT */
#ifndef HWTELL_VERSION_H
#define HWTELL_VERSION_H

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the library that the program runs with, such as "0.3.0". */
const char *hwtell_version(void);

#ifdef __cplusplus
}
#endif

#endif
