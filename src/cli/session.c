/* The session: outputs, symbols, the open target and its last look. */
#include "cli/session.h"

#include "analysis/values/focus.h"
#include "base/duration.h"
#include "base/mapped_files.h"
#include "cli/watchdog.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DEFAULT_MAX_FRAMES 4096
#define DEFAULT_WIDTH 100
#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)

static struct sink sink_for(FILE *file)
{
	struct sink sink = { .file = file,
			     .is_terminal = isatty(fileno(file)),
			     .width = DEFAULT_WIDTH };
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");
	struct winsize size;

	sink.color = sink.is_terminal && !(no_color && *no_color) &&
		     !(term && strcmp(term, "dumb") == 0);
	if (sink.is_terminal && ioctl(fileno(file), TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
		sink.width = size.ws_col;
	return sink;
}

void session_init(struct session *session)
{
	*session = (struct session){ .out = sink_for(stdout),
				     .err = sink_for(stderr),
				     .deadline = DEADLINE_NEVER };
	for (int number = 1; number < SIGRTMIN; number++) {
		struct sigaction action;

		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&session->ignored_signals, number);
	}
	/* A descriptor for each thread may be more than the soft limit allows. */
	getrlimit(RLIMIT_NOFILE, &session->descriptor_limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ session->descriptor_limit.rlim_max,
						   session->descriptor_limit.rlim_max });
}

void session_close(struct session *session)
{
	target_catalog_free(TAKE(session->catalog));
	look_free(TAKE(session->look));
	inspector_free(TAKE(session->inspector));
	target_close(TAKE(session->target));
	free(TAKE(session->target_spec));
	session->task = session->frame = 0;
	session->selected = (struct task_id){ 0 };
}

void session_release(struct session *session)
{
	session_close(session);
	if (session->modules)
		module_store_free(session->modules);
	arguments_release(&session->search);
	warnings_clear(&session->warnings);
	free(session->recording);
}

/* Keeps the flags that say where files are, and tells whether there were any. */
static struct error *take_search_flags(struct session *session, const struct arguments *args,
				       bool *any)
{
	for (const struct flag *flag = search_flags; flag->name; flag++)
		for (const char *const *text = arguments_all(args, flag->name); text && *text;
		     text++)
			if (flag->type == FLAG_PATH && access(*text, F_OK) != 0)
				return error_advise(
					error_from_errno(errno, "--%s %s", flag->name, *text),
					"check the path");
	for (const struct flag *flag = search_flags; flag->name; flag++)
		for (const char *const *text = arguments_all(args, flag->name); text && *text;
		     text++) {
			arguments_add(&session->search, flag, *text);
			*any = true;
		}
	return NULL;
}

static struct task_id selected_task(const struct session *session)
{
	return session->look ? session->look->tasks.items[session->task].id : session->selected;
}

static void set_deadline(struct session *session, uint64_t deadline)
{
	session->deadline = deadline;
	module_store_set_deadline(session->modules, deadline);
}

struct error *session_prepare(struct session *session, const struct arguments *args)
{
	uint64_t timeout = arguments_duration(args, "timeout", 0);
	SCOPED(memory_drop) char *spec = NULL;
	struct task_id selected = selected_task(session);
	size_t frame = session->frame;
	bool search_changed = false;
	struct error *err = take_search_flags(session, args, &search_changed);

	if (err)
		return err;
	if (search_changed || !session->modules) {
		struct module_search search = {
			.exe = arguments_text(&session->search, "exe"),
			.sysroot = arguments_text(&session->search, "sysroot"),
			.debug_dirs = arguments_all(&session->search, "debug-dir"),
			.source_maps = arguments_all(&session->search, "source-map"),
			.debuginfod = arguments_has(&session->search, "debuginfod"),
		};

		spec = TAKE(session->target_spec);
		session_close(session);
		if (session->modules)
			module_store_free(session->modules);
		session->modules = module_store_new(&search, &session->warnings);
	}
	session->has_timeout = arguments_has(args, "timeout");
	set_deadline(session, timeout ? clock_now() + timeout : DEADLINE_NEVER);
	if (!spec || (err = session_open(session, spec)))
		return err;
	session->selected = selected;
	session->frame = frame;
	return NULL;
}

struct error *session_no_target_error(void)
{
	return error_new(ERROR_USAGE, "no target is open; use `open PID` or `open CORE`");
}

void session_renew_modules(struct session *session)
{
	SCOPED(memory_drop) char *spec = TAKE(session->target_spec);
	uint64_t deadline = session->deadline;
	bool has_timeout = session->has_timeout;

	session_close(session);
	module_store_free(TAKE(session->modules));
	/* With no flags and no target, nothing in it can fail. */
	error_free(session_prepare(session, &(struct arguments){ 0 }));
	session->has_timeout = has_timeout;
	set_deadline(session, deadline);
	if (spec)
		error_free(session_open(session, spec));
}

static void show_progress(void *context, uint64_t bytes)
{
	struct session *session = context;
	uint64_t now = clock_now();

	if (bytes == 0 ? !session->progress_shown_at
		       : now - session->progress_shown_at < PROGRESS_INTERVAL_NS)
		return;
	session->progress_shown_at = bytes ? now : 0;
	fputs("\r\033[K", session->err.file);
	if (bytes)
		fprintf(session->err.file, "sonde: %" PRIu64 " MiB so far", bytes >> 20);
	fflush(session->err.file);
}

struct target_context session_target_context(struct session *session)
{
	return (struct target_context){
		.modules = session->modules,
		.warnings = &session->warnings,
		.deadline = session->deadline,
		.progress = session->err.is_terminal ? show_progress : NULL,
		.progress_context = session,
	};
}

pid_t session_spec_pid(const char *spec)
{
	if (!*spec || spec[strspn(spec, "0123456789")])
		return 0;
	/* No process has the largest id, so a number that is too large is simply not found. */
	return (pid_t)MIN(strtoull(spec, NULL, 10), INT_MAX);
}

uint64_t session_live_deadline(const struct session *session)
{
	return session->has_timeout ? session->deadline : clock_now() + LIVE_TIMEOUT_NS;
}

static uint64_t look_deadline(const struct session *session, bool is_live)
{
	return is_live ? session_live_deadline(session) : session->deadline;
}

struct error *session_open(struct session *session, const char *spec)
{
	SCOPED(memory_drop) char *copy = xstrdup(spec);
	struct target_context context = session_target_context(session);
	pid_t pid = session_spec_pid(spec);
	struct target *t = NULL;

	session_flush_warnings(session);
	watchdog_set(look_deadline(session, pid > 0));

	struct error *err = pid || strcmp(spec, "0") == 0 ? process_open(pid, &context, &t)
							  : core_open(spec, &context, &t);

	watchdog_set(DEADLINE_NEVER);
	if (err)
		return err;
	session_close(session);
	session->target = t;
	session->target_spec = TAKE(copy);
	session->inspector = inspector_new(t);
	return NULL;
}

struct look_options session_look_options(const struct session *session,
					 const struct arguments *args)
{
	return (struct look_options){
		.symbols = arguments_choice(args, "symbols", SYMBOLS_FULL),
		.stop = arguments_choice(args, "stop", arguments_has(args, "all") ? STOP_NEVER : STOP_AUTO),
		.unwind = {
			.method = arguments_choice(args, "unwinder", UNWIND_AUTO),
			.max_frames = arguments_count(args, "max-frames", DEFAULT_MAX_FRAMES),
		},
		.deadline = look_deadline(session, session->target && target_is_live(session->target)),
		.threads = arguments_all(args, "thread"),
		.leave_tasks = arguments_has(args, "no-tasks"),
	};
}

struct error *session_look(struct session *session, const struct look_options *options)
{
	struct task_id selected = selected_task(session);
	struct look *look = NULL;

	module_store_set_deadline(session->modules, options->deadline);
	watchdog_set(options->deadline);

	struct error *err = inspector_look(session->inspector, options, &look);

	watchdog_set(DEADLINE_NEVER);
	if (err)
		return err;

	const struct task *same = task_list_find(&look->tasks, selected);

	if (!same)
		session->frame = 0;
	else if (session->look)
		session->frame = frame_place_follow(&session->look->tasks.items[session->task],
						    session->frame, same);
	look_free(session->look);
	session->look = look;
	session->task = same ? (size_t)(same - look->tasks.items) : 0;
	if (look->cut_short)
		session_note_cut_short(session);
	return NULL;
}

void session_note_cut_short(struct session *session)
{
	warnings_add(&session->warnings, WARNING_TIMEOUT,
		     interrupted ? "interrupted; this is what was gathered"
				 : "cut short by --timeout; this is what was gathered");
	session_raise_status(session, EXIT_CUT_SHORT);
}

void session_raise_status(struct session *session, enum exit_status status)
{
	session->status = MAX(session->status, status);
}

void session_check_files(struct session *session)
{
	watchdog_set(look_deadline(session, target_is_live(session->target)));
	module_store_check_files(session->modules);
	watchdog_set(DEADLINE_NEVER);
}

void session_print_warning(struct session *session, const char *message)
{
	fflush(session->out.file);
	sink_print(&session->err, STYLE_WARNING, "sonde: warning: ");
	sink_line(&session->err, STYLE_PLAIN, "%s", message);
}

void session_show_warnings(struct session *session)
{
	mapped_files_report(&session->warnings);
	while (session->warnings_shown < session->warnings.list.count)
		session_print_warning(
			session, session->warnings.list.items[session->warnings_shown++].message);
}

void session_flush_warnings(struct session *session)
{
	session_show_warnings(session);
	warnings_clear(&session->warnings);
	session->warnings_shown = 0;
}

bool session_reader_left(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	return poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP));
}

void session_report(struct session *session, struct error *err)
{
	if (!err || (err->code == ERROR_BROKEN_PIPE && session_reader_left())) {
		error_free(err);
		return;
	}
	fflush(session->out.file);
	sink_print(&session->err, STYLE_ALARM, "sonde: ");
	sink_line(&session->err, STYLE_PLAIN, "%s", err->message);
	session_raise_status(session, err->code == ERROR_USAGE     ? EXIT_USAGE
				      : err->code == ERROR_TIMEOUT ? EXIT_CUT_SHORT
								   : EXIT_FAILED);
	error_free(err);
}
