// SPDX-License-Identifier: MIT
/*
 * What does it cost to checksum a packet? Compares two ways of adding up its words.
 *	cc -O2 pmu_bench.c $(pkg-config --cflags --libs hwtell)
 *	./a.out [EVENTS]		such as cycles,instructions,branch-misses
 */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <hwtell/pmu.h>

#define RUNS 1000

struct packet {
	uint8_t bytes[1500];
	uint16_t checksum;
};

static uint16_t fold(uint64_t sum)
{
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t)~sum;
}

/* Ones' complement addition gives the same sum for words of any width. */
#define DEFINE_CHECKSUM(name, word_t)						\
static void name(void *arg)							\
{										\
	struct packet *packet = arg;						\
	uint64_t sum = 0;							\
	word_t word;								\
										\
	for (size_t i = 0; i < sizeof(packet->bytes); i += sizeof(word)) {	\
		memcpy(&word, packet->bytes + i, sizeof(word));			\
		sum += word;							\
	}									\
	packet->checksum = fold(sum);						\
}

DEFINE_CHECKSUM(by_16_bits, uint16_t)
DEFINE_CHECKSUM(by_32_bits, uint32_t)

static int report(const struct hwtell_pmu *pmu, const char *name, void (*fn)(void *),
		  struct packet *packet)
{
	struct hwtell_pmu_result result;
	int err = hwtell_pmu_bench(pmu, fn, packet, RUNS, &result);

	if (err)
		return err;
	printf("%s: checksum %04x, %u runs dropped\n", name, packet->checksum, result.dropped);
	for (unsigned int i = 0; i < result.nr_events; i++)
		printf("  event %u: min %" PRIu64 ", median %" PRIu64 ", p99 %" PRIu64 "\n", i + 1,
		       result.event[i].min, result.event[i].median, result.event[i].p99);
	return 0;
}

int main(int argc, char **argv)
{
	struct hwtell_pmu *pmu;
	struct packet packet;
	int err = hwtell_pmu_open(&pmu, argc > 1 ? argv[1] : "cycles", 0);

	for (size_t i = 0; i < sizeof(packet.bytes); i++)
		packet.bytes[i] = (uint8_t)(i * 7);
	if (!err)
		err = report(pmu, "16-bit words", by_16_bits, &packet);
	if (!err)
		err = report(pmu, "32-bit words", by_32_bits, &packet);
	if (err)
		fprintf(stderr, "%s\n", hwtell_pmu_strerror(err));
	hwtell_pmu_close(pmu);
	return !!err;
}
