/* A thread's snapshot. */
#include "targets/snapshot.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

const char *const thread_state_names[] = { "unknown", "running", "sleeping", "disk",
					   "stopped", "zombie",  NULL };

int run_token_open(int tasks, pid_t tid)
{
	char path[32];

	snprintf(path, sizeof(path), "%d/schedstat", tid);
	return file_open(tasks, path, O_RDONLY);
}

bool run_token_read(int fd, struct run_token *token)
{
	char text[80], *at = text;
	ssize_t length = fd < 0 ? 0 : pread(fd, text, sizeof(text) - 1, 0);

	if (length <= 0)
		return false;
	text[length] = '\0';
	token->cpu_ns = strtoull(at, &at, 10);
	token->ready_ns = strtoull(at, &at, 10);
	token->switches = strtoull(at, &at, 10);
	return true;
}

void snapshot_release(struct thread_snapshot *thread)
{
	free(thread->stack.bytes);
	thread->stack = (struct stack_copy){ 0 };
	free(TAKE(thread->kernel_frames));
}
