// SPDX-License-Identifier: MIT
/*
 * Counts the cycles of one stretch of code, with and without its page faults.
 *	cc -O2 pmu_read.c $(pkg-config --cflags --libs hwtell)
 */

#include <inttypes.h>
#include <stdio.h>
#include <hwtell/pmu.h>

int main(void)
{
	struct hwtell_pmu_span span = { 0 };
	struct hwtell_pmu *pmu;
	char text[32];
	int status = hwtell_pmu_open(&pmu, "cycles,cycles:uk", 0);

	if (!status)
		status = hwtell_pmu_begin(pmu, &span);
	if (!status) {
		snprintf(text, sizeof(text), "%f", 3.14159);
		status = hwtell_pmu_end(pmu, &span);
	}
	hwtell_pmu_close(pmu);
	if (status < 0) {
		fprintf(stderr, "%s\n", hwtell_pmu_strerror(status));
		return 1;
	}

	printf("formatting %s took %" PRIu64 " cycles, or %" PRIu64 " with the kernel's%s\n", text,
	       span.count[0], span.count[1], status ? " (the thread was disturbed)" : "");
	return 0;
}
