/* What stays the same each time a bug strikes: its cause, and where in the program's code it is. */
#include "analysis/crash/parts.h"

#include "runtimes/landmark.h"

#include <inttypes.h>
#include <stdio.h>

/* Enough to see past a helper such as die(), and few enough to ignore how the thread began. */
#define SIGNED_FRAMES 3
/* In a static program without names, libc's frames on the way to an abort look like its own. */
#define SIGNED_FRAMES_UNNAMED 12
#define RECURSION_DEPTH 1024
#define RECURSION_REPEATS 4

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/* Scripts keep signatures, so this is a fixed function (FNV-1a) and not a library's. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; text && *text; text++)
		hash = (hash ^ (uint8_t)*text) * FNV_PRIME;
	return hash * FNV_PRIME;
}

static const char *function_of(struct own_frame own)
{
	return own.location ? own.location->function : NULL;
}

/* By function and line where those are known, as they outlast a rebuild; else by offset. */
static uint64_t hash_place(const struct look *look, uint64_t hash, struct own_frame own)
{
	const struct frame *frame = own.frame;
	bool has_line = function_of(own) && own.location->line;
	char position[24];

	snprintf(position, sizeof(position), "%" PRIu64,
		 has_line        ? own.location->line
		 : frame->module ? frame->offset
				 : 0);
	if (!has_line && frame->module)
		hash = hash_text(hash, frame->module == look->main_module
					       ? ""
					       : module_file_name(frame->module));
	else
		hash = hash_text(hash, function_of(own));
	return hash_text(hash, position);
}

static uint64_t identity_of(struct own_frame own)
{
	return function_of(own) ? hash_text(FNV_BASIS, function_of(own)) : own.frame->pc;
}

void crash_find_recursion(struct crash *crash)
{
	const struct trace *trace = crash->task->trace;
	size_t end = MIN(trace->frames.count, crash->fault_frame + RECURSION_DEPTH);
	SCOPED(map_free) struct map counts = { 0 };

	/* Outermost first, so that the functions come in the order in which they call each other.
	 */
	for (size_t i = end; i-- > crash->fault_frame;) {
		const struct frame *frame = &trace->frames.items[i];
		struct own_frame own = { .frame = frame,
					 .location = location_outermost(frame->location) };
		size_t *count = map_obtain_u64(&counts, identity_of(own), sizeof(*count), NULL);

		if (++*count == RECURSION_REPEATS)
			vector_push(&crash->recursion, own);
	}
}

/* The stack may run out at any point of the cycle, so the order must not count. */
static uint64_t hash_recursion(const struct look *look, const struct crash *crash)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < crash->recursion.count; i++) {
		struct own_frame own = crash->recursion.items[i];

		sum += function_of(own) ? identity_of(own) : hash_place(look, FNV_BASIS, own);
	}
	return sum;
}

static uint64_t hash_stack(const struct look *look, const struct crash *crash, uint64_t hash)
{
	const struct trace *trace = crash->task->trace;
	struct own_frame own = crash->place;
	SCOPED(map_free) struct map seen = { 0 };
	bool starts_in_libc = crash->signal == SIGABRT && own.frame && !function_of(own) &&
			      own.frame == &trace->frames.items[crash->fault_frame];

	/* A recursion counts once, however deep it was. */
	for (size_t steps = 0; own.frame && steps < RECURSION_DEPTH; steps++) {
		bool added;

		map_obtain_u64(&seen, identity_of(own), 1, &added);
		if (map_count(&seen) > (starts_in_libc ? SIGNED_FRAMES_UNNAMED : SIGNED_FRAMES))
			break;
		if (added)
			hash = hash_place(look, hash, own);
		if (own.location && own.location->caller) {
			own.location = own.location->caller;
			continue;
		}
		own = own_code_from(look->main_module, trace,
				    (size_t)(own.frame - trace->frames.items) + 1);
		if (!own.is_own)
			break;
	}
	return hash;
}

/* An assertion's text starts with the program's name, which may be anything. */
static const char *lasting_words(const struct crash *crash)
{
	if (crash->cause == CAUSE_ASSERTION && crash->message)
		return strstr(crash->message, "Assertion");
	return crash->exception_type;
}

void crash_sign(const struct look *look, struct crash *crash)
{
	uint64_t hash = hash_text(FNV_BASIS, crash_cause_names[crash->cause]);

	hash = hash_text(hash, sigabbrev_np(crash->signal));
	hash = hash_text(hash, lasting_words(crash));
	if (crash->recursion.count)
		hash ^= hash_recursion(look, crash);
	else
		hash = hash_stack(look, crash, hash);
	snprintf(crash->signature, sizeof(crash->signature), "%016" PRIx64, hash);
}
