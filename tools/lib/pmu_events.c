// SPDX-License-Identifier: MIT
/* Event lists as people type them: "cycles, L1D-cache-refill:uk, r1b, 0x4004". */

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "pmu_internal.h"

#define MAX_WORD	64

static bool all_of(const char *text, const char *allowed)
{
	return *text && !text[strspn(text, allowed)];
}

static long event_number(int fd, const char *word, unsigned int flags)
{
	static const char hex[] = "0123456789abcdef";

	if (all_of(word, "0123456789"))
		return strtol(word, NULL, 10);
	if (word[0] == 'r' && all_of(word + 1, hex))
		return strtol(word + 1, NULL, 16);
	if (!strncmp(word, "0x", 2) && all_of(word + 2, hex))
		return strtol(word + 2, NULL, 16);
	return hwtell_pmu_named_event(fd, word, flags);
}

/* Copies one item of the list, without its outer spaces, in the spelling of sysfs. */
static int copy_word(char *word, const char *text, size_t length)
{
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	if (!length || length >= MAX_WORD)
		return -EINVAL;
	for (size_t i = 0; i < length; i++) {
		char c = text[i];

		/* Not tolower(), which follows the locale. */
		if (c >= 'A' && c <= 'Z')
			c += 'a' - 'A';
		word[i] = (char)(c == '-' ? '_' : c);
	}
	word[length] = '\0';
	return all_of(word, "abcdefghijklmnopqrstuvwxyz0123456789_:") ? 0 : -EINVAL;
}

static int parse_event(int fd, char *word, unsigned int flags, struct hwtell_pmu_event *event)
{
	char *modes = strchr(word, ':');
	long number;

	event->modes = HWTELL_PMU_USER;
	if (modes) {
		*modes++ = '\0';
		if (!all_of(modes, "uk"))
			return hwtell_pmu_fail(-EINVAL, "'%s:%s': the mode must be u, k or uk",
					       word, modes);
		event->modes = (strchr(modes, 'u') ? HWTELL_PMU_USER : 0) |
			       (strchr(modes, 'k') ? HWTELL_PMU_KERNEL : 0);
	}

	number = event_number(fd, word, flags);
	if (number < 0)
		return (int)number;
	if (number > UINT16_MAX)
		return hwtell_pmu_fail(-EINVAL, "'%s': event numbers end at 0xffff", word);
	event->number = (uint16_t)number;
	return 0;
}

int hwtell_pmu_parse_events(int fd, const char *list, struct hwtell_pmu_request *request)
{
	char word[MAX_WORD] = "";
	unsigned int nr = 0;

	do {
		size_t length = strcspn(list, ",");
		int err;

		if (nr < HWTELL_PMU_MAX_EVENTS && copy_word(word, list, length))
			return hwtell_pmu_fail(-EINVAL,
					       "event %u is not a name or number: write a list such as 'cycles,instructions:uk,r1b'",
					       nr + 1);
		err = nr < HWTELL_PMU_MAX_EVENTS ?
		      parse_event(fd, word, request->flags, &request->events[nr]) : 0;
		if (err)
			return err;
		nr++;
		list += length;
	} while (*list++);
	request->nr_events = nr;
	return 0;
}
