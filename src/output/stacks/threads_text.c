/* A look's threads as a table, one to a line. */
#include "runtimes/own_code.h"
#include "base/duration.h"
#include "output/stacks/stacks.h"
#include "output/own_frame.h"
#include "output/wait.h"

#define TID_WIDTH 9
#define STATE_WIDTH 10
#define CPU_WIDTH 8
#define NAME_WIDTH_MAX 32
#define FUNCTION_WIDTH_MAX 32

struct columns {
	size_t state, cpu, function, wait;
};

static void print_row(struct sink *sink, const struct task *task, const char *function,
		      struct columns at)
{
	const struct thread_snapshot *snapshot = task->thread;
	SCOPED(memory_drop) char *wait = wait_describe_with_age(&task->wait);

	sink_print(sink, STYLE_PLAIN, "%d", snapshot->tid);
	sink_pad(sink, TID_WIDTH);
	sink_print_within(sink, STYLE_PLAIN, task->name ?: "-", NAME_WIDTH_MAX);
	sink_pad(sink, at.state);
	sink_print(sink, STYLE_PLAIN, "%s", task_state_names[task->state]);
	sink_pad(sink, at.cpu);
	sink_print(sink, STYLE_PLAIN, "%s",
		   snapshot->cpu_known ? duration_format(snapshot->token.cpu_ns).text : "-");
	sink_pad(sink, at.function);
	sink_print_within(sink, STYLE_FUNCTION, function, FUNCTION_WIDTH_MAX);
	if (wait) {
		sink_pad(sink, at.wait);
		sink_print(sink, task->wait.idle ? STYLE_DIM : STYLE_WARNING, "%s", wait);
	}
	sink_end_line(sink);
}

void threads_print_text(struct sink *sink, const struct stacks_view *view)
{
	const struct look *look = view->look;
	SCOPED(vector_drop) VECTOR(char *) functions = { 0 };
	size_t name_width = strlen("NAME"), function_width = strlen("FUNCTION");
	struct columns at;

	for (size_t i = 0; i < look->threads.count; i++) {
		const struct task *task = &look->tasks.items[i];
		struct own_frame top = own_code_top(look->main_module, task->trace);

		vector_push(&functions, top.named_caller ? xasprintf("under %s", top.named_caller)
							 : own_frame_name(top));
		name_width = MAX(name_width, sink_text_width(task->name ?: ""));
		function_width = MAX(function_width, sink_text_width(*vector_last(&functions)));
	}
	at.state = TID_WIDTH + MIN(name_width, NAME_WIDTH_MAX) + 2;
	at.cpu = at.state + STATE_WIDTH;
	at.function = at.cpu + CPU_WIDTH;
	at.wait = at.function + MIN(function_width, FUNCTION_WIDTH_MAX) + 2;
	sink_line(sink, STYLE_HEADING, "%-*s%-*s%-*s%-*s%-*s%s", TID_WIDTH, "TID",
		  (int)(at.state - TID_WIDTH), "NAME", STATE_WIDTH, "STATE", CPU_WIDTH, "CPU",
		  (int)(at.wait - at.function), "FUNCTION", "WAIT");
	for (size_t i = 0; i < functions.count; i++) {
		print_row(sink, &look->tasks.items[i], functions.items[i], at);
		free(functions.items[i]);
	}
}
