/*
 * killer SIGNAL TRIES PID COMMAND...: runs the command again and again, and sends it the signal at
 * a seeded instant after it has begun to trace PID. Prints how many tries left a thread stopped,
 * and how many hit while PID was traced.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int status_has(const char *path, const char *text)
{
	char status[4096] = "";
	int fd = open(path, O_RDONLY);

	if (read(fd, status, sizeof status - 1) < 0)
		abort();
	close(fd);
	return strstr(status, text) != NULL;
}

int main(int argc, char **argv)
{
	int stuck = 0, hits = 0;
	char pattern[64];
	glob_t threads;

	if (argc < 5)
		return 2;
	snprintf(pattern, sizeof pattern, "/proc/%s/task/*/status", argv[3]);
	glob(pattern, 0, NULL, &threads);
	srandom(1);
	for (int try = 0; try < atoi(argv[2]); try++) {
		const char *watched = threads.gl_pathv[random() % threads.gl_pathc];
		pid_t child = fork();
		int ended = 0, left = 0;

		if (child == 0) {
			dup2(open("/dev/null", O_WRONLY), 1);
			dup2(1, 2);
			_exit(execv(argv[4], argv + 4));
		}
		while (status_has(watched, "TracerPid:\t0") &&
		       !(ended = waitpid(child, NULL, WNOHANG)))
			;
		if (!ended) {
			for (volatile long spin = random() % 200000; spin > 0; spin--)
				;
			kill(child, atoi(argv[1]));
			waitpid(child, NULL, 0);
			hits++;
		}
		for (size_t i = 0; i < threads.gl_pathc; i++)
			left |= status_has(threads.gl_pathv[i], "State:\tt") ||
				status_has(threads.gl_pathv[i], "State:\tT");
		stuck += left;
	}
	printf("%d %d\n", stuck, hits);
	return 0;
}
