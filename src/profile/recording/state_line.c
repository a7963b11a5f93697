/* Writing and reading a recording's "state" lines. */
#include "profile/recording/state_line.h"

#include "base/names.h"
#include "profile/recording/tables.h"

#include <inttypes.h>
#include <stdio.h>

#define START "{\"type\":\"state\",\"t\":"
#define TID ",\"tid\":"
#define STATE ",\"state\":\""
#define STACK ",\"stack\":"
#define WAIT ",\"wait\":"
#define KERNEL ",\"kernel\":true"
#define GUESSED ",\"guessed\":true"

/* By enum activity. */
static const char *const state_names[] = { "on", "ready", "idle", "blocked", "asleep", NULL };

void state_line_write(const struct state_line *line, char text[STATE_LINE_SIZE])
{
	const struct state *state = &line->state;
	char stack[24] = "", wait[24] = "";

	if (state->stack)
		snprintf(stack, sizeof(stack), STACK "%" PRIu32, state->stack);
	if (state->wait)
		snprintf(wait, sizeof(wait), WAIT "%" PRIu32, state->wait);
	snprintf(text, STATE_LINE_SIZE, START "%" PRIu64 TID "%" PRIu64 STATE "%s\"%s%s%s%s}\n",
		 line->time_us, line->tid, state_names[state->activity], stack, wait,
		 state->in_kernel ? KERNEL : "", state->is_guessed ? GUESSED : "");
}

static inline bool skip(const char **at, const char *expected)
{
	const char *text = *at;

	for (; *expected; expected++, text++)
		if (*text != *expected)
			return false;
	*at = text;
	return true;
}

/* UINT64_MAX if there is none. It stops short of overflow, at a digit that nothing else will take.
 */
static uint64_t read_number(const char **at)
{
	const char *start = *at;
	uint64_t number = 0;

	for (; **at >= '0' && **at <= '9' && *at - start < 18; ++*at)
		number = number * 10 + (uint64_t)(**at - '0');
	return *at == start ? UINT64_MAX : number;
}

static bool set_ids(struct state *state, uint64_t stack, uint64_t wait)
{
	state->stack = (uint32_t)stack;
	state->wait = (uint32_t)wait;
	return stack <= UINT32_MAX && wait <= UINT32_MAX;
}

bool state_line_read(const char *text, struct state_line *out)
{
	enum activity activity = 0;

	if (!skip(&text, START))
		return false;
	out->time_us = read_number(&text);
	if (!skip(&text, TID))
		return false;
	out->tid = read_number(&text);
	if (!skip(&text, STATE))
		return false;
	while (activity < ACTIVITY_COUNT && !skip(&text, state_names[activity]))
		activity++;
	if (activity == ACTIVITY_COUNT || !skip(&text, "\""))
		return false;

	uint64_t stack = skip(&text, STACK) ? read_number(&text) : 0;
	uint64_t wait = skip(&text, WAIT) ? read_number(&text) : 0;

	out->state.activity = activity;
	out->state.in_kernel = skip(&text, KERNEL);
	out->state.is_guessed = skip(&text, GUESSED);
	return set_ids(&out->state, stack, wait) && skip(&text, "}\n");
}

bool state_line_from_json(const json_t *record, struct state_line *out)
{
	int activity = names_find(state_names, member_text(record, "state"));

	*out = (struct state_line){
		.time_us = member_time(record),
		.tid = member_count(record, "tid"),
		.state = { .activity = (enum activity)MAX(activity, 0),
			   .in_kernel = member_flag(record, "kernel"),
			   .is_guessed = member_flag(record, "guessed") },
	};
	return activity >= 0 &&
	       set_ids(&out->state, member_count(record, "stack"), member_count(record, "wait"));
}
