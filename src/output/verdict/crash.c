/* Putting a crash into words, and into JSON. */
#include "output/verdict/crash.h"

#include "output/own_frame.h"
#include "analysis/frame_json.h"

#include <inttypes.h>
#include <signal.h>

#define RECURSION_SHOWN 12

static const char *const cause_words[] = {
	[CAUSE_NULL_POINTER] = "null pointer dereference",
	[CAUSE_NULL_CALL] = "call through a null pointer",
	[CAUSE_BAD_POINTER] = "bad pointer",
	[CAUSE_STACK_OVERFLOW] = "stack overflow",
	[CAUSE_ASSERTION] = "failed assertion",
	[CAUSE_HEAP_CORRUPTION] = "heap corruption",
	[CAUSE_UNCAUGHT_EXCEPTION] = "uncaught exception",
	[CAUSE_ABORT] = "abort",
	[CAUSE_DIVIDE_BY_ZERO] = "division by zero",
	[CAUSE_OUT_OF_MEMORY] = "out of memory",
	[CAUSE_OTHER] = NULL,
};

struct signal_name {
	char text[16];
};

static struct signal_name name_signal(int signal)
{
	struct signal_name name;

	snprintf(name.text, sizeof(name.text), "SIG%s", sigabbrev_np(signal) ?: "?");
	return name;
}

static void add_cause(struct text *text, const struct crash *crash)
{
	if (crash->was_sent && crash->sender)
		text_add(text, "sent by process %d", crash->sender);
	else if (crash->was_sent)
		text_add(text, "sent by another process");
	else
		text_add(text, "%s", cause_words[crash->cause] ?: sigdescr_np(crash->signal) ?: "Unknown signal");
	if (crash->has_address && crash->cause != CAUSE_STACK_OVERFLOW &&
	    crash->cause != CAUSE_NULL_CALL)
		text_add(text, " at 0x%" PRIx64, crash->address);
}

char *crash_summary(const struct crash *crash)
{
	struct text text = { 0 };
	const char *name = crash->task->name;

	text_add(&text, "%s: %s, ", crash->was_sent ? "Killed" : "Crash",
		 name_signal(crash->signal).text);
	add_cause(&text, crash);
	text_add(&text, ", in thread %d", crash->task->carrier);
	if (name)
		text_add(&text, " \"%s\"", name);
	if (crash->place.frame) {
		text_add(&text, ", in ");
		own_frame_add(&text, crash->place);
	}
	if (crash->message)
		text_add(&text, ": %s", crash->message);
	return text_take(&text);
}

static void print_recursion(struct sink *sink, const struct crash *crash)
{
	size_t count = crash->recursion.count;

	sink_print(sink, STYLE_PLAIN, "  The calls that repeat: ");
	for (size_t i = 0; i <= MIN(count, RECURSION_SHOWN); i++) {
		SCOPED(memory_drop) char *name = own_frame_name(crash->recursion.items[i % count]);

		sink_print(sink, STYLE_PLAIN, "%s", i ? " -> " : "");
		sink_print(sink, STYLE_FUNCTION, "%s", i == RECURSION_SHOWN ? "..." : name);
	}
	sink_end_line(sink);
}

void crash_print_headline(struct sink *sink, const struct crash *crash)
{
	SCOPED(memory_drop) char *summary = crash_summary(crash);

	sink_line(sink, STYLE_ALARM, "%s", summary);
	if (crash->recursion.count)
		print_recursion(sink, crash);
	if (crash->was_handled && crash->final_signal)
		sink_line(sink, STYLE_PLAIN, "  A handler caught it, and the process died of %s.",
			  name_signal(crash->final_signal).text);
	else if (crash->was_handled)
		sink_line(sink, STYLE_PLAIN, "  A handler caught it, and has not returned.");
	sink_line(sink, STYLE_DIM, "  signature %s", crash->signature);
}

static json_t *recursion_json(const struct crash *crash)
{
	json_t *names = json_array();

	for (size_t i = 0; i < crash->recursion.count; i++) {
		SCOPED(memory_drop) char *name = own_frame_name(crash->recursion.items[i]);

		json_array_append_new(names, json_text(name));
	}
	return names;
}

json_t *crash_json(const struct crash *crash)
{
	const struct own_frame *place = &crash->place;
	json_t *object = json_pack(
		"{s:s, s:i, s:s, s:s, s:o, s:o, s:s, s:o, s:b}", "kind", "crash", "thread",
		crash->task->carrier, "signal", name_signal(crash->signal).text, "cause",
		crash_cause_names[crash->cause], "address",
		crash->has_address ? json_address(crash->address) : json_null(), "message",
		json_text(crash->message), "signature", crash->signature, "frame",
		place->frame ? frame_json(place->frame, place->location) : json_null(), "handled",
		crash->was_handled);

	if (crash->was_handled && crash->final_signal)
		json_object_set_new(object, "final_signal",
				    json_text(name_signal(crash->final_signal).text));
	if (crash->was_sent)
		json_object_set_new(object, "sender_pid", json_known(crash->sender));
	if (crash->exception_type)
		json_object_set_new(object, "exception_type", json_text(crash->exception_type));
	if (crash->recursion.count)
		json_object_set_new(object, "cycle", recursion_json(crash));
	return object;
}
