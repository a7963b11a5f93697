/* Traces. */
#include "frames/trace.h"

const char *const native_walker_names[] = { "registers", "cfi",  "prologue", "libunwind",
					    "fp",        "scan", NULL };

const char *const trace_end_names[] = { "outermost",
					"no-unwind-info",
					"unreadable-memory",
					"corrupt-stack",
					"frame-limit",
					"no-registers",
					"moved",
					NULL };

void trace_release(struct trace *trace)
{
	vector_free(&trace->frames);
	vector_free(&trace->registers);
}

static void frame_name(struct frame *frame, enum symbol_level level)
{
	if (!frame->named_by_runtime && frame->module && level != SYMBOLS_NONE)
		frame->location = module_locate(frame->module, frame_lookup_offset(frame), level);
}

void trace_name(struct trace *trace, enum symbol_level level)
{
	vector_each(frame, &trace->frames)
		frame_name(frame, level);
	frame_name(&trace->created_by, level);
}
