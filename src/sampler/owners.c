/* Following the owners of locks, which change hands while their other waiters sleep on. */
#include "sampler/sampled.h"

#include "base/duration.h"

/* An owner that the ticks don't see is asked after less often, the longer it stays the same. */
#define PAUSE_PART 4
#define PAUSE_MAX_NS (250 * NS_PER_MS)
/* A search of all processes for a file's holders may take one part in this many of the time. */
#define SEARCH_PART 50

struct awaited_lock {
	struct thread_list waiters;
	uint64_t changed_at, due;
	bool was_free;
};

struct wait owners_read_wait(const struct sampled_thread *thread)
{
	struct sampled_process *process = thread->process;
	struct sampling *sampling = process->sampling;
	struct task task = look_thread_task(process->pid, &thread->look);

	task.wait = wait_decode(process->decoder, &task);
	if (task.wait.kind != WAIT_FILE_LOCK)
		return task.wait;

	uint64_t start = clock_now();
	bool searches = start >= sampling->search_due;

	if (searches)
		peer_finder_release(&sampling->peers);
	map_free(&sampling->peers.answers);
	wait_find_peers(&sampling->peers, process->target, &task);
	if (searches)
		sampling->search_due = start + SEARCH_PART * (clock_now() - start);
	return task.wait;
}

void owners_set_wait(struct sampled_thread *thread, struct wait wait)
{
	struct sampled_process *process = thread->process;
	struct awaited_lock *old = TAKE(thread->lock);

	thread->wait = wait;
	if (wait_is_lock(&wait)) {
		/* The waiters for one file may want parts of it that have different holders. */
		const uint64_t key[] = { wait.kind, wait.address ?: (uintptr_t)thread };

		thread->lock = map_obtain(&process->locks, key, sizeof(key), sizeof(*old), NULL);
		thread->lock->changed_at = thread->lock->due = process->sampling->now;
	}
	if (thread->lock == old)
		return;
	if (thread->lock)
		vector_push(&thread->lock->waiters, thread);
	if (!old)
		return;
	thread_list_remove(&old->waiters, thread);
	if (old->waiters.count == 0) {
		vector_free(&old->waiters);
		map_remove(&process->locks, old);
	}
}

static bool may_have_changed(const struct awaited_lock *lock, const struct sampled_thread *waiter,
			     bool any_ran)
{
	const struct sampled_process *process = waiter->process;
	const struct sampled_thread *owner =
		map_find_u64(&process->threads, (uint64_t)waiter->wait.owner_tid);

	if (lock->was_free || (owner && owner->has_run))
		return true;
	return process->sampling->now >= lock->due &&
	       (any_ran || waiter->wait.owner_pid != process->pid);
}

static bool has_same_owner(const struct wait *a, const struct wait *b)
{
	return a->owner_pid == b->owner_pid && a->owner_tid == b->owner_tid &&
	       a->owner_task.number == b->owner_task.number && a->owner_fate == b->owner_fate &&
	       a->address == b->address;
}

/* A monitor's address is followed too, since a collector moves its object. */
static void take_owner(struct sampled_thread *thread, const struct wait *now)
{
	struct wait wait = thread->wait;

	wait.owner_pid = now->owner_pid;
	wait.owner_tid = now->owner_tid;
	wait.owner_task = now->owner_task;
	wait.owner_fate = now->owner_fate;
	wait.evidence = now->evidence;
	wait.address = now->address;
	sampled_thread_amend_wait(thread, &wait);
}

static void follow_lock(struct awaited_lock *lock, const struct sampled_thread *waiter)
{
	uint64_t now = waiter->process->sampling->now;
	struct wait seen = owners_read_wait(waiter);

	/* Between two owners, a lock may not even look like one. */
	if (seen.kind != waiter->wait.kind || seen.object != waiter->wait.object)
		seen = (struct wait){ .address = waiter->wait.address };
	/* That moment is brief, so a lock counts as having no owner only the second time. */
	lock->was_free = !lock->was_free && waiter->wait.owner_pid && !seen.owner_pid;
	vector_each(each, &lock->waiters) {
		if (lock->was_free || (*each)->has_run || has_same_owner(&(*each)->wait, &seen) ||
		    seen.owner_tid == sampled_thread_id(*each))
			continue;
		take_owner(*each, &seen);
		lock->changed_at = now;
	}
	lock->due = now + MIN((now - lock->changed_at) / PAUSE_PART, PAUSE_MAX_NS);
}

void owners_follow(struct sampled_process *process, bool any_ran)
{
	map_each(struct awaited_lock, lock, &process->locks) {
		/* The one that has waited least is the least likely to have been given the lock. */
		size_t count = lock->waiters.count;

		while (count && lock->waiters.items[count - 1]->has_run)
			count--;
		if (count && may_have_changed(lock, lock->waiters.items[count - 1], any_ran))
			follow_lock(lock, lock->waiters.items[count - 1]);
	}
}
