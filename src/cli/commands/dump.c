/* `sonde dump`: saves a live process as a small ELF core. */
#include "cli/commands/dump.h"

#include "analysis/dump.h"
#include "base/duration.h"
#include "cli/session.h"
#include "cli/watchdog.h"
#include "targets/dump/write.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#define KIB 1024.0

static const struct flag flags[] = {
	{ "output", 'o', FLAG_PATH, "FILE",
	  "where to write it (NAME.PID.core); - is standard output", NULL },
	{ "full", 0, FLAG_SWITCH, NULL, "save all of the process's memory", NULL },
	{ 0 },
};

/* A process chooses its own name, so that can't be trusted as part of a path. */
char *dump_name_stem(const struct target_info *info)
{
	char *name = xasprintf("%s.%d", *info->name ? info->name : "process", info->pid);

	for (char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && (c == name || !strchr("._+-", *c)))
			*c = '_';
	return name;
}

static struct error *choose_path(const struct target_info *info, const char *given, char **out)
{
	SCOPED(memory_drop) char *stem = dump_name_stem(info);
	SCOPED(memory_drop) char *name = concat(stem, ".core", NULL);
	struct stat status;

	if (!given)
		*out = TAKE(name);
	else if (stat(given, &status) == 0 && S_ISDIR(status.st_mode))
		*out = concat(given, "/", name, NULL);
	else
		*out = xstrdup(given);
	if (lstat(*out, &status) == 0 && !S_ISREG(status.st_mode))
		return error_new(ERROR_UNSUPPORTED,
				 "%s is not a regular file, and a dump would replace it; "
				 "give another name, or -o - for standard output",
				 *out);
	return NULL;
}

static struct error *create_beside(const char *path, struct sparse_file *file)
{
	SCOPED(memory_drop) char *copy = xstrdup(path);

	return error_advise(sparse_file_create(dirname(copy), file),
			    "choose another place with -o");
}

static struct error *copy_out(const struct sparse_file *file, FILE *stream)
{
	char chunk[BUFSIZ];
	ssize_t got;

	for (off_t offset = 0; (got = pread(file->fd, chunk, sizeof(chunk), offset)) > 0;
	     offset += got)
		if (fwrite(chunk, (size_t)got, 1, stream) != 1)
			break;
	return got || fflush(stream) ? error_from_errno(errno, "writing") : NULL;
}

/* Gives the number of threads that it saved. */
static struct error *save(struct session *session, const struct arguments *args,
			  struct sparse_file *file, size_t *threads)
{
	struct look_options options = session_look_options(session, args);
	struct target_context context = session_target_context(session);
	SCOPED(page_log_drop) struct page_log *log = page_log_new(session->target);
	bool full = arguments_has(args, "full"), cut_short = false;

	watchdog_set(options.deadline);
	struct error *err = dump_gather(log, &options, &cut_short);

	watchdog_set(DEADLINE_NEVER);
	if (err)
		return err;
	if (cut_short)
		session_note_cut_short(session);
	/* What a look gathered in time is written in any case. */
	if (!full)
		context.deadline = DEADLINE_NEVER;
	*threads = map_count(&log->threads);
	return dump_write(log, full, &context, file);
}

static void report(struct session *session, const char *path, size_t threads, double size)
{
	bool large = size >= KIB * KIB;

	sink_line(&session->out, STYLE_PLAIN, "wrote %s: %zu thread%s of process %d, %.1f %s", path,
		  threads, plural(threads), session->target->info.pid,
		  size / (large ? KIB * KIB : KIB), large ? "MiB" : "KiB");
}

static struct error *dump_to_stdout(struct session *session, const struct arguments *args)
{
	SCOPED(sparse_file_release) struct sparse_file file = { .fd = -1 };
	size_t threads = 0;

	if (session->out.is_terminal)
		return error_new(ERROR_USAGE, "a dump is binary; redirect it, or give -o FILE");
	struct error *err =
		sparse_file_create_scratch(&file) ?: save(session, args, &file, &threads);

	return error_wrap(err ?: copy_out(&file, session->out.file), "no dump was written");
}

static struct error *run_dump(struct session *session, const struct arguments *args)
{
	const char *given = arguments_text(args, "output");
	SCOPED(sparse_file_release) struct sparse_file file = { .fd = -1 };
	size_t threads = 0;
	SCOPED(memory_drop) char *path = NULL;

	if (!target_is_live(session->target))
		return error_new(ERROR_UNSUPPORTED, "%s is a core already; give a process id",
				 session->target_spec);
	if (given && strcmp(given, "-") == 0)
		return dump_to_stdout(session, args);
	struct error *err = choose_path(&session->target->info, given, &path);

	if (err)
		return err;
	err = create_beside(path, &file) ?: save(session, args, &file, &threads) ?: sparse_file_publish(&file, path);
	if (err)
		return error_wrap(err, "%s was not written", path);
	report(session, path, threads, (double)file.size);
	return NULL;
}

const struct command dump_command = {
	.name = "dump",
	.summary = "save a live process as a small ELF core",
	.details = "The core holds what `stacks` and `why` need, and gdb opens it too. "
		   "The process runs on.",
	.target = TAKES_TARGET,
	.shared = SHARED_LOOK,
	.flags = flags,
	.run = run_dump,
};
