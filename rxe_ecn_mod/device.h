/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RXE_ECN_DEVICE_H
#define RXE_ECN_DEVICE_H

#include "path/port.h"

int ecn_ports_start(enum ecn_law law, bool enabled);
void ecn_ports_stop(void);
void ecn_port_enable(struct ecn_port *port, bool enabled);

#endif
