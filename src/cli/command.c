/* Running a command: its operands, its targets, and once for each of them. */
#include "base/duration.h"
#include "base/file.h"
#include "cli/session.h"
#include "cli/watchdog.h"
#include "targets/live/family.h"

#include <elf.h>
#include <fcntl.h>

struct specs {
	const char **items;
	size_t count, capacity;
};

/* Whether the file is a program, as in gdb's `sonde ./program core`. */
static bool is_program(const char *path)
{
	SCOPED(fd_drop) int fd = session_spec_pid(path) ? -1 : file_open_regular(AT_FDCWD, path);
	Elf32_Ehdr header;

	return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

static const char *shift_operand(struct arguments *args)
{
	const char *first = args->operands.items[0];

	memmove(args->operands.items, args->operands.items + 1,
		--args->operands.count * sizeof(first));
	return first;
}

/* Moves the TARGETs out of the operands. */
static struct error *take_specs(const struct command *command, struct arguments *args,
				struct specs *specs)
{
	for (const char *const *pid = arguments_all(args, "pid"); pid && *pid; pid++)
		vector_push(specs, *pid);
	if (args->operands.count + specs->count >= 2 + command->min_operands &&
	    args->operands.count && is_program(args->operands.items[0]))
		arguments_add(args, &search_flags[0], shift_operand(args));
	while (args->operands.count && (specs->count == 0 || command->target == TAKES_TARGETS))
		vector_push(specs, shift_operand(args));
	if (specs->count == 0 && command->target != TAKES_MAYBE_TARGET)
		return error_new(ERROR_USAGE,
				 "%s needs a TARGET: a pid or a core file; see sonde --help",
				 command->name);
	if (specs->count && command->takes_program && !session_spec_pid(specs->items[0]))
		return error_new(ERROR_USAGE,
				 "%s needs a live process, and '%s' is no pid; to start a command, "
				 "put -- before it",
				 command->name, specs->items[0]);
	if (specs->count > 1 && command->target != TAKES_TARGETS)
		return error_new(ERROR_USAGE, "%s takes one TARGET", command->name);
	return NULL;
}

static struct error *check_operands(const struct command *command, const struct arguments *args)
{
	if (args->operands.count < command->min_operands)
		return error_new(ERROR_USAGE, "%s needs %s; see %s --help", command->name,
				 command->operands, command->name);
	if (args->operands.count > command->max_operands)
		return error_new(ERROR_USAGE, "%s has no use for '%s'; see %s --help",
				 command->name, args->operands.items[command->max_operands],
				 command->name);
	for (const char *const *map = arguments_all(args, "source-map"); map && *map; map++)
		if (!strchr(*map, '='))
			return error_new(ERROR_USAGE, "--source-map takes OLD=NEW, not '%s'", *map);
	return NULL;
}

/* Adds each process's descendants after the others, leaving out repeats. texts owns the new ones.
 */
static void add_descendants(struct specs *specs, struct map *texts)
{
	vector_each(spec, specs)
		map_intern(texts, *spec);
	for (size_t i = 0; i < specs->count; i++) {
		SCOPED(vector_drop) struct tid_list pids = { 0 };

		family_children(session_spec_pid(specs->items[i]), &pids);
		vector_each(pid, &pids) {
			SCOPED(memory_drop) char *spec = xasprintf("%d", *pid);

			if (*pid != getpid() && !map_find(texts, spec, strlen(spec)))
				vector_push(specs, map_intern(texts, spec));
		}
	}
}

static bool wants_each_descendant(const struct command *command, const struct arguments *args)
{
	return command->target == TAKES_TARGETS && arguments_has(args, "children");
}

/* One bad target doesn't cost the others. */
static void run_on_each(struct session *session, const struct command *command,
			const struct arguments *args, struct specs *specs)
{
	SCOPED(map_free) struct map texts = { 0 };
	size_t given = specs->count;
	bool any_shown = false;

	if (wants_each_descendant(command, args))
		add_descendants(specs, &texts);
	for (size_t i = 0; i < specs->count && (i == 0 || !deadline_passed(session->deadline));
	     i++) {
		if (!watchdog_take_target(specs->items[i], i,
					  i + 1 < specs->count && !session->in_shell)) {
			session_raise_status(session, EXIT_CUT_SHORT);
			any_shown = true;
			continue;
		}

		struct error *err = session_open(session, specs->items[i]);

		if (!err && any_shown && !arguments_has(args, "json"))
			sink_end_line(&session->out);
		any_shown |= !err;
		err = err ?: command->run(session, args);
		/* A descendant that has ended meanwhile was never asked for by name. */
		if (err && i >= given && err->code == ERROR_NOT_FOUND)
			error_free(TAKE(err));
		if (i + 1 < specs->count && deadline_passed(session->deadline))
			session_note_cut_short(session);
		session_show_warnings(session);
		session_report(session, err);
	}
}

/* In the shell, --children looks at the descendants and comes back to the open target. */
static struct error *run_on_open_target(struct session *session, const struct command *command,
					const struct arguments *args)
{
	if (!session->target &&
	    (command->target == TAKES_TARGET || command->target == TAKES_TARGETS))
		return error_new(ERROR_USAGE, "no target is open; use `open PID` or `open CORE`");
	if (!session->target || !wants_each_descendant(command, args))
		return command->run(session, args);

	SCOPED(memory_drop) char *spec = xstrdup(session->target_spec);
	SCOPED(vector_drop) struct specs specs = { 0 };

	vector_push(&specs, spec);
	run_on_each(session, command, args, &specs);
	return specs.count > 1 ? session_open(session, spec) : NULL;
}

struct error *command_run(struct session *session, const struct command *command, int count,
			  char **words)
{
	SCOPED(arguments_release) struct arguments args = { 0 };
	SCOPED(vector_drop) struct specs specs = { 0 };
	struct error *err = arguments_parse(command, session->in_shell, count, words, &args);

	if (!err && args.wants_help) {
		command_print_help(session, command);
		return NULL;
	}
	if (!err && command->shell_only && !session->in_shell)
		return error_new(ERROR_USAGE, "%s is a command of the shell; run `sonde shell`",
				 command->name);
	if (!err && !session->in_shell && command->target != TAKES_NO_TARGET)
		err = take_specs(command, &args, &specs);
	err = err ?: check_operands(command, &args) ?: session_prepare(session, &args);
	if (err)
		return err;
	if (specs.count > 0)
		run_on_each(session, command, &args, &specs);
	else
		err = run_on_open_target(session, command, &args);
	session_show_warnings(session);
	return err;
}
