/*
 * Proving that goroutines can never wake: nothing that may yet run can reach what they wait for.
 * Any word that looks like a pointer counts as one, so a leak may be missed but none is invented.
 */
#include "base/addresses.h"
#include "base/duration.h"
#include "runtimes/go/waits.h"

#define SPAN_PAGE_BYTES 8192
#define SPAN_IN_USE 1
#define SPANS_MIN_CAPACITY 8192
#define SPANS_MAX (4U << 20)
#define SCANNED_BYTES_MAX (UINT64_C(1) << 30)
#define VARIABLE_BYTES_MAX (64U << 20)
#define THREAD_STACK_BYTES (UINT64_C(32) << 10)
#define SPECIAL_BYTES 64
#define SPAN_RECORD_BYTES 64

/* A run of pages that holds objects of one size. */
struct span {
	uint64_t start, end, object_size, specials;
	bool has_pointers, is_awaited;
	uint8_t *marks, *bytes; /* each is made on first use */
};

/* A goroutine that nothing is yet known to be able to wake. */
struct candidate {
	struct goroutine goroutine;
	struct task *task;
	bool can_wake;
};

struct indexes {
	size_t *items;
	size_t count, capacity;
};

struct search {
	struct go *go;
	VECTOR(struct span) spans;
	VECTOR(struct candidate) candidates;
	VECTOR(struct goroutine) others;
	struct map candidate_gs; /* by the address of the g */
	struct map waiters; /* struct indexes into candidates, by the object that they wait on */
	VECTOR(uint64_t) queue; /* objects that are marked and not yet scanned */
	struct indexes woken;   /* likewise, of candidates */
	uint64_t budget, deadline;
	bool has_failed;
};

static void search_release(struct search *search)
{
	vector_each(span, &search->spans) {
		free(span->marks);
		free(span->bytes);
	}
	map_each(struct indexes, indexes, &search->waiters)
		vector_free(indexes);
	vector_free(&search->spans);
	vector_free(&search->candidates);
	vector_free(&search->others);
	map_free(&search->candidate_gs);
	map_free(&search->waiters);
	vector_free(&search->queue);
	vector_free(&search->woken);
}

/* Takes size from the budget. Once the budget or the time runs out, there is no proof. */
static bool may_read(struct search *search, uint64_t size)
{
	search->has_failed |= size > search->budget || deadline_passed(search->deadline);
	if (!search->has_failed)
		search->budget -= size;
	return !search->has_failed;
}

/* A copy that the caller frees. Without it there is no proof. */
static uint8_t *read_whole(struct search *search, uint64_t start, uint64_t end)
{
	if (!may_read(search, end - start))
		return NULL;

	SCOPED(memory_drop) uint8_t *bytes = xmalloc(end - start);

	search->has_failed =
		end > start && !target_read(search->go->target, start, bytes, end - start);
	return search->has_failed ? NULL : TAKE(bytes);
}

static struct span *span_at(const struct search *search, uint64_t address)
{
	struct span *span = vector_floor(&search->spans, start, address);

	return span && address < span->end ? span : NULL;
}

static uint64_t object_at(const struct span *span, uint64_t address)
{
	return address - (address - span->start) % span->object_size;
}

/* False if the slice is not the heap's list of spans, one of which holds every g. */
static bool read_spans(struct search *search, uint64_t array, uint64_t count)
{
	struct go *go = search->go;
	const struct go_layout *layout = &go->layout;

	search->spans.count = 0;
	go->memory.failed = false;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t record = go_word(go, array + 8 * i);
		uint64_t start = go_word(go, record + layout->mspan_startAddr.offset);
		uint64_t pages = go_word(go, record + layout->mspan_npages.offset);
		struct span span = {
			.start = start,
			.end = start + pages * SPAN_PAGE_BYTES,
			.object_size = go_word(go, record + layout->mspan_elemsize.offset),
			.specials = go_word(go, record + layout->mspan_specials.offset),
			.has_pointers =
				!(remote_u8(&go->memory, record + layout->mspan_spanclass.offset) &
				  1),
		};

		if (go->memory.failed || start % SPAN_PAGE_BYTES ||
		    !may_read(search, SPAN_RECORD_BYTES))
			return false;
		if (remote_u8(&go->memory, record + layout->mspan_state.offset) != SPAN_IN_USE)
			continue;
		if (span.object_size < 8 || span.end <= start ||
		    span.object_size > span.end - start ||
		    (span.end - start) / span.object_size > SPAN_PAGE_BYTES)
			return false;
		span.end -= (span.end - start) % span.object_size;
		vector_push(&search->spans, span);
	}
	vector_sort(&search->spans, addresses_compare);
	return span_at(search, search->candidates.items[0].goroutine.address);
}

/* That list is a member of a structure that has no reflection data, and is known by its shape. */
static bool find_spans(struct search *search)
{
	struct go *go = search->go;
	const struct go_program *program = go_program(go->table);
	uint64_t start = go->bias + program->pointers[1][0];
	uint64_t size = MIN(program->end - program->pointers[1][0], VARIABLE_BYTES_MAX);
	SCOPED(memory_drop) uint8_t *bytes = read_whole(search, start, start + size);

	for (struct cursor c = cursor_over(bytes, bytes ? size : 0);
	     c.left >= 24 && !search->has_failed; cursor_take(&c, 8)) {
		struct cursor slice = c;
		uint64_t array = cursor_u64(&slice), count = cursor_u64(&slice),
			 capacity = cursor_u64(&slice);

		if (array && array % 4096 == 0 && count && count <= capacity &&
		    capacity >= SPANS_MIN_CAPACITY && capacity <= SPANS_MAX &&
		    read_spans(search, array, count))
			return true;
	}
	return false;
}

static void wake(struct search *search, size_t index)
{
	if (!search->candidates.items[index].can_wake)
		vector_push(&search->woken, index);
	search->candidates.items[index].can_wake = true;
}

/* Gives whether the object is newly marked. */
static bool mark(struct span *span, uint64_t address)
{
	size_t index = (address - span->start) / span->object_size;

	if (!span->marks)
		span->marks = xcalloc((span->end - span->start) / span->object_size, 1);
	return !span->marks[index] && (span->marks[index] = true);
}

static void reach(struct search *search, uint64_t address)
{
	struct span *span = span_at(search, address);

	if (!span || !mark(span, address))
		return;

	uint64_t object = object_at(span, address);
	const struct indexes *waiters =
		span->is_awaited ? map_find_u64(&search->waiters, object) : NULL;

	if (waiters)
		vector_each(index, waiters)
			wake(search, *index);
	if (span->has_pointers)
		vector_push(&search->queue, object);
}

static void scan(struct search *search, struct cursor words)
{
	for (uint64_t lowest = search->spans.items[0].start; words.left >= 8;) {
		uint64_t word = cursor_u64(&words);

		if (word >= lowest)
			reach(search, word);
	}
}

static void scan_range(struct search *search, uint64_t start, uint64_t end)
{
	SCOPED(memory_drop) uint8_t *bytes = read_whole(search, start, end);

	scan(search, cursor_over(bytes, bytes ? end - start : 0));
}

static void scan_object(struct search *search, uint64_t object)
{
	struct span *span = span_at(search, object);

	span->bytes = span->bytes ?: read_whole(search, span->start, span->end);
	if (!span->bytes)
		return;

	struct cursor words = cursor_over(span->bytes + (object - span->start), span->object_size);
	struct cursor first = words;

	/* The runtime's record of a wait, which its own tables point to, starts with the g. */
	if (span->object_size - search->go->layout.sudog_c.whole >= 16 ||
	    !map_find_u64(&search->candidate_gs, cursor_u64(&first)))
		scan(search, words);
}

static void scan_goroutine(struct search *search, const struct goroutine *g)
{
	bool has_sp = g->status != STATUS_RUNNING && !g->m && g->sp >= g->low && g->sp < g->high;

	scan_range(search, g->address, g->address + search->go->layout.g_goid.whole);
	scan_range(search, has_sp ? g->sp : g->low, g->high);
}

/* A stack that the system made may start below what is mapped. */
static void scan_thread_stack(struct search *search, uint64_t g)
{
	struct go *go = search->go;
	uint64_t low = go_word(go, g + go->layout.g_stack.offset);
	uint64_t high = go_word(go, g + go->layout.g_stack.offset + 8) & ~UINT64_C(7);

	for (uint64_t at = MAX(low, high - THREAD_STACK_BYTES) & ~UINT64_C(7); g && at < high;
	     at += 8)
		reach(search, go_word(go, at));
}

/* An object with a finalizer, a cleanup or a weak pointer may come back into use. */
static void scan_specials(struct search *search, const struct span *span)
{
	struct go *go = search->go;

	for (uint64_t record = span->specials; record && may_read(search, SPECIAL_BYTES);
	     record = go_word(go, record)) {
		uint64_t offset = go_word(go, record + 8);

		/* It has 16 bits in older releases. */
		reach(search,
		      span->start + (offset < span->end - span->start ? offset : (uint16_t)offset));
		for (uint64_t at = record + 16; at < record + SPECIAL_BYTES; at += 8)
			reach(search, go_word(go, at));
	}
}

static void scan_roots(struct search *search, struct thread_snapshot *const *threads, size_t count)
{
	struct go *go = search->go;
	const struct go_program *program = go_program(go->table);
	uint64_t m = go_word(go, go->all_threads);

	for (size_t i = 0; i < ARRAY_SIZE(program->pointers); i++)
		scan_range(search, go->bias + program->pointers[i][0],
			   go->bias + program->pointers[i][1]);
	vector_each(goroutine, &search->others)
		scan_goroutine(search, goroutine);
	for (struct thread_snapshot *const *thread = threads; thread < threads + count; thread++)
		for (unsigned number = 0; number < REGISTER_MAX; number++)
			if (registers_has(&(*thread)->registers, number))
				reach(search, (*thread)->registers.values[number]);
	for (; m && may_read(search, 2 * THREAD_STACK_BYTES);
	     m = go_word(go, m + go->layout.m_alllink.offset)) {
		scan_thread_stack(search, go_word(go, m + go->layout.m_g0.offset));
		scan_thread_stack(search, go_word(go, m + go->layout.m_gsignal.offset));
	}
	vector_each(span, &search->spans)
		scan_specials(search, span);
}

struct waiting {
	struct search *search;
	size_t index;
};

/* What lies outside the heap is a variable, which anyone can reach. */
static void note_awaited(void *context, uint64_t address)
{
	const struct waiting *waiting = context;
	struct span *span = span_at(waiting->search, address);

	if (!span) {
		wake(waiting->search, waiting->index);
		return;
	}

	struct indexes *waiters = map_obtain_u64(&waiting->search->waiters,
						 object_at(span, address), sizeof(*waiters), NULL);

	span->is_awaited = true;
	vector_push(waiters, waiting->index);
}

static void note_candidates(struct search *search)
{
	for (size_t i = 0; i < search->candidates.count; i++) {
		const struct candidate *candidate = &search->candidates.items[i];
		struct span *span = span_at(search, candidate->goroutine.address);
		struct waiting waiting = { search, i };

		/* Its g is scanned only if it turns out that it can wake. */
		if (span)
			mark(span, candidate->goroutine.address);
		map_obtain_u64(&search->candidate_gs, candidate->goroutine.address, 0, NULL);
		if (candidate->task->wait.address)
			note_awaited(&waiting, candidate->task->wait.address);
		else
			go_each_channel(search->go, candidate->goroutine.waiting, note_awaited,
					&waiting);
	}
}

/* Reads each g again. A goroutine is a candidate only if it has not run since it was listed. */
static bool sort_goroutines(struct search *search, struct task_list *tasks)
{
	struct go *go = search->go;
	uint64_t array = go_word(go, go->all_goroutines),
		 count = go_word(go, go->all_goroutines + 8);
	struct goroutine now;

	for (uint64_t i = 0; i < count; i++) {
		if (count > TASKS_MAX || !goroutine_read(go, go_word(go, array + 8 * i), &now))
			return false;

		const struct go_mark *listed = go_mark_of(go, now.id);
		struct task *task = listed ? &tasks->items[listed->index] : NULL;

		if (task && listed->fingerprint == now.fingerprint && task_may_leak(task))
			vector_push(&search->candidates, (struct candidate){ now, task, false });
		else if (goroutine_is_alive(&now))
			vector_push(&search->others, now);
	}
	return search->candidates.count;
}

static bool knows_spans(const struct go_layout *layout)
{
	return layout->mspan_startAddr.is_known && layout->mspan_npages.is_known &&
	       layout->mspan_elemsize.is_known && layout->mspan_spanclass.is_known &&
	       layout->mspan_state.is_known && layout->mspan_specials.is_known;
}

void go_find_leaks(void *state, struct task_list *tasks, struct thread_snapshot *const *threads,
		   size_t count)
{
	struct go *go = state;
	SCOPED(search_release)
	struct search search = { .go = go,
				 .budget = SCANNED_BYTES_MAX,
				 .deadline = tasks->deadline };
	struct go_function plugins;

	remote_forget(&go->memory);
	/* A plugin has variables of its own. */
	if (!go->marks.count || !knows_spans(&go->layout) ||
	    go_function_named(go->table, "plugin.lastmoduleinit", &plugins) ||
	    !sort_goroutines(&search, tasks) || !find_spans(&search))
		return;
	note_candidates(&search);
	scan_roots(&search, threads, count);
	while (!search.has_failed && (search.queue.count || search.woken.count)) {
		if (search.queue.count)
			scan_object(&search, search.queue.items[--search.queue.count]);
		else
			scan_goroutine(
				&search,
				&search.candidates.items[search.woken.items[--search.woken.count]]
					 .goroutine);
	}
	vector_each(candidate, &search.candidates)
		candidate->task->is_unreachable = !candidate->can_wake && !search.has_failed;
}
