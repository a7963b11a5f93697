/* Laying the waits for each lock over the timelines of its holders. */
#include "profile/contention.h"

#include "targets/live/family.h"

/* Two monitors that are both waited for in this many slices of the time can't be one that moved. */
#define SLICES 1024
#define SLICES_SHARED_MIN 8
#define WORD_BITS 64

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
	uint64_t slices[SLICES / WORD_BITS]; /* a bit for each in which it was waited for */
	struct lock_work *moved_from;        /* the same monitor at an earlier address, or NULL */
};

struct work_list {
	struct lock_work **items;
	size_t count, capacity;
};

struct search {
	struct view *view;
	struct map locks; /* struct lock_work, by struct lock_key */
};

/* NULL unless the view counts cost, and it is a wait for a lock that can be told from others. */
static struct lock_work *lock_of(struct search *search, const struct cost *cost, bool make)
{
	const struct wait *wait = cost->wait;

	if (!wait || !wait_is_lock(wait) || !(wait->address || wait->object) ||
	    cost->activity == ACTIVITY_ON_CPU || cost->activity == ACTIVITY_READY ||
	    !(view_activities(search->view->kind) & (1U << cost->activity)))
		return NULL;
	/* A file is one lock whichever process waits for it. */
	struct lock_key key = { wait->kind == WAIT_FILE_LOCK ? 0 : (uint32_t)cost->thread->pid,
				wait->address, wait->address ? NULL : wait->object };
	struct lock_work *work =
		make ? map_obtain(&search->locks, &key, sizeof(key), sizeof(*work), NULL)
		     : map_find(&search->locks, &key, sizeof(key));

	return work && work->moved_from ? work->moved_from : work;
}

static void add_waiter(struct search *search, const struct share *share)
{
	const struct cost *cost = share->cost;
	struct lock_work *work = lock_of(search, cost, true);

	if (!work)
		return;
	if (!work->lock.wait || (cost->wait->object && !work->lock.wait->object)) {
		work->lock.pid = cost->thread->pid;
		work->lock.wait = cost->wait;
	}
	work->lock.lost += share->weight;
	vector_push(&work->lock.waiters, *share);
}

/* A file's lock names only a process, which tells the thread if that has just one. */
const struct profile_thread *contention_holder(const struct profile *profile,
					       const struct cost *cost)
{
	const struct wait *wait = cost->wait;

	if (!wait || !(wait->owner_pid || wait->owner_tid))
		return NULL;
	if (wait->owner_tid)
		return map_find_u64(
			&profile->threads,
			thread_key(wait->owner_pid ?: cost->thread->pid, wait->owner_tid));
	const struct profile_thread **only =
		map_find_u64(&profile->only_threads, (uint64_t)wait->owner_pid);

	return only ? *only : NULL;
}

static void mark_slices(const struct profile *profile, struct lock_work *work,
			const struct moment *span)
{
	uint64_t width = profile_duration(profile) / SLICES + 1;
	uint64_t start = span->start - profile->options.from;

	for (uint64_t i = start / width; i <= (start + span->amount) / width && i < SLICES; i++)
		work->slices[i / WORD_BITS] |= UINT64_C(1) << i % WORD_BITS;
}

static void collect_edges(struct search *search, const struct profile_thread *waiter)
{
	vector_each(span, &waiter->spans) {
		struct lock_work *work = lock_of(search, span->cost, false);

		if (!work)
			continue;
		const struct profile_thread *holder =
			contention_holder(search->view->profile, span->cost);

		mark_slices(search->view->profile, work, span);
		if (holder) {
			vector_push(&work->edges, (struct edge){ holder, span->start, 1 });
			vector_push(&work->edges,
				    (struct edge){ holder, span->start + span->amount, -1 });
		}
	}
}

static bool are_contended_together(const struct lock_work *a, const struct lock_work *b)
{
	int in_a = 0, in_b = 0, in_both = 0;

	for (size_t i = 0; i < ARRAY_SIZE(a->slices); i++) {
		in_a += __builtin_popcountll(a->slices[i]);
		in_b += __builtin_popcountll(b->slices[i]);
		in_both += __builtin_popcountll(a->slices[i] & b->slices[i]);
	}
	return in_both >= SLICES_SHARED_MIN && 2 * in_both > MIN(in_a, in_b);
}

static void merge(struct lock_work *into, struct lock_work *work)
{
	into->lock.lost += work->lock.lost;
	vector_each(share, &work->lock.waiters)
		vector_push(&into->lock.waiters, *share);
	vector_each(edge, &work->edges)
		vector_push(&into->edges, *edge);
	for (size_t i = 0; i < ARRAY_SIZE(into->slices); i++)
		into->slices[i] |= work->slices[i];
	vector_free(&work->lock.waiters);
	vector_free(&work->edges);
	work->moved_from = into;
}

/* The monitors of the share's class that its function has waited for. */
static struct work_list *monitors_like(struct search *search, struct map *known,
				       const struct share *share)
{
	const struct cost *cost = share->cost;
	const uintptr_t key[] = { (uintptr_t)cost->thread->pid, (uintptr_t)cost->wait->object,
				  (uintptr_t)own_function(search->view, cost->stack) };

	return map_obtain(known, key, sizeof(key), sizeof(struct work_list), NULL);
}

/*
 * A collector moves a monitor's object, and leaves no trace of where it was. So objects of one
 * class that one function waits for are taken to be one, unless they are waited for at the same
 * time.
 */
static void merge_moved_monitors(struct search *search)
{
	SCOPED(map_free) struct map known = { 0 };

	map_each(struct lock_work, work, &search->locks) {
		struct lock_work *same = NULL;

		if (work->lock.wait->kind != WAIT_MONITOR || !work->lock.wait->object)
			continue;
		vector_each(share, &work->lock.waiters) {
			const struct work_list *likes = monitors_like(search, &known, share);

			for (size_t i = 0; i < likes->count && !same; i++)
				if (!are_contended_together(likes->items[i], work))
					same = likes->items[i];
		}
		vector_each(share, &work->lock.waiters) {
			struct work_list *likes = monitors_like(search, &known, share);

			if (!likes->count || *vector_last(likes) != (same ?: work))
				vector_push(likes, same ?: work);
		}
		if (same)
			merge(same, work);
	}
	map_each(struct work_list, likes, &known)
		vector_free(likes);
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return COMPARE(a->holder->index, b->holder->index) ?: COMPARE(a->time, b->time);
}

/* Charges what the holder did from edge until end to each of the threads that waited. */
static void charge_holder(struct map *charges, const struct edge *edge, uint64_t waiters)
{
	uint64_t end = edge[1].time;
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

/* A thread that waits for a lock has let go of it, unless it waits for itself. */
static bool disowns(struct search *search, const struct lock_work *work, const struct cost *cost)
{
	return lock_of(search, cost, false) == work && cost->wait->owner_tid != cost->thread->tid;
}

/* One sweep, so that a thousand waiters cost no more than one for each of the holder's spans. */
static void find_holders(struct search *search, struct lock_work *work)
{
	SCOPED(map_free) struct map charges = { 0 };
	struct contended_lock *lock = &work->lock;
	int64_t waiters = 0;

	vector_sort(&work->edges, compare_edges);
	for (size_t i = 0; i + 1 < work->edges.count; i++) {
		const struct edge *edge = &work->edges.items[i];

		waiters += edge->change;
		if (waiters > 0)
			charge_holder(&charges, edge, (uint64_t)waiters);
	}
	lock->unexplained = lock->lost;
	map_each(struct share, share, &charges) {
		if (disowns(search, work, share->cost))
			continue;
		vector_push(&lock->holders, *share);
		lock->unexplained -= MIN(share->weight, lock->unexplained);
	}
	vector_each(share, &lock->waiters) {
		pid_t pid = share->cost->wait->owner_pid;

		if (pid && !contention_holder(search->view->profile, share->cost) &&
		    !tid_list_has(&lock->holder_pids, pid))
			vector_push(&lock->holder_pids, pid);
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
	struct search search = { .view = view };
	struct contention found = { 0 };

	vector_each(share, &view->shares)
		add_waiter(&search, share);
	vector_each(row, &view->threads)
		collect_edges(&search, row->thread);
	merge_moved_monitors(&search);
	map_each(struct lock_work, work, &search.locks) {
		struct contended_lock *lock = &work->lock;

		if (work->moved_from)
			continue;
		find_holders(&search, work);
		vector_free(&work->edges);
		lock->waiter_count = count_waiters(lock);
		lock->waiting = rank_stacks(&view->paths, lock->waiters.items, lock->waiters.count);
		lock->holding = rank_stacks(&view->paths, lock->holders.items, lock->holders.count);
		vector_push(&found, *lock);
	}
	map_free(&search.locks);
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
		vector_free(&lock->holder_pids);
	}
	vector_free(locks);
}
