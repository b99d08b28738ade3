/* SPDX-License-Identifier: GPL-2.0 */
/* The callers in the table of docs/security.md. Lockdown is root in a guest of its own. */
#ifndef SELFTESTS_WHO_H
#define SELFTESTS_WHO_H

#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum who {
	WHO_OUTSIDER,
	WHO_MEMBER,		/* of the group hwtell */
	WHO_PERFMON,		/* a member with CAP_PERFMON */
	WHO_ROOT,
	WHO_USERNS,		/* a member who is root in a user namespace */
	NR_WHO
};

#define WHO_OUTSIDER_ID	65534
#define WHO_MEMBER_ID	1000
#define WHO_GROUP_ID	999

static inline const char *who_name(enum who who)
{
	static const char *const names[] = { "outsider", "member", "perfmon", "root", "userns" };

	return names[who];
}

/* The capability is ambient too, so that it lasts through exec. */
static inline int who_keep_only(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = {}, *set = &sets[CAP_TO_INDEX(capability)];

	set->permitted = CAP_TO_MASK(capability);
	set->effective = set->permitted;
	set->inheritable = set->permitted;
	return syscall(SYS_capset, &header, sets) ||
	       prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
}

static inline int who_enter_userns(void)
{
	int map = unshare(CLONE_NEWUSER) ? -1 : open("/proc/self/uid_map", O_WRONLY);

	return map < 0 || dprintf(map, "0 %d 1", WHO_MEMBER_ID) < 0 || close(map);
}

/* For good, from root, in a process with one thread. */
static inline void become(enum who who)
{
	unsigned int id = who == WHO_OUTSIDER ? WHO_OUTSIDER_ID : WHO_MEMBER_ID;
	gid_t group = WHO_GROUP_ID;

	if (who == WHO_ROOT)
		return;
	if (prctl(PR_SET_KEEPCAPS, who == WHO_PERFMON) || setgroups(who != WHO_OUTSIDER, &group) ||
	    setresgid(id, id, id) || setresuid(id, id, id) ||
	    (who == WHO_PERFMON && who_keep_only(CAP_PERFMON)) || prctl(PR_SET_DUMPABLE, 1) ||
	    (who == WHO_USERNS && who_enter_userns()))
		err(1, "cannot act as %s", who_name(who));
}

#endif
