/* SPDX-License-Identifier: GPL-2.0 */
/* Lets sparse 0.6.4 read the newest kernel's headers. The compiler never sees it. */
#define __typeof_unqual__ __typeof__
#define __builtin_strlen(s) (sizeof(s) - 1)
