/* Telling of a stall. */
#include "output/report/stall.h"

#include "analysis/frame_json.h"
#include "base/duration.h"
#include "output/own_frame.h"
#include "output/stacks/stacks.h"
#include "output/verdict/words.h"
#include "output/wait.h"

#include <time.h>

static void add_place(struct text *text, const char *before, struct seen_task seen)
{
	struct own_frame own = own_code_top(seen.look->main_module, seen.task->trace);

	if (own.frame) {
		text_add(text, "%s", before);
		own_frame_add(text, own);
	}
}

static char *summarize(const struct stall_account *stall)
{
	SCOPED(memory_drop) char *waits = stall->wait ? wait_describe(stall->wait) : NULL;
	const struct task *holder = stall->holder.task;
	bool is_inferred = stall->wait && stall->wait->evidence == EVIDENCE_INFERRED;
	struct text text = { 0 };

	text_add(&text, "Thread %ju \"%s\" ", (uintmax_t)stall->id.number, stall->name);
	if (!stall->stalled.task) {
		text_add(&text, "%s, but moved on before it could be looked at.",
			 stall->is_of_loop ? "kept its event loop from polling" : "was blocked");
		return text_take(&text);
	}
	text_add(&text, "%s", waits ?: "keeps its event loop from polling");
	if (waits && stall->is_of_loop && !stall->wait->stalled_loop)
		text_add(&text, ", holding up its event loop");
	add_place(&text, ", in ", stall->stalled);
	if (holder) {
		text_add(&text, "; it is %sheld up by %ju \"%s\"", is_inferred ? "probably " : "",
			 (uintmax_t)holder->id.number, holder->name ?: "");
		add_place(&text, ", in ", stall->holder);
	}
	text_add(&text, ".");
	return text_take(&text);
}

static json_t *frames_json(const struct task *task)
{
	json_t *frames = json_array();

	for (size_t i = 0; task && i < task->trace->frames.count; i++) {
		const struct frame *frame = &task->trace->frames.items[i];
		const struct location *location = frame->location;

		do
			json_array_append_new(frames, frame_json(frame, location));
		while (location && (location = location->caller));
	}
	return frames;
}

static json_t *holder_json(const struct task *task)
{
	if (!task)
		return json_null();
	return json_pack("{so so so so so}", "pid", json_known(task->id.pid), "tid",
			 json_known(task->carrier), "name", json_text(task->name), "frames",
			 frames_json(task), "wait", wait_json(&task->wait));
}

json_t *stall_start_json(const struct stall_account *stall)
{
	SCOPED(memory_drop) char *summary = summarize(stall);

	return json_pack("{ss ss sf sI sI sI so sI sI sb so so so so so so}", "format",
			 "sonde.stall/1", "event", "start", "time", stall->time, "duration_us",
			 (json_int_t)(stall->duration / NS_PER_US), "pid",
			 (json_int_t)stall->id.pid, "tid", (json_int_t)stall->id.number, "name",
			 json_text(stall->name), "number", (json_int_t)stall->number, "count",
			 (json_int_t)stall->count, "event_loop", stall->is_of_loop, "summary",
			 json_text(summary), "verdict",
			 json_text(stall->verdict ? verdict_names[stall->verdict->kind] : NULL),
			 "frames", frames_json(stall->stalled.task), "wait",
			 stall->wait ? wait_json(stall->wait) : json_null(), "holder",
			 holder_json(stall->holder.task), "dump", json_text(stall->dump));
}

void stall_json_end(json_t *event, uint64_t duration)
{
	json_object_set_new(event, "event", json_string("end"));
	json_object_set_new(event, "duration_us", json_integer((json_int_t)(duration / NS_PER_US)));
}

static void print_clock(struct sink *sink, double time)
{
	time_t seconds = (time_t)time;
	struct tm local;
	char text[32] = "";

	if (localtime_r(&seconds, &local))
		strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S", &local);
	sink_print(sink, STYLE_DIM, "%s.%03d  ", text, (int)((time - (double)seconds) * 1000));
}

static void print_stack(struct sink *sink, struct seen_task seen)
{
	struct task_set tasks = { &seen.task, 1, 1 };

	if (seen.task)
		stacks_print_tasks(sink, &(struct stacks_view){ .look = seen.look }, &tasks);
}

void stall_print_start(struct sink *sink, const struct stall_account *stall)
{
	SCOPED(memory_drop) char *summary = summarize(stall);
	SCOPED(memory_drop) char *verdict = stall->verdict ? verdict_summary(stall->verdict) : NULL;

	print_clock(sink, stall->time);
	sink_line(sink, STYLE_ALARM, "Stall %zu, in process %jd, for %s so far", stall->number,
		  (intmax_t)stall->id.pid, duration_format(stall->duration).text);
	sink_line(sink, STYLE_WARNING, "%s", summary);
	if (verdict)
		sink_line(sink, STYLE_PLAIN, "%s", verdict);
	if (stall->dump)
		sink_line(sink, STYLE_DIM, "Saved as %s", stall->dump);
	print_stack(sink, stall->stalled);
	print_stack(sink, stall->holder);
	sink_end_line(sink);
}

void stall_print_end(struct sink *sink, const json_t *event)
{
	int64_t count = member_integer(event, "count");
	struct duration_text length =
		duration_format((uint64_t)member_integer(event, "duration_us") * NS_PER_US);

	print_clock(sink, json_number_value(json_object_get(event, "time")));
	sink_print(sink, STYLE_HEADING, "Stall %jd lasted %s",
		   (intmax_t)member_integer(event, "number"), length.text);
	if (count > 1)
		sink_print(sink, STYLE_PLAIN, " in thread %jd; %jd times so far",
			   (intmax_t)member_integer(event, "tid"), (intmax_t)count);
	if (count > 1 && member_text(event, "dump"))
		sink_print(sink, STYLE_DIM, "; saved as %s", member_text(event, "dump"));
	sink_end_line(sink);
}
