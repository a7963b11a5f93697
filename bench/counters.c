/* counters PID SECONDS: the plain way to find the threads that ran. At 100 Hz, reads the schedstat
 * of each. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define RATE_HZ 100
#define THREADS_MAX 20000

static int files[THREADS_MAX];

int main(int argc, char **argv)
{
	char text[300];
	size_t count = 0;
	struct timespec due;
	struct rlimit limit;

	if (argc != 3 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return 2;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	snprintf(text, sizeof(text), "/proc/%s/task", argv[1]);

	DIR *tasks = opendir(text);

	for (struct dirent *task; tasks && count < THREADS_MAX && (task = readdir(tasks));) {
		snprintf(text, sizeof(text), "%s/schedstat", task->d_name);
		if (task->d_name[0] != '.')
			files[count++] = openat(dirfd(tasks), text, O_RDONLY);
	}
	clock_gettime(CLOCK_MONOTONIC, &due);
	for (int tick = 0; tick < RATE_HZ * atoi(argv[2]); tick++) {
		for (size_t i = 0; i < count; i++)
			if (pread(files[i], text, sizeof(text), 0) <= 0)
				return 1;
		due.tv_nsec += 1000000000 / RATE_HZ;
		due.tv_sec += due.tv_nsec / 1000000000;
		due.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
	return count == 0;
}
