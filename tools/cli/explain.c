// SPDX-License-Identifier: MIT
/* Finds the cause and the remedy when a module is missing, or the kernel refuses it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "distro.h"
#include "machine.h"
#include "module.h"

#define DKMS_NAME	"hwtell/" HWTELL_VERSION
#define DKMS_TREE	"/var/lib/dkms/" DKMS_NAME

int diagnose(struct diagnosis *d, int error, const char *format, ...)
{
	FORMAT_INTO(d->cause, format);
	d->error = error;
	return error;
}

int prescribe(struct diagnosis *d, const char *format, ...)
{
	FORMAT_INTO(d->remedy, format);
	return d->error;
}

static int explain_inapplicable(const char *name, struct diagnosis *d)
{
	const char *cpu = machine()->machine;
	char *rxe;

	if (!strcmp(name, "lbr_mod") && strcmp(cpu, "x86_64") != 0)
		return diagnose(d, -ENODEV, "it is for x86-64, and this machine is %s", cpu);
	if (!strcmp(name, "armpmu_mod") && strcmp(cpu, "aarch64") != 0)
		return diagnose(d, -ENODEV, "it is for arm64, and this machine is %s", cpu);
	if (strcmp(name, "rxe_ecn_mod") != 0 || exists("/sys/module/rdma_rxe"))
		return 0;

	rxe = module_file("rdma_rxe");
	if (!rxe) {
		diagnose(d, -ENODEV, "this kernel has no Soft-RoCE (rdma_rxe)");
		prescribe(d, "boot a kernel that has it, such as Debian's standard one");
	}
	free(rxe);
	return d->error;
}

bool dkms_has_source(void)
{
	return exists("/usr/src/hwtell-" HWTELL_VERSION) || exists(DKMS_TREE);
}

int explain_unbuildable(const char *release, struct diagnosis *d)
{
	const char *command;

	if (!exists("/lib/modules/%s/build/Makefile", release)) {
		diagnose(d, -ENOENT, "it was not built: the headers of Linux %s are missing", release);
		return prescribe(d, "%s", distro_get_headers(release));
	}
	command = distro_get_compiler(release);
	if (!command)
		return 0;
	diagnose(d, -ENOENT, "it was not built: the compiler of Linux %s, or make, is missing", release);
	return prescribe(d, "%s && sudo dkms install " DKMS_NAME " -k %s", command, release);
}

int explain_absent(const char *name, struct diagnosis *d)
{
	const char *release = machine()->release;

	if (explain_inapplicable(name, d)) {
		d->inapplicable = true;
		return d->error;
	}
	if (!dkms_has_source()) {
		diagnose(d, -ENOENT, "it is not installed for Linux %s", release);
		return prescribe(d, "install the package hwtell-dkms " HWTELL_VERSION);
	}
	if (explain_unbuildable(release, d))
		return d->error;
	if (exists(DKMS_TREE "/build/make.log"))
		diagnose(d, -ENOENT, "its build failed; the log is " DKMS_TREE "/build/make.log");
	else
		diagnose(d, -ENOENT, "it was not built for Linux %s", release);
	return prescribe(d, "sudo dkms install " DKMS_NAME " -k %s", release);
}

int explain_not_built(const char *name, const char *reason, struct diagnosis *d)
{
	const struct utsname *m = machine();

	diagnose(d, -ENODEV, "it did not build for Linux %s: %s", m->release, reason);
	return prescribe(d, "boot a supported kernel, or report " DKMS_TREE "/%s/%s/log/make.log",
			 m->release, m->machine);
}

/* DKMS builds against the kernel's own RDMA core, whose symbols a vendor's does not share. */
static int explain_foreign_rdma(int error, struct diagnosis *d)
{
	char *core = module_file("ib_core");

	if (core && !strstr(core, "/kernel/drivers/")) {
		diagnose(d, error, "another vendor's ib_core (%s) replaces the kernel's", core);
		prescribe(d, "remove the package that \"%s %s\" or \"dkms status\" names, and reboot",
			  distro_find_owner(), core);
	}
	free(core);
	return d->error;
}

int explain_refusal(const char *name, int error, struct diagnosis *d)
{
	if (error == -EPERM && !may_load_modules()) {
		diagnose(d, error, "it is not loaded, and only root may load it");
		return prescribe(d, "sudo modprobe %s", name);
	}
	if (error == -EPERM && !strcmp(first_line("/proc/sys/kernel/modules_disabled"), "1")) {
		diagnose(d, error, "kernel.modules_disabled forbids loading until the next boot");
		return prescribe(d, "echo %s | sudo tee -a /etc/modules-load.d/hwtell.conf, then reboot",
				 name);
	}
	if (error == -EKEYREJECTED || error == -ENOKEY || (error == -EPERM && lockdown_mode())) {
		diagnose(d, error, "%s admits only modules signed with an enrolled key",
			 lockdown_mode() ? "the kernel is in lockdown, and" : "the kernel");
		return prescribe(d, "sudo mokutil --import %s, then reboot and enrol the key",
				 distro_signing_certificate());
	}
	if (!strcmp(name, "rxe_ecn_mod") && explain_foreign_rdma(error, d))
		return error;
	diagnose(d, error, "the kernel refused it: %s", strerror(-error));
	return prescribe(d, "sudo dmesg | grep %s gives the reason", name);
}
