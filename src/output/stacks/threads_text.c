/* A look's threads as a table, one to a line. */
#include "runtimes/own_code.h"
#include "base/duration.h"
#include "output/command_line.h"
#include "output/stacks/stacks.h"
#include "output/own_frame.h"
#include "output/wait.h"

#define ID_WIDTH 9
#define STATE_WIDTH 10
#define CPU_WIDTH 8
#define NAME_WIDTH_MAX 32
#define COMMAND_WIDTH_MAX 56
#define FUNCTION_WIDTH_MAX 32

struct columns {
	size_t tid, name, state, cpu, function, wait;
};

struct row {
	const struct task *task;
	char *name, *function;
};

static void print_row(struct sink *sink, const struct row *row, struct columns at)
{
	const struct task *task = row->task;
	const struct thread_snapshot *snapshot = task->thread;
	SCOPED(memory_drop) char *wait = wait_describe_with_age(&task->wait);

	if (at.tid)
		sink_print(sink, STYLE_PLAIN, "%-*d", ID_WIDTH, (int)task->id.pid);
	sink_print(sink, STYLE_PLAIN, "%d", snapshot->tid);
	sink_pad(sink, at.name);
	sink_print_within(sink, STYLE_PLAIN, row->name, at.state - at.name - 2);
	sink_pad(sink, at.state);
	sink_print(sink, STYLE_PLAIN, "%s", task_state_names[task->state]);
	sink_pad(sink, at.cpu);
	sink_print(sink, STYLE_PLAIN, "%s",
		   snapshot->cpu_known ? duration_format(snapshot->token.cpu_ns).text : "-");
	sink_pad(sink, at.function);
	sink_print_within(sink, STYLE_FUNCTION, row->function, FUNCTION_WIDTH_MAX);
	if (wait) {
		sink_pad(sink, at.wait);
		sink_print(sink, task->wait.idle ? STYLE_DIM : STYLE_WARNING, "%s", wait);
	}
	sink_end_line(sink);
}

/* Among many processes, a command line tells a first thread from its namesakes. */
static struct row make_row(const struct look *look, const struct task *task, bool among_many)
{
	struct own_frame top = own_code_top(look->main_module, task->trace);

	return (struct row){
		.task = task,
		.name = among_many && task->carrier == look->info.pid
				? command_line_shorten(look_command(look), COMMAND_WIDTH_MAX)
				: xstrdup(task->name ?: "-"),
		.function = top.named_caller ? xasprintf("under %s", top.named_caller)
					     : own_frame_name(top),
	};
}

void threads_print_text(struct sink *sink, const struct look_list *looks)
{
	SCOPED(vector_drop) VECTOR(struct row) rows = { 0 };
	size_t name_width = strlen("NAME"), function_width = strlen("FUNCTION");
	bool are_many = looks->count > 1;
	struct columns at = { .tid = are_many ? ID_WIDTH : 0 };

	vector_each(look, looks)
		for (size_t i = 0; i < (*look)->threads.count; i++)
			vector_push(&rows, make_row(*look, &(*look)->tasks.items[i], are_many));
	vector_each(row, &rows) {
		name_width = MAX(name_width, sink_text_width(row->name));
		function_width = MAX(function_width, sink_text_width(row->function));
	}
	at.name = at.tid + ID_WIDTH;
	at.state = at.name + MIN(name_width, are_many ? COMMAND_WIDTH_MAX : NAME_WIDTH_MAX) + 2;
	at.cpu = at.state + STATE_WIDTH;
	at.function = at.cpu + CPU_WIDTH;
	at.wait = at.function + MIN(function_width, FUNCTION_WIDTH_MAX) + 2;
	sink_line(sink, STYLE_HEADING, "%-*s%-*s%-*s%-*s%-*s%-*s%s", (int)at.tid,
		  are_many ? "PID" : "", ID_WIDTH, "TID", (int)(at.state - at.name), "NAME",
		  STATE_WIDTH, "STATE", CPU_WIDTH, "CPU", (int)(at.wait - at.function), "FUNCTION",
		  "WAIT");
	vector_each(row, &rows) {
		print_row(sink, row, at);
		free(row->name);
		free(row->function);
	}
}
