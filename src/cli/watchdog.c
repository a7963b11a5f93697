/* The thread behind --timeout. A signal's handler would not do: it can't interrupt every wait. */
#include "cli/watchdog.h"

#include "base/duration.h"
#include "base/file.h"
#include "cli/interrupt.h"
#include "cli/session.h"
#include "targets/live/family.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* For winding up in good order, which prints what was gathered. */
#define GRACE_NS (2 * NS_PER_S)

/* With other processes waiting their turn, a read of one is given up after so long. */
#define CHECK_EVERY_MS 1000
#define STUCK_CHECKS_MAX 3

/* These tell the sonde that takes over which targets to pass by, each between two spaces. */
#define TARGETS_TRIED "SONDE_TARGETS_TRIED"
#define PROCESSES_WEDGED "SONDE_PROCESSES_WEDGED"

static struct {
	pthread_mutex_t lock;
	int timer;
	char *tried;  /* as TARGETS_TRIED is to be */
	char *target; /* the one in hand, or NULL */
	bool more_follow;
	bool is_one_of_many;
	pid_t in_hand; /* of many; 0 if none is */
	bool may_not_restart;
	bool has_started;
} dog = { .lock = PTHREAD_MUTEX_INITIALIZER, .timer = -1 };

/* Running sonde again ends the thread that is stuck, which releases whatever it had stopped. */
static void go_on_afresh(void)
{
	SCOPED(stream_drop) FILE *file = fopen("/proc/self/cmdline", "re");
	SCOPED(vector_drop) VECTOR(char *) words = { 0 };
	sigset_t none;

	for (;;) {
		size_t size = 0;
		char **word = vector_append(&words);

		if (!file || getdelim(word, &size, '\0', file) < 0) {
			free(TAKE(*word));
			break;
		}
	}
	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	if (words.count > 1)
		execv("/proc/self/exe", words.items);
}

static void read_main_thread(const char *name, char *text, size_t capacity)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/task/%d/%s", getpid(), name);
	if (file_read_short(AT_FDCWD, path, text, capacity) < 0)
		text[0] = '\0';
}

/* The process whose file in /proc the main thread sleeps in a read of, or 0. */
static pid_t find_process_being_read(void)
{
	static const char prefix[] = "/proc/";
	struct kinship kin;
	char text[256], path[64], *rest;

	read_main_thread("syscall", text, sizeof(text));

	long call = strtol(text, &rest, 10);

	if (rest == text || (call != SYS_read && call != SYS_pread64))
		return 0;
	snprintf(path, sizeof(path), "/proc/self/task/%d/fd/%ld", getpid(), strtol(rest, NULL, 16));

	SCOPED(memory_drop) char *file = file_read_link(AT_FDCWD, path);

	if (!file || strncmp(file, prefix, strlen(prefix)) != 0)
		return 0;
	return family_read((pid_t)strtol(file + strlen(prefix), NULL, 10), &kin) ? kin.pid : 0;
}

static bool has_others_waiting(void)
{
	pthread_mutex_lock(&dog.lock);

	bool has_others = (dog.is_one_of_many || dog.more_follow) && !dog.may_not_restart;

	pthread_mutex_unlock(&dog.lock);
	return has_others;
}

/* Returns at the deadline, or once others have waited long enough behind one read. */
static void wait_for_trouble(void)
{
	struct pollfd timer = { .fd = dog.timer, .events = POLLIN };
	char counters[80], before[sizeof(counters)] = "";

	for (int stuck = 0; stuck < STUCK_CHECKS_MAX && poll(&timer, 1, CHECK_EVERY_MS) <= 0;) {
		if (!has_others_waiting() || !find_process_being_read()) {
			stuck = 0;
			continue;
		}
		read_main_thread("schedstat", counters, sizeof(counters));
		stuck = strcmp(counters, before) == 0 ? stuck + 1 : 1;
		memcpy(before, counters, sizeof(before));
	}
}

/* Gives whether a fresh start would get any further. */
static bool note_what_to_pass_by(pid_t wedged)
{
	if (!dog.is_one_of_many)
		return dog.more_follow && setenv(TARGETS_TRIED, dog.tried, true) == 0;

	SCOPED(memory_drop)
	char *list = xasprintf("%s %d ", getenv(PROCESSES_WEDGED) ?: "", wedged);

	return wedged && !watchdog_was_wedged(wedged) && setenv(PROCESSES_WEDGED, list, true) == 0;
}

static void *keep_watch(UNUSED void *context)
{
	struct sink err = { .file = fdopen(STDERR_FILENO, "w") };

	wait_for_trouble();
	pthread_mutex_lock(&dog.lock);

	pid_t wedged = dog.is_one_of_many ? find_process_being_read() ?: dog.in_hand : 0;

	interrupt_do_last_act();
	if (err.file) {
		sink_print(&err, STYLE_PLAIN, "sonde: ");
		if (wedged)
			sink_print(&err, STYLE_PLAIN, "%d: ", wedged);
		else if (dog.target && !dog.is_one_of_many)
			sink_print(&err, STYLE_PLAIN, "%s: ", dog.target);
		sink_line(&err, STYLE_PLAIN,
			  "timed out in a read that the kernel did not finish; the target may hold "
			  "its memory map's lock, or a file may be on a dead mount");
		fflush(err.file);
	}
	if (!dog.may_not_restart && note_what_to_pass_by(wedged))
		go_on_afresh();
	_exit(EXIT_CUT_SHORT);
}

static void start_thread(void)
{
	sigset_t all, before;
	pthread_t thread;

	dog.has_started = true;
	dog.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	/* Signals are for the thread that waits on the target. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (dog.timer >= 0 && pthread_create(&thread, NULL, keep_watch, NULL) == 0)
		pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	/* A table of descriptors that threads share takes milliseconds to grow. */
	unshare(CLONE_FILES);
}

static void set_timer(uint64_t deadline, bool is_one_of_many, pid_t in_hand)
{
	struct itimerspec timer = { 0 };

	pthread_mutex_lock(&dog.lock);
	dog.is_one_of_many = is_one_of_many;
	dog.in_hand = in_hand;
	pthread_mutex_unlock(&dog.lock);
	if (deadline != DEADLINE_NEVER) {
		uint64_t end = MAX(deadline, clock_now()) + GRACE_NS;

		timer.it_value =
			(struct timespec){ (time_t)(end / NS_PER_S), (long)(end % NS_PER_S) };
	}
	if (deadline != DEADLINE_NEVER || is_one_of_many) {
		/* What is in the buffer would be lost with the program. */
		fflush(stdout);
		if (!dog.has_started)
			start_thread();
	}
	if (dog.timer >= 0)
		timerfd_settime(dog.timer, TFD_TIMER_ABSTIME, &timer, NULL);
}

void watchdog_set(uint64_t deadline)
{
	set_timer(deadline, false, 0);
}

void watchdog_guard_one_of_many(pid_t pid, uint64_t deadline)
{
	set_timer(deadline, true, pid);
}

bool watchdog_was_wedged(pid_t pid)
{
	char key[16];

	snprintf(key, sizeof(key), " %d ", pid);
	return strstr(getenv(PROCESSES_WEDGED) ?: "", key);
}

void watchdog_list_wedged(struct tid_list *pids)
{
	char *rest = getenv(PROCESSES_WEDGED);

	for (long pid; rest && (pid = strtol(rest, &rest, 10)) > 0;)
		vector_push(pids, (pid_t)pid);
}

void watchdog_forbid_fresh_start(void)
{
	pthread_mutex_lock(&dog.lock);
	dog.may_not_restart = true;
	pthread_mutex_unlock(&dog.lock);
}

bool watchdog_take_target(const char *spec, size_t position, bool more_follow)
{
	/* Descendants may come in another order next time, and a path may hold spaces. */
	SCOPED(memory_drop)
	char *key =
		session_spec_pid(spec) ? xasprintf(" %s ", spec) : xasprintf(" #%zu ", position);
	const char *inherited = getenv(TARGETS_TRIED) ?: "";

	if (strstr(inherited, key))
		return false;
	pthread_mutex_lock(&dog.lock);
	dog.tried = reconcat(dog.tried, dog.tried ?: inherited, key, NULL);
	dog.target = reconcat(dog.target, spec, NULL);
	dog.more_follow = more_follow;
	pthread_mutex_unlock(&dog.lock);
	return true;
}
