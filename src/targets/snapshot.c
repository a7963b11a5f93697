/* A thread's snapshot. */
#include "targets/snapshot.h"

const char *const thread_state_names[] = { "unknown", "running", "sleeping", "disk",
					   "stopped", "zombie",  NULL };

void snapshot_release(struct thread_snapshot *thread)
{
	free(thread->stack.bytes);
	thread->stack = (struct stack_copy){ 0 };
	free(TAKE(thread->kernel_frames));
}
