/* Ending on SIGINT or SIGTERM, even from inside a library that never looks at the flag. */
#include "cli/interrupt.h"

#include "base/duration.h"
#include "cli/session.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#define GRACE_SECONDS 2

/* timeout(1) and sudo can deliver one request twice: to sonde, and to its process group. */
#define ECHO_NS (100 * NS_PER_MS)

static timer_t grace;
static bool has_grace;
static volatile uint64_t interrupted_at;
static void (*volatile last_act)(void);

void interrupt_set_last_act(void (*act)(void))
{
	last_act = act;
}

void interrupt_do_last_act(void)
{
	if (last_act)
		last_act();
}

/* The kernel releases whatever thread an exiting tracer holds. */
static void end_unless_heeded(UNUSED int signal_number)
{
	static const char message[] =
		"sonde: interrupted, and exited before the work was finished\n";

	if (!interrupted)
		return;
	interrupt_do_last_act();

	UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);

	_exit(EXIT_CUT_SHORT);
}

static void note_interrupt(int signal_number)
{
	int saved_errno = errno;

	if (!interrupted) {
		interrupted_at = clock_now();
		if (has_grace)
			timer_settime(grace, 0,
				      &(struct itimerspec){ .it_value.tv_sec = GRACE_SECONDS },
				      NULL);
	} else if (clock_now() - interrupted_at > ECHO_NS) {
		end_unless_heeded(signal_number);
	}
	interrupted = signal_number;
	errno = saved_errno;
}

void interrupt_catch_signals(void)
{
	/* No SA_RESTART, so that a blocked read returns and sees the flag. */
	struct sigaction first = { .sa_handler = note_interrupt };
	struct sigaction late = { .sa_handler = end_unless_heeded, .sa_flags = SA_RESTART };
	struct sigevent expiry = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN };

	has_grace = sigaction(SIGRTMIN, &late, NULL) == 0 &&
		    timer_create(CLOCK_MONOTONIC, &expiry, &grace) == 0;
	sigaction(SIGINT, &first, NULL);
	sigaction(SIGTERM, &first, NULL);
}
