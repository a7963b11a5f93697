/* The timer behind --timeout. */
#include "cli/watchdog.h"

#include "base/duration.h"
#include "cli/session.h"

#include <sys/time.h>
#include <unistd.h>

/* For winding up in good order, which prints what was gathered. */
#define GRACE_NS (2 * NS_PER_S)

static void give_up(UNUSED int signal_number)
{
	static const char message[] = "sonde: timed out in a read that the kernel did not finish; "
				      "the target may hold its "
				      "memory map's lock, or a file may be on a dead mount\n";
	UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);

	_exit(EXIT_CUT_SHORT);
}

void watchdog_set(uint64_t deadline)
{
	struct itimerval timer = { 0 };

	if (deadline != DEADLINE_NEVER) {
		uint64_t now = clock_now(), left = MAX(deadline, now) - now + GRACE_NS;

		timer.it_value.tv_sec = (time_t)(left / NS_PER_S);
		timer.it_value.tv_usec = (suseconds_t)(left % NS_PER_S / NS_PER_US);
		signal(SIGALRM, give_up);
	}
	setitimer(ITIMER_REAL, &timer, NULL);
}
