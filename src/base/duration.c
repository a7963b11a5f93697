/* Durations, clocks and deadlines. */
#include "base/duration.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

/* Far beyond any use, yet safe to add to a clock. */
#define DURATION_MAX_NS 1e18

volatile sig_atomic_t interrupted;

static const struct unit {
	const char *name;
	uint64_t ns;
} units[] = {
	{ "h", 3600 * NS_PER_S }, { "m", 60 * NS_PER_S }, { "s", NS_PER_S },
	{ "ms", NS_PER_MS },      { "us", NS_PER_US },    { "ns", 1 },
};

/* Reads one amount and its unit, and steps past them. */
static bool parse_part(const char **text, bool is_first, double *ns)
{
	char *end;
	double amount = strtod(*text, &end);

	if (end == *text || end != *text + strspn(*text, "0123456789."))
		return false;
	while (isblank((unsigned char)*end))
		end++;

	size_t length = strcspn(end, "0123456789.");

	*text = end + length;
	*ns = amount * (double)NS_PER_S;
	for (const struct unit *unit = units; unit < units + ARRAY_SIZE(units); unit++)
		if (length == strlen(unit->name) && strncasecmp(end, unit->name, length) == 0) {
			*ns = amount * (double)unit->ns;
			return true;
		}
	return is_first && !*end;
}

bool duration_parse(const char *text, uint64_t *ns)
{
	const char *rest = text;
	double total = 0, part;

	do {
		if (!parse_part(&rest, rest == text, &part))
			return false;
		total += part;
	} while (*rest);
	if (total <= DURATION_MAX_NS)
		*ns = (uint64_t)(total + 0.5);
	return total <= DURATION_MAX_NS;
}

/* "16m39s", or just "16m". */
static struct duration_text format_in_two_units(uint64_t ns, const struct unit *unit)
{
	struct duration_text out;
	unsigned whole = (unsigned)(ns / unit->ns), rest = (unsigned)(ns % unit->ns / unit[1].ns);
	int length = snprintf(out.text, sizeof(out.text), "%u%s", whole, unit->name);

	if (rest)
		snprintf(out.text + length, sizeof(out.text) - (size_t)length, "%u%s", rest,
			 unit[1].name);
	return out;
}

struct duration_text duration_format(uint64_t ns)
{
	struct duration_text out = { "0s" };

	for (const struct unit *unit = units; unit < units + ARRAY_SIZE(units); unit++) {
		double amount = (double)ns / (double)unit->ns;

		if (ns >= unit->ns && unit->ns > NS_PER_S)
			return format_in_two_units(ns, unit);
		if (ns >= unit->ns) {
			snprintf(out.text, sizeof(out.text), amount < 100 ? "%.3g%s" : "%.0f%s",
				 amount, unit->name);
			break;
		}
	}
	return out;
}

uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

double clock_wall_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / (double)NS_PER_S;
}

void clock_sleep_until(uint64_t instant)
{
	struct timespec until = { (time_t)(instant / NS_PER_S), (long)(instant % NS_PER_S) };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

bool deadline_passed(uint64_t deadline)
{
	return interrupted || (deadline != DEADLINE_NEVER && clock_now() >= deadline);
}
