/* The table of commands, and the flags that they share. */
#include "cli/command.h"

#include "base/names.h"
#include "cli/many/roster.h"

extern const struct command stacks_command, threads_command, why_command, top_command, dump_command,
	symbolize_command, sample_command, watch_command, report_command, diff_command,
	annotate_command, shell_command, open_command, close_command, backtrace_command,
	thread_command, task_command, frame_command, up_command, down_command, regs_command,
	locals_command, print_command, ptype_command, x_command, list_command, disasm_command,
	maps_command, modules_command, help_command, quit_command;

const struct command *const commands[] = {
	&stacks_command,  &threads_command,   &why_command,       &top_command,
	&dump_command,    &symbolize_command, &sample_command,    &watch_command,
	&report_command,  &diff_command,      &annotate_command,  &shell_command,
	&open_command,    &close_command,     &backtrace_command, &thread_command,
	&task_command,    &frame_command,     &up_command,        &down_command,
	&regs_command,    &locals_command,    &print_command,     &ptype_command,
	&x_command,       &list_command,      &disasm_command,    &maps_command,
	&modules_command, &help_command,      &quit_command,      NULL,
};

static const struct flag json_flags[] = {
	{ .name = "json", .help = "print JSON, one document to a line" },
	{ 0 },
};

static const struct flag symbol_flags[] = {
	{ "symbols", 0, FLAG_CHOICE, "LEVEL",
	  "none: module and offset; basic: functions too; full (the default): files, lines and "
	  "inlined calls too",
	  symbol_level_names },
	{ 0 },
};

const struct flag search_flags[] = {
	{ "exe", 0, FLAG_PATH, "FILE", "the executable, where it isn't at its recorded path",
	  NULL },
	{ "sysroot", 0, FLAG_PATH, "DIR", "look for the target's files under DIR", NULL },
	{ "debug-dir", 0, FLAG_PATH, "DIR", "also look for debug files under DIR (repeatable)",
	  NULL },
	{ "source-map", 0, FLAG_TEXT, "OLD=NEW",
	  "find sources that were under OLD under NEW (repeatable)", NULL },
	{ .name = "debuginfod", .help = "fetch missing files from the servers in DEBUGINFOD_URLS" },
	{ 0 },
};

static const struct flag look_flags[] = {
	{ "stop", 0, FLAG_CHOICE, "WHEN",
	  "auto (the default): stop a thread only if its stack can't be read otherwise; all: stop "
	  "every "
	  "thread for one consistent instant, which cuts short a partly done read or write; never: "
	  "use no ptrace",
	  stop_policy_names },
	{ "timeout", 0, FLAG_DURATION, "DURATION",
	  "give up after this long and print what was gathered (30s for a live process; 0 for "
	  "never)",
	  NULL },
	{ "unwinder", 0, FLAG_CHOICE, "WHICH",
	  "auto, or libunwind to check sonde's own unwinder against", unwind_method_names },
	{ 0 },
};

static const struct flag target_flags[] = {
	{ "pid", 'p', FLAG_COUNT, "PID", "the process to inspect", NULL },
	{ 0 },
};

const struct command *command_find(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (strcmp((*command)->name, name) == 0 ||
		    ((*command)->aliases && names_find((*command)->aliases, name) >= 0))
			return *command;
	return NULL;
}

size_t command_flags(const struct command *command, bool in_shell,
		     const struct flag *out[COMMAND_FLAGS_MAX])
{
	const struct flag *lists[] = {
		command->flags,
		command->target != TAKES_NO_TARGET && !in_shell ? target_flags : NULL,
		command_takes_many(command) ? roster_flags : NULL,
		command->shared & SHARED_JSON ? json_flags : NULL,
		command->shared & SHARED_NAMING ? symbol_flags : NULL,
		command->shared & SHARED_NAMING ? search_flags : NULL,
		command->shared & SHARED_LOOK ? look_flags : NULL,
	};
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const struct flag *flag = lists[i];
		     flag && flag->name && count < COMMAND_FLAGS_MAX; flag++)
			out[count++] = flag;
	return count;
}
