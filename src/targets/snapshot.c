/* A thread's snapshot. */
#include "targets/snapshot.h"

#include "base/digits.h"
#include "base/file.h"

const char *const thread_state_names[] = { "unknown", "running", "sleeping", "disk",
					   "stopped", "zombie",  NULL };

int run_token_open(int tasks, pid_t tid)
{
	return file_open_numbered(tasks, (uint32_t)tid, "schedstat");
}

bool run_token_read(int fd, struct run_token *token)
{
	char text[80], *at = text;

	if (file_reread_short(fd, text, sizeof(text)) <= 0)
		return false;
	token->cpu_ns = digits_take(&at, 10);
	token->ready_ns = digits_take(&at, 10);
	token->switches = digits_take(&at, 10);
	return true;
}

void snapshot_release(struct thread_snapshot *thread)
{
	free(thread->stack.bytes);
	thread->stack = (struct stack_copy){ 0 };
	free(TAKE(thread->kernel_frames));
}
