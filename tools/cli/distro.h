/* SPDX-License-Identifier: MIT */
/* Remedies in the terms of the running distribution. Each text is valid until the next call. */
#ifndef HWTELL_DISTRO_H
#define HWTELL_DISTRO_H

/* The command that installs the headers of that kernel */
const char *distro_get_headers(const char *release);
/* The command that installs what builds modules for that kernel, or NULL if all is there */
const char *distro_get_compiler(const char *release);
/* The command that, given a file, names its package */
const char *distro_find_owner(void);
/* The certificate of the key with which DKMS signs modules */
const char *distro_signing_certificate(void);

#endif
