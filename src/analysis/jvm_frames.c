/* Recognising the JVM's own frames and threads. */
#include "analysis/jvm_frames.h"

#include "analysis/landmark.h"

#include <fnmatch.h>

/* The native methods in which Java code asks to wait. */
static const char *const waiting_methods[] = {
	"java.lang.Object.wait*",
	"java.lang.Thread.sleep*",
	"jdk.internal.misc.Unsafe.park",
	"java.lang.ref.Reference.waitForReferencePendingList",
	NULL,
};

static const char *const sleeping_functions[] = {
	"os::*", "Platform*::*", "Monitor::wait*", "*Semaphore::*wait*", NULL,
};

static bool is_among(const struct frame *frame, const char *const *patterns)
{
	const char *function = frame_function(frame);

	for (; function && *patterns; patterns++)
		if (fnmatch(*patterns, function, 0) == 0)
			return true;
	return false;
}

bool jvm_holds_frame(const struct frame *frame)
{
	const char *file = module_file_name(frame->module);

	return strcmp(file, "libjvm.so") == 0 || strcmp(file, "libjli.so") == 0;
}

bool jvm_frame_only_sleeps(const struct frame *frame)
{
	return jvm_holds_frame(frame) && is_among(frame, sleeping_functions);
}

static bool is_java(const struct frame *frame)
{
	return frame->location && frame->location->language == LANGUAGE_JAVA;
}

static bool is_machinery(const struct frame *frame)
{
	if (frame->is_signal || frame->guessed || is_java(frame))
		return false;
	return frame->module ? jvm_holds_frame(frame) || libc_flavour(frame->module)
			     : frame->walker == WALKER_HOTSPOT;
}

struct frame_span jvm_telling_frames(const struct trace *trace, const struct wait *wait)
{
	const struct frame *frames = trace->frames.items;
	size_t count = trace->frames.count, first = 0, end = count;

	while (first < count && is_machinery(&frames[first]))
		first++;
	while (end > 0 && is_machinery(&frames[end - 1]))
		end--;
	/* Why else a thread sleeps in the JVM, say for a collection, only those frames tell. */
	if (first == count || !is_java(&frames[first]) ||
	    !(wait->kind == WAIT_MONITOR || ((wait->idle || wait->kind == WAIT_JOIN) &&
					     is_among(&frames[first], waiting_methods))))
		first = 0;
	if (end == 0 || !is_java(&frames[end - 1]) || trace->end != END_OUTERMOST)
		end = count;
	return (struct frame_span){ first, end };
}

bool jvm_thread_rests(const struct trace *trace, const struct wait *wait)
{
	const struct frame *frames = trace->frames.items;
	size_t count = trace->frames.count;
	bool is_named = false;

	if (trace->end != END_OUTERMOST || !(wait->idle || wait->kind == WAIT_JOIN))
		return false;
	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		if (!frame->module || !is_machinery(frame))
			return false;
		is_named = is_named || (jvm_holds_frame(frame) && frame_function(frame));
		/* The launcher's thread starts the JVM on another, and waits for that. */
		if (is_named && strcmp(frame_function(frame) ?: "", "JLI_Launch") == 0)
			break;
	}
	return is_named;
}
