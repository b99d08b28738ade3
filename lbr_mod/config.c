// SPDX-License-Identifier: GPL-2.0
/* Decides whether a request makes sense, and whether the caller may make it. */
#include <linux/capability.h>
#include <linux/security.h>
#include <linux/string.h>
#include <linux/user_namespace.h>

#include "config.h"
#include "hw.h"
#include "tracker.h"

#define START_FLAGS	(LBR_START_CRASHES | LBR_START_NO_INFO | LBR_START_RET_INT |	\
			 LBR_START_KPROBE | LBR_START_PATH | LBR_START_SYSCALL)
#define MAX_OFFSET	U16_MAX

static int check_config(const struct lbr_config *config)
{
	bool function = config->trigger == LBR_TRIGGER_FUNCTION;
	bool ret = config->trigger == LBR_TRIGGER_RETURN;
	bool machine = config->scope == LBR_SCOPE_MACHINE;
	bool crashes = config->flags & LBR_START_CRASHES;
	bool path = config->flags & LBR_START_PATH;
	bool syscall = config->flags & LBR_START_SYSCALL;

	if (config->scope > LBR_SCOPE_MACHINE || config->trigger > LBR_TRIGGER_OOPS ||
	    config->flags & ~START_FLAGS || !memchr(config->symbol, 0, sizeof(config->symbol)))
		return -EINVAL;
	if (config->filter & ~lbr_hw.about.filters)
		return -EOPNOTSUPP;
	if (config->depth > LBR_MAX_DEPTH || config->buffer > LBR_MAX_BUFFER ||
	    config->offset > MAX_OFFSET)
		return -ERANGE;

	if (path ? !ret || config->filter || config->depth : syscall)
		return -EINVAL;
	if ((function || ret) != (config->symbol[0] || syscall) ||
	    (!function && !ret && config->buffer))
		return -EINVAL;
	if (!function && (config->offset || config->flags & LBR_START_KPROBE))
		return -EINVAL;
	if (ret ? config->ret_min > config->ret_max :
		  config->ret_min || config->ret_max || config->flags & LBR_START_RET_INT)
		return -EINVAL;
	if (config->trigger ? crashes : machine && !crashes)
		return -EINVAL;
	if (config->trigger == LBR_TRIGGER_OOPS &&
	    (!machine || (config->filter & LBR_FILTER_LEVELS) == PERF_SAMPLE_BRANCH_USER))
		return -EINVAL;
	return 0;
}

static u32 filter_for(const struct lbr_config *config, u32 depth)
{
	u32 filter = config->flags & LBR_START_PATH ? LBR_PATH_FILTER : config->filter;

	/*
	 * The way from a trap to our hook takes up to 23 branches. Most are direct
	 * calls and jumps, which tell nothing that the code does not.
	 */
	if (config->trigger == LBR_TRIGGER_OOPS && !(filter & LBR_FILTER_KINDS) &&
	    depth < LBR_MAX_DEPTH)
		filter |= PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_ANY_RETURN |
			  PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_IND_JUMP;
	return lbr_filter_normalize(filter, config->trigger ? PERF_SAMPLE_BRANCH_KERNEL :
							      PERF_SAMPLE_BRANCH_USER);
}

static bool perfmon_capable_noaudit(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
	       ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

static int make_claim(struct lbr_claim *claim, const struct lbr_config *config, bool owned)
{
	u32 depth = min_not_zero(config->depth, lbr_hw.about.depth);
	u32 filter = filter_for(config, depth);
	bool machine = config->scope == LBR_SCOPE_MACHINE;
	bool probes = config->trigger == LBR_TRIGGER_FUNCTION || config->trigger == LBR_TRIGGER_RETURN;
	bool needed = machine || config->trigger || filter & PERF_SAMPLE_BRANCH_KERNEL;
	/* Asking aloud only when it matters keeps refusals out of the audit log. */
	bool privileged = !owned || (needed ? perfmon_capable() : perfmon_capable_noaudit());

	if (privileged && security_locked_down(LOCKDOWN_PERF))
		privileged = false;
	if (needed && !privileged)
		return -EACCES;

	claim->scope = config->scope;
	claim->trigger = config->trigger;
	claim->mode = (union lbr_mode){
		.select = lbr_hw_select(filter),
		.filter = filter,
		.depth = depth,
		.rank = !privileged ? LBR_RANK_UNPRIVILEGED :
			machine && !probes ? LBR_RANK_RECORDER : LBR_RANK_PRIVILEGED,
		.info = !(config->flags & LBR_START_NO_INFO),
		.keep = !config->trigger,
	};
	return 0;
}

/* @owned: on behalf of the caller, and with its rights, rather than of the module. */
int lbr_config_claim(struct lbr_claim *claim, const struct lbr_config *config, bool owned)
{
	return check_config(config) ?: make_claim(claim, config, owned);
}
