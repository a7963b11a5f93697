/* Laying the waits for each lock over the timelines of its holders. */
#include "profile/contention.h"

struct lock_key {
	uint64_t pid, address;
	const char *object;
};

/* Where a wait begins or ends. */
struct edge {
	const struct profile_thread *holder;
	uint64_t time;
	int64_t change; /* in the number of waiters */
};

struct lock_work {
	struct contended_lock lock;
	VECTOR(struct edge) edges;
};

/* NULL unless the view counts cost, and it is a wait for a lock that can be told from others. */
static struct lock_work *lock_of(const struct view *view, struct map *locks,
				 const struct cost *cost)
{
	const struct wait *wait = cost->wait;

	if (!wait || !wait_is_lock(wait) || !(wait->address || wait->object) ||
	    cost->activity == ACTIVITY_ON_CPU || cost->activity == ACTIVITY_READY ||
	    !(view_activities(view->kind) & (1U << cost->activity)))
		return NULL;
	/* A file is one lock whichever process waits for it. */
	struct lock_key key = { wait->kind == WAIT_FILE_LOCK ? 0 : (uint32_t)cost->thread->pid,
				wait->address, wait->address ? NULL : wait->object };
	struct lock_work *work = map_obtain(locks, &key, sizeof(key), sizeof(*work), NULL);

	if (!work->lock.wait || (wait->object && !work->lock.wait->object)) {
		work->lock.pid = cost->thread->pid;
		work->lock.wait = wait;
	}
	return work;
}

static void collect_edges(const struct view *view, struct map *locks,
			  const struct profile_thread *waiter)
{
	vector_each(span, &waiter->spans) {
		struct lock_work *work = lock_of(view, locks, span->cost);

		if (!work)
			continue;
		const struct wait *wait = span->cost->wait;
		const struct profile_thread *holder = map_find_u64(
			&view->profile->threads, thread_key(wait->owner_pid ?: waiter->pid,
							    wait->owner_tid ?: wait->owner_pid));

		if (holder) {
			vector_push(&work->edges, (struct edge){ holder, span->start, 1 });
			vector_push(&work->edges,
				    (struct edge){ holder, span->start + span->amount, -1 });
		}
	}
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return COMPARE(a->holder->index, b->holder->index) ?: COMPARE(a->time, b->time);
}

/* Charges what the holder did from edge until end to each of the threads that waited. */
static void charge_holder(struct map *charges, const struct edge *edge, uint64_t end,
			  uint64_t waiters)
{
	const struct profile_thread *holder = edge->holder;
	const struct moment *floor = vector_floor(&holder->spans, start, edge->time);

	for (size_t i = floor ? (size_t)(floor - holder->spans.items) : 0;
	     i < holder->spans.count && holder->spans.items[i].start < end; i++) {
		const struct moment *span = &holder->spans.items[i];
		uint64_t from = MAX(span->start, edge->time);
		uint64_t to = MIN(span->start + span->amount, end);

		if (from < to) {
			struct share *share = map_obtain_u64(charges, (uintptr_t)span->cost,
							     sizeof(*share), NULL);

			share->cost = span->cost;
			share->weight += (to - from) * waiters;
		}
	}
}

/* One sweep, so that a thousand waiters cost no more than one for each of the holder's spans. */
static void find_holders(struct lock_work *work)
{
	SCOPED(map_free) struct map charges = { 0 };
	struct contended_lock *lock = &work->lock;
	int64_t waiters = 0;

	vector_sort(&work->edges, compare_edges);
	for (size_t i = 0; i + 1 < work->edges.count; i++) {
		const struct edge *edge = &work->edges.items[i];

		waiters += edge->change;
		if (waiters > 0)
			charge_holder(&charges, edge, edge[1].time, (uint64_t)waiters);
	}
	lock->unexplained = lock->lost;
	map_each(struct share, share, &charges) {
		vector_push(&lock->holders, *share);
		lock->unexplained -= MIN(share->weight, lock->unexplained);
	}
}

static size_t count_waiters(const struct contended_lock *lock)
{
	SCOPED(map_free) struct map threads = { 0 };

	vector_each(share, &lock->waiters)
		map_obtain_u64(&threads, share->cost->thread->index, 0, NULL);
	return map_count(&threads);
}

static int compare_locks(const void *left, const void *right)
{
	const struct contended_lock *a = left, *b = right;

	return COMPARE(b->lost, a->lost) ?: COMPARE(a->wait->address, b->wait->address);
}

struct contention contention_find(struct view *view)
{
	SCOPED(map_free) struct map locks = { 0 };
	struct contention found = { 0 };

	vector_each(share, &view->shares) {
		struct lock_work *work = lock_of(view, &locks, share->cost);

		if (work) {
			work->lock.lost += share->weight;
			vector_push(&work->lock.waiters, *share);
		}
	}
	vector_each(row, &view->threads)
		collect_edges(view, &locks, row->thread);
	map_each(struct lock_work, work, &locks) {
		struct contended_lock *lock = &work->lock;

		find_holders(work);
		vector_free(&work->edges);
		lock->waiter_count = count_waiters(lock);
		lock->waiting = rank_stacks(&view->paths, lock->waiters.items, lock->waiters.count);
		lock->holding = rank_stacks(&view->paths, lock->holders.items, lock->holders.count);
		vector_push(&found, *lock);
	}
	vector_sort(&found, compare_locks);
	return found;
}

void contention_release(struct contention *locks)
{
	vector_each(lock, locks) {
		vector_free(&lock->waiting);
		vector_free(&lock->holding);
		vector_free(&lock->waiters);
		vector_free(&lock->holders);
	}
	vector_free(locks);
}
