/* SPDX-License-Identifier: GPL-2.0 */
/* Sends the module's own packets, which never wait for a window. Needs RCU. */
#ifndef RXE_ECN_EMIT_H
#define RXE_ECN_EMIT_H

#include "flow.h"

bool ecn_emit_cnp(const struct ecn_flow *flow, const struct ecn_signal *cause);
void ecn_emit_report(const struct ecn_path *path, const struct ecn_report *report);

#endif
