/* The kinds of wait, and the questions that anyone may ask of a wait. */
#include "frames/wait.h"

#include "base/memory.h"

const struct wait_kind_row wait_kinds[] = {
	[WAIT_NONE] = { .name = "none", .noun = "" },
	[WAIT_MUTEX] = { "mutex", "mutex", .is_lock = true, .is_in_memory = true },
	[WAIT_RWLOCK] = { "rwlock", "rwlock", .is_lock = true, .is_in_memory = true },
	[WAIT_CONDVAR] = { "condvar", "condition variable", .is_for_work = true,
			   .is_in_memory = true },
	[WAIT_SEMAPHORE] = { "semaphore", "semaphore", .is_for_work = true, .is_in_memory = true },
	[WAIT_BARRIER] = { "barrier", "barrier", .is_in_memory = true },
	[WAIT_JOIN] = { "join", "thread", .is_in_memory = true },
	[WAIT_MONITOR] = { "monitor", "monitor", .is_lock = true, .is_in_memory = true },
	[WAIT_FUTEX] = { "futex", "futex", .is_lock = true, .is_in_memory = true },
	[WAIT_FILE_LOCK] = { "file-lock", "a lock on", .is_lock = true },
	[WAIT_PIPE] = { .name = "pipe", .noun = "pipe" },
	[WAIT_SOCKET] = { .name = "socket", .noun = "socket" },
	[WAIT_FILE] = { .name = "file", .noun = "file" },
	[WAIT_POLL] = { "poll", "", .is_for_work = true },
	[WAIT_ACCEPT] = { "accept", "socket", .is_for_work = true },
	[WAIT_SLEEP] = { "sleep", "sleep", .is_for_work = true },
	[WAIT_SIGNAL] = { "signal", "signal", .is_for_work = true },
	[WAIT_CHILD] = { .name = "child", .noun = "child" },
	[WAIT_CHANNEL] = { "channel", "channel", .is_for_work = true, .is_in_memory = true },
	[WAIT_OTHER] = { .name = "other", .noun = "" },
};

struct task_id wait_owner(const struct wait *wait)
{
	return wait->owner_task.kind ? wait->owner_task
				     : thread_id(wait->owner_pid, wait->owner_tid);
}

bool wait_owner_is_unknown(const struct wait *wait)
{
	return wait_is_lock(wait) && wait_kinds[wait->kind].is_in_memory &&
	       !wait_owner(wait).number && wait->owner_fate == OWNER_PRESENT;
}

bool waits_share_object(const struct wait *a, const struct wait *b)
{
	return a->kind == b->kind && a->what == b->what && a->address == b->address &&
	       a->object == b->object && a->owner_tid == b->owner_tid &&
	       a->owner_pid == b->owner_pid && a->owner_task.number == b->owner_task.number &&
	       a->descriptor == b->descriptor;
}

const struct wakers *wakers_intern(struct map *strings, const struct task_id *ids, size_t count,
				   bool needs_all)
{
	size_t size = sizeof(struct wakers) + count * sizeof(*ids);
	SCOPED(memory_drop) struct wakers *key = xmalloc(size);

	*key = (struct wakers){ count, needs_all };
	for (size_t i = 0; i < count; i++)
		key->ids[i] = ids[i];
	return map_key(map_obtain(strings, key, size, 0, NULL), NULL);
}
