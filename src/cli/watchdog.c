/* The thread behind --timeout. A signal's handler would not do: it can't interrupt every wait. */
#include "cli/watchdog.h"

#include "base/duration.h"
#include "base/file.h"
#include "cli/session.h"

#include <pthread.h>
#include <sched.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* For winding up in good order, which prints what was gathered. */
#define GRACE_NS (2 * NS_PER_S)

/* Tells the sonde that takes over which targets to pass by, each between two spaces. */
#define TARGETS_TRIED "SONDE_TARGETS_TRIED"

static struct {
	pthread_mutex_t lock;
	int timer;
	char *tried;  /* as TARGETS_TRIED is to be */
	char *target; /* the one in hand, or NULL */
	bool more_follow;
} dog = { .lock = PTHREAD_MUTEX_INITIALIZER, .timer = -1 };

/* Starting afresh ends the thread that is stuck, and so lets go of whatever it had stopped. */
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
	if (words.count > 1 && setenv(TARGETS_TRIED, dog.tried, true) == 0)
		execv("/proc/self/exe", words.items);
}

static void *keep_watch(UNUSED void *context)
{
	uint64_t expirations;
	struct sink err = { .file = fdopen(STDERR_FILENO, "w") };

	while (read(dog.timer, &expirations, sizeof(expirations)) < 0)
		continue;
	pthread_mutex_lock(&dog.lock);
	if (err.file) {
		sink_line(
			&err, STYLE_PLAIN,
			"sonde: %s%stimed out in a read that the kernel did not finish; the target "
			"may hold its memory map's lock, or a file may be on a dead mount",
			dog.target ?: "", dog.target ? ": " : "");
		fflush(err.file);
	}
	if (dog.more_follow)
		go_on_afresh();
	_exit(EXIT_CUT_SHORT);
}

static void start_thread(void)
{
	sigset_t all, before;
	pthread_t thread;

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

void watchdog_set(uint64_t deadline)
{
	struct itimerspec timer = { 0 };

	if (deadline != DEADLINE_NEVER) {
		uint64_t end = MAX(deadline, clock_now()) + GRACE_NS;

		timer.it_value =
			(struct timespec){ (time_t)(end / NS_PER_S), (long)(end % NS_PER_S) };
		/* What is in the buffer would be lost with the program. */
		fflush(stdout);
		if (dog.timer < 0)
			start_thread();
	}
	if (dog.timer >= 0)
		timerfd_settime(dog.timer, TFD_TIMER_ABSTIME, &timer, NULL);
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
