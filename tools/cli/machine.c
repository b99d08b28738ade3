// SPDX-License-Identifier: MIT
/* Facts about this machine, for doctor and for error messages. */
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "machine.h"

const char *first_line(const char *format, ...)
{
	static char line[256];
	char path[PATH_MAX];
	FILE *file;

	FORMAT_INTO(path, format);
	file = fopen(path, "re");
	if (!file || !fgets(line, sizeof(line), file))
		*line = '\0';
	line[strcspn(line, "\n")] = '\0';
	if (file)
		fclose(file);
	return line;
}

bool exists(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_INTO(path, format);
	return !access(path, F_OK);
}

const struct utsname *machine(void)
{
	static struct utsname name;

	uname(&name);
	return &name;
}

const char *lockdown_mode(void)
{
	const char *modes = first_line("/sys/kernel/security/lockdown");

	if (strstr(modes, "[integrity]"))
		return "integrity";
	return strstr(modes, "[confidentiality]") ? "confidentiality" : NULL;
}

bool may_load_modules(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	syscall(SYS_capget, &header, data);
	return data[0].effective & CAP_TO_MASK(CAP_SYS_MODULE);
}

const char *cpu_identity(void)
{
	const char *arm = first_line("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
	const char *x86;
	char *features;

	if (*arm)
		return arm;
	/* cpu:type:x86,ven0000fam0006mod0055:feature:... */
	x86 = first_line("/sys/devices/system/cpu/modalias");
	features = strstr(x86, ":feature");
	if (features)
		*features = '\0';
	return strstr(x86, "ven");
}
