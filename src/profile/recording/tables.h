/* What a recording defines once and then refers to by id: modules, frames, stacks and waits. */
#pragma once

#include "base/json.h"
#include "profile/timeline.h"

/* Starts zeroed, but for the profile. */
struct recording_tables {
	struct profile *profile;
	struct map modules, frames, sources, stacks, waits;
};

void recording_tables_release(struct recording_tables *tables);

/* Each takes in a record of its type, and is false if that is damaged. Sources come first. */
bool recording_define_source(struct recording_tables *tables, const json_t *record);
bool recording_define_module(struct recording_tables *tables, const json_t *record);
bool recording_define_frame(struct recording_tables *tables, const json_t *record);
bool recording_define_stack(struct recording_tables *tables, const json_t *record);
bool recording_define_wait(struct recording_tables *tables, const json_t *record);

/* Sets the span's stack and wait from their ids. False if it names an id that is unknown. */
bool recording_resolve(struct recording_tables *tables, struct state state,
		       struct profile_span *span);

/* A member of a record; 0 if it is absent, negative or of another type. */
static inline uint64_t member_count(const json_t *record, const char *key)
{
	json_int_t value = json_integer_value(json_object_get(record, key));

	return value > 0 ? (uint64_t)value : 0;
}

/* Its "t"; UINT64_MAX if that is damaged. */
static inline uint64_t member_time(const json_t *record)
{
	const json_t *value = json_object_get(record, "t");

	return json_is_integer(value) ? (uint64_t)json_integer_value(value) : UINT64_MAX;
}

static inline pid_t member_id(const json_t *record, const char *key)
{
	uint64_t value = member_count(record, key);

	return value <= INT32_MAX ? (pid_t)value : 0;
}
