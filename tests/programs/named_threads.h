/* Starting named threads, and knowing when they have all come to rest. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

struct named_job {
	const char *name;
	void (*run)(void);
};

static void *thread_main(void *argument)
{
	struct named_job job = *(struct named_job *)argument;

	prctl(PR_SET_NAME, job.name);
	job.run();
	return argument;
}

static inline pthread_t start_thread(const char *name, void (*run)(void))
{
	struct named_job *job = (struct named_job *)malloc(sizeof(*job));
	pthread_t thread;

	job->name = name;
	job->run = run;
	if (pthread_create(&thread, NULL, thread_main, job))
		abort();
	return thread;
}

static inline int count_running_threads(void)
{
	DIR *tasks = opendir("/proc/self/task");
	int running = 0;

	for (struct dirent *task; (task = readdir(tasks));) {
		char path[300], stat[128] = "";

		snprintf(path, sizeof(path), "%s/stat", task->d_name);
		int fd = task->d_name[0] == '.' ? -1 : openat(dirfd(tasks), path, O_RDONLY);

		if (fd >= 0 && read(fd, stat, sizeof(stat) - 1) > 0)
			running += strstr(stat, ") R") || strstr(stat, ") D");
		if (fd >= 0)
			close(fd);
	}
	closedir(tasks);
	return running;
}

/* Waits until every other thread has been seen asleep several times in a row. */
static inline void await_sleepers(void)
{
	for (int calm = 0; calm < 3; usleep(1000))
		calm = count_running_threads() > 1 ? 0 : calm + 1;
}

static inline void say_ready(void)
{
	if (write(STDOUT_FILENO, "ready\n", 6) < 0)
		_exit(1);
}

static inline void announce_ready(void)
{
	await_sleepers();
	say_ready();
}

/* Runs the job of that name in this thread. */
static inline void run_named(const struct named_job *jobs, size_t count, const char *name)
{
	size_t i = 0;

	while (i < count && strcmp(jobs[i].name, name) != 0)
		i++;
	if (i == count)
		exit(2);
	jobs[i].run();
	__asm__ volatile("" ::: "memory");
}
