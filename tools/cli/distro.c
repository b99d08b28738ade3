// SPDX-License-Identifier: MIT
/* What differs between distributions: package managers, package names and DKMS's key. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "distro.h"
#include "machine.h"

#define OS_RELEASE	"/etc/os-release"
#define VALUE_SIZE	256

enum manager { APT, DNF, ZYPPER, PACMAN };

static const struct {
	const char *install, *owner;
} managers[] = {
	[APT] = { "apt install", "dpkg -S" },
	[DNF] = { "dnf install", "rpm -qf" },
	[ZYPPER] = { "zypper install", "rpm -qf" },
	[PACMAN] = { "pacman -S", "pacman -Qo" },
};

/* Of a file of NAME=VALUE lines. Leaves @value alone if no line sets @name. */
static void read_setting(const char *path, const char *name, char value[VALUE_SIZE])
{
	FILE *file = fopen(path, "re");
	size_t length = strlen(name);
	char line[VALUE_SIZE];

	while (file && fgets(line, sizeof(line), file)) {
		const char *at = line + strspn(line, " \t");

		if (strncmp(at, name, length) != 0 || at[length] != '=')
			continue;
		at += length + 1;
		at += strspn(at, "\"'");
		snprintf(value, VALUE_SIZE, "%.*s", (int)strcspn(at, "\"'\r\n"), at);
	}
	if (file)
		fclose(file);
}

/* Is this that distribution, or one derived from it? */
static bool is_like(const char *name)
{
	char id[VALUE_SIZE] = "", like[VALUE_SIZE] = "";

	read_setting(OS_RELEASE, "ID", id);
	read_setting(OS_RELEASE, "ID_LIKE", like);
	return strstr(id, name) || strstr(like, name);
}

static enum manager manager(void)
{
	if (is_like("fedora") || is_like("rhel"))
		return DNF;
	if (is_like("suse"))
		return ZYPPER;
	return is_like("arch") ? PACMAN : APT;
}

__attribute__((format(printf, 1, 2)))
static const char *install(const char *format, ...)
{
	static char command[2 * VALUE_SIZE];
	char packages[VALUE_SIZE];

	FORMAT_INTO(packages, format);
	snprintf(command, sizeof(command), "sudo %s %s", managers[manager()].install, packages);
	return command;
}

const char *distro_get_headers(const char *release)
{
	const char *flavour = strrchr(release, '-');
	const char *package;

	switch (manager()) {
	case DNF:
		return install("kernel-devel-%s", release);
	case ZYPPER:
		return install("kernel%s-devel", flavour ?: "-default");
	case PACMAN:
		package = first_line("/lib/modules/%s/pkgbase", release);
		return install("%s-headers", *package ? package : "linux");
	default:
		return install("linux-headers-%s", release);
	}
}

static bool has_program(const char *name)
{
	return exists("/usr/bin/%s", name) || exists("/usr/local/bin/%s", name);
}

/* dkms.conf makes the same choice. */
const char *distro_get_compiler(const char *release)
{
	char config[PATH_MAX], compiler[VALUE_SIZE] = "gcc", clang[VALUE_SIZE] = "";

	snprintf(config, sizeof(config), "/lib/modules/%s/build/.config", release);
	read_setting(config, "CONFIG_CC_IS_CLANG", clang);
	if (*clang)
		snprintf(compiler, sizeof(compiler), "clang");
	else if (exists("/lib/modules/%s/build/.kernelvariables", release))
		read_setting(config, "CONFIG_CC_VERSION_TEXT", compiler);
	compiler[strcspn(compiler, " ")] = '\0';
	if (has_program(compiler) && has_program("make"))
		return NULL;
	/* The package of x86_64-linux-gnu-gcc-14 is gcc-14. */
	return install("make %s", strstr(compiler, "gcc") ?: compiler);
}

const char *distro_find_owner(void)
{
	return managers[manager()].owner;
}

const char *distro_signing_certificate(void)
{
	static char certificate[VALUE_SIZE];
	char key[VALUE_SIZE] = "";
	glob_t files = {};

	*certificate = '\0';
	glob("/etc/dkms/{framework.conf,framework.conf.d/*.conf}", GLOB_BRACE, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		read_setting(files.gl_pathv[i], "mok_signing_key", key);
		read_setting(files.gl_pathv[i], "mok_certificate", certificate);
	}
	globfree(&files);
	if (!*key && is_like("ubuntu"))
		return "/var/lib/shim-signed/mok/MOK.der";
	return *certificate ? certificate : "/var/lib/dkms/mok.pub";
}
