/*
 * A child queues numbered real-time signals to this process until the file "enough" exists. Prints
 * "ready", and in the end "in order: COUNT", or which signal was lost, repeated or out of order.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile int expected, finished;

static void take(int number, siginfo_t *info, void *context)
{
	int value = info->si_value.sival_int;

	(void)number, (void)context;
	finished = value < 0;
	if ((finished ? -value : value) != expected++)
		dprintf(1, "got %d in place of %d\n", value, expected - 1), _exit(1);
}

int main(void)
{
	pid_t receiver = getpid();

	sigaction(SIGRTMIN, &(struct sigaction){ .sa_sigaction = take, .sa_flags = SA_SIGINFO },
		  NULL);
	for (int sent = 0, child = fork() == 0; child; sent++) {
		int last = sent > 0 && access("enough", F_OK) == 0;

		while (sigqueue(receiver, SIGRTMIN,
				(union sigval){ .sival_int = last ? -sent : sent }))
			usleep(100);
		if (last)
			_exit(0);
		if (sent % 64 == 0)
			usleep(50);
	}
	dprintf(1, "ready\n");
	while (!finished)
		;
	dprintf(1, "in order: %d\n", expected);
	return 0;
}
