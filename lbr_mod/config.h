/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a request for a session into its claim on the hardware. */
#ifndef LBR_CONFIG_H
#define LBR_CONFIG_H

#include "history.h"

int lbr_config_claim(struct lbr_claim *claim, const struct lbr_config *config, bool owned);

#endif
