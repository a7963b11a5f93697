/*
 * Some locks are held only while a certain function runs: the C library's own, a once-flag, the
 * guard of a static. If just one stack is inside that function and past the wait, it is the
 * holder's.
 */
#include "inspect/waits/sections.h"

#include "base/duration.h"
#include "frames/site.h"
#include "inspect/waits/decoder.h"

#define FRAME_BYTES_MAX 512
#define DEPTH_MAX 512
/* Code further than this from a static's guard may be another branch of its function. */
#define INITIALISER_BYTES_MAX 256
/* Each goes through every stack. */
#define SEARCHES_MAX 64
/* No thread that runs stays so long inside the C library, with its lock. */
#define LONGER_THAN_A_CALL_NS NS_PER_S

struct search {
	struct wait_decoder *decoder;
	const struct task_list *tasks;
	const struct task *holder;
	size_t found;
	uint64_t pc; /* of the holder's frame in an initialising function */
};

static bool same_function(const struct frame *a, const struct frame *b)
{
	struct code_range range;

	return a->module && a->module == b->module && !b->guessed &&
	       function_range(a->module, frame_lookup_offset(a), &range) &&
	       frame_lookup_offset(b) >= range.start && frame_lookup_offset(b) < range.end;
}

static void note_candidate(struct search *search, const struct task *task)
{
	search->found += search->holder != task;
	search->holder = task;
}

static bool frame_holds(struct target *t, const struct frame *frame, uint64_t address)
{
	uint8_t bytes[FRAME_BYTES_MAX];
	size_t size = MIN(frame[1].sp - frame->sp, sizeof(bytes));
	struct cursor words = cursor_over(bytes, target_read_some(t, frame->sp, bytes, size));

	while (words.left)
		if (cursor_uint(&words, t->info.arch->word_size) == address)
			return true;
	return false;
}

/*
 * pthread_once keeps its flag's address in its frame, to reset it after a cancellation. A static's
 * function has it in its code, so there the holder is whoever has got further than the waiter.
 */
static void find_initialiser(struct search *search, const struct frame *waiting, uint64_t flag)
{
	vector_each(task, search->tasks) {
		const struct trace *trace = task->trace;
		size_t i = 0;

		/* Another waiter has the address in its frames too. */
		while (i < trace->frames.count && libc_flavour(trace->frames.items[i].module))
			i++;
		for (; i + 1 < MIN(trace->frames.count, DEPTH_MAX); i++) {
			const struct frame *frame = &trace->frames.items[i];

			if (frame->pc != waiting->pc && same_function(waiting, frame) &&
			    (flag ? frame_holds(search->decoder->target, frame, flag)
				  : frame->pc > waiting->pc)) {
				note_candidate(search, task);
				search->pc = frame->pc;
			}
		}
	}
}

/* One call into the C library: frames that follow each other there. */
struct call {
	const struct frame *entry; /* the outermost */
	const char *lock;          /* that one of them takes, or NULL */
};

static bool is_in_libc(const struct frame *frame)
{
	return libc_flavour(frame->module) && !frame->is_signal;
}

/* Reads the call that starts at *index, and steps past it. */
static struct call read_call(struct landmarks *landmarks, const struct trace *trace, size_t *index)
{
	struct call call = { 0 };

	for (; *index < trace->frames.count && is_in_libc(&trace->frames.items[*index]); ++*index) {
		call.entry = &trace->frames.items[*index];

		const struct landmark *landmark = landmark_at(landmarks, call.entry);

		if (landmark && landmark->role == LANDMARK_SECTION)
			call.lock = landmark->what;
	}
	return call;
}

static void find_caller_inside(struct search *search, struct call waiting)
{
	vector_each(task, search->tasks) {
		size_t end = MIN(task->trace->frames.count, DEPTH_MAX), i = 0;

		if (task->wait.is_libc_lock)
			read_call(&search->decoder->landmarks, task->trace, &i);
		for (; i < end; i++) {
			struct call call = read_call(&search->decoder->landmarks, task->trace, &i);

			if (call.entry && (waiting.lock ? call.lock == waiting.lock
							: same_function(waiting.entry, call.entry)))
				note_candidate(search, task);
		}
	}
}

static bool any_runs(const struct task_list *tasks)
{
	vector_each(task, tasks)
		if (task->thread && task->wait.kind == WAIT_NONE && task->state != TASK_ENDED)
			return true;
	return false;
}

/* The frame that called the function which guards a static, or NULL. */
static const struct frame *find_guarded(struct landmarks *landmarks, const struct trace *trace)
{
	for (size_t i = 0; i + 1 < MIN(trace->frames.count, 4); i++) {
		const struct landmark *landmark = landmark_at(landmarks, &trace->frames.items[i]);

		if (landmark && landmark->role == LANDMARK_GUARD)
			return &trace->frames.items[i + 1];
	}
	return NULL;
}

struct answer {
	pid_t holder;
	enum evidence evidence;
};

static struct answer find_holder(struct wait_decoder *decoder, const struct task_list *tasks,
				 const struct task *waiter)
{
	struct search search = { .decoder = decoder, .tasks = tasks };
	const struct wait *wait = &waiter->wait;
	const struct frame *guarded = find_guarded(&decoder->landmarks, waiter->trace);
	size_t first = 0;
	struct call call = read_call(&decoder->landmarks, waiter->trace, &first);
	enum evidence evidence = EVIDENCE_RECORDED;

	if (guarded) {
		find_initialiser(&search, guarded, 0);
		if (search.pc - guarded->pc > INITIALISER_BYTES_MAX)
			evidence = EVIDENCE_INFERRED;
	} else if (call.entry && wait->is_libc_lock) {
		find_caller_inside(&search, call);
		/* Whoever is inside may not have the lock yet, unless nobody else can have it. */
		if (any_runs(tasks) && wait->age_ns < LONGER_THAN_A_CALL_NS)
			evidence = EVIDENCE_INFERRED;
	} else if (call.entry && wait->kind == WAIT_FUTEX) {
		for (size_t i = 0; i < first && !search.found; i++)
			find_initialiser(&search, &waiter->trace->frames.items[i], wait->address);
	}
	return (struct answer){ search.found == 1 ? search.holder->carrier : 0, evidence };
}

void sections_find_holders(struct wait_decoder *decoder, struct task_list *tasks)
{
	SCOPED(map_free) struct map answers = { 0 };

	vector_each(task, tasks) {
		struct wait *wait = &task->wait;
		bool added;

		if (!task->thread || !wait_owner_is_unknown(wait) || !wait->address)
			continue;

		struct answer *answer =
			map_obtain_u64(&answers, wait->address, sizeof(*answer), &added);

		if (added && map_count(&answers) <= SEARCHES_MAX)
			*answer = find_holder(decoder, tasks, task);
		if (!answer->holder)
			continue;
		wait->owner_pid = (pid_t)task->id.pid;
		wait->owner_tid = answer->holder;
		wait->evidence = answer->evidence;
	}
}
