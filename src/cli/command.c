/* Running a command: its operands, its targets, and once for each of them. */
#include "base/duration.h"
#include "base/file.h"
#include "cli/many/roster.h"
#include "cli/watchdog.h"

#include <elf.h>
#include <fcntl.h>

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

static bool needs_target(const struct command *command)
{
	return command->target == TAKES_TARGET || command->target == TAKES_TARGETS;
}

/* Moves the TARGETs out of the operands. */
static struct error *take_specs(const struct command *command, struct arguments *args,
				struct roster *roster)
{
	bool takes_many = command_takes_many(command);

	for (const char *const *pid = arguments_all(args, "pid"); pid && *pid; pid++)
		roster_add(roster, *pid);
	if (args->operands.count + roster->entries.count >= 2 + command->min_operands &&
	    args->operands.count && is_program(args->operands.items[0]))
		arguments_add(args, &search_flags[0], shift_operand(args));
	while (args->operands.count && (roster->entries.count == 0 || takes_many))
		roster_add(roster, shift_operand(args));
	if (roster->entries.count == 0 && needs_target(command) && !roster_is_searched(args))
		return error_new(ERROR_USAGE,
				 "%s needs a TARGET: a pid or a core file%s; see sonde --help",
				 command->name, takes_many ? ", or --name, --cgroup or --all" : "");
	if (roster->entries.count > 1 && !takes_many)
		return error_new(ERROR_USAGE, "%s takes one TARGET", command->name);
	return NULL;
}

static struct error *check_operands(const struct command *command, const struct arguments *args)
{
	if (args->operands.count < command->min_operands)
		return error_new(ERROR_USAGE, "%s needs %s; see %s --help", command->name,
				 command->operands, command->name);
	if (args->operands.count > command->max_operands)
		return error_new(ERROR_USAGE, "%s has an extra argument '%s'; see %s --help",
				 command->name, args->operands.items[command->max_operands],
				 command->name);
	for (const char *const *map = arguments_all(args, "source-map"); map && *map; map++)
		if (!strchr(*map, '='))
			return error_new(ERROR_USAGE, "--source-map takes OLD=NEW, not '%s'", *map);
	return NULL;
}

static bool wants_each_descendant(const struct command *command, const struct arguments *args)
{
	return command->target == TAKES_TARGETS && arguments_has(args, "children");
}

/* One bad target doesn't cost the others. */
static struct error *run_on_each(struct session *session, const struct command *command,
				 const struct arguments *args, struct roster *roster)
{
	size_t count = roster->entries.count;
	bool any_shown = false;

	for (size_t i = 0; i < count && (i == 0 || !deadline_passed(session->deadline)); i++) {
		const struct roster_entry *entry = &roster->entries.items[i];

		if (!watchdog_take_target(entry->spec, i, i + 1 < count)) {
			session_raise_status(session, EXIT_CUT_SHORT);
			any_shown = true;
			continue;
		}

		struct error *err = session_open(session, entry->spec);

		if (!err && any_shown && !arguments_has(args, "json"))
			sink_end_line(&session->out);
		any_shown |= !err;
		err = err ?: command->run(session, args);
		if (i + 1 < count && deadline_passed(session->deadline))
			session_note_cut_short(session);
		session_show_warnings(session);
		roster_report(session, roster, entry, err);
	}
	return roster_conclude(session, roster);
}

static bool runs_together(const struct command *command, const struct arguments *args,
			  const struct roster *roster)
{
	vector_each(entry, &roster->entries)
		if (!entry->pid)
			return false;
	return roster->entries.count > 1 && command->run_together &&
	       !(command->runs_apart && command->runs_apart(args));
}

/* In the shell, a command that went through other processes comes back to the open target. */
static struct error *run_on_roster(struct session *session, const struct command *command,
				   const struct arguments *args, struct roster *roster)
{
	SCOPED(memory_drop)
	char *before = session->target_spec ? xstrdup(session->target_spec) : NULL;

	if (wants_each_descendant(command, args))
		roster_add_descendants(roster);
	if (runs_together(command, args, roster))
		return command->run_together(session, args, roster)
			       ?: roster_conclude(session, roster);

	struct error *err = run_on_each(session, command, args, roster);

	if (before && strcmp(before, session->target_spec) != 0)
		session_report(session, session_open(session, before));
	else if (session->in_shell && !before)
		session_close(session);
	return err;
}

static struct error *run_on_processes(struct session *session, const struct command *command,
				      const struct arguments *args, struct roster *roster)
{
	vector_each(entry, &roster->entries)
		if (!entry->pid)
			return error_new(ERROR_USAGE,
					 "%s needs a live process, and '%s' is not a pid; %s",
					 command->name, entry->spec,
					 command->takes_program && !session->in_shell
						 ? "to start a command, put -- before it"
						 : "for a core use stacks or why");
	session->roster = roster;

	struct error *err = command->run(session, args);

	session->roster = NULL;
	return err;
}

/* In the shell, the open target stands where the command line has its operands. */
static struct error *take_open_target(const struct session *session, const struct command *command,
				      const struct arguments *args, struct roster *roster)
{
	if (roster_is_searched(args) || args->program)
		return NULL;
	if (!session->target && needs_target(command))
		return session_no_target_error();
	if (session->target &&
	    (wants_each_descendant(command, args) || command->target == TAKES_PROCESSES))
		roster_add(roster, session->target_spec);
	return NULL;
}

struct error *command_run(struct session *session, const struct command *command, int count,
			  char **words)
{
	SCOPED(arguments_release) struct arguments args = { 0 };
	SCOPED(roster_release) struct roster roster = { 0 };
	struct error *err = arguments_parse(command, session->in_shell, count, words, &args);

	if (!err && args.wants_help) {
		command_print_help(session, command);
		return NULL;
	}
	if (!err && command->shell_only && !session->in_shell)
		return error_new(ERROR_USAGE, "%s is a command of the shell; run `sonde shell`",
				 command->name);
	if (!err && !session->in_shell && command->target != TAKES_NO_TARGET)
		err = take_specs(command, &args, &roster);
	err = err ?: check_operands(command, &args) ?: session_prepare(session, &args);
	if (!err && session->in_shell) {
		watchdog_forbid_fresh_start();
		err = take_open_target(session, command, &args, &roster);
		if (session->target && needs_target(command))
			session_check_files(session);
	}
	if (command->defaults_to_all && !roster.entries.count && !roster_is_searched(&args))
		roster_choose_all(&args);
	err = err ?: roster_search(&roster, &args);
	if (err)
		return err;
	if (command->target == TAKES_PROCESSES)
		err = run_on_processes(session, command, &args, &roster);
	else if (roster.entries.count)
		err = run_on_roster(session, command, &args, &roster);
	else
		err = command->run(session, &args);
	session_show_warnings(session);
	return err;
}
