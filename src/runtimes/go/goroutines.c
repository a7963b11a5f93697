/* Listing goroutines, with no stop: each is read between two readings of its g that must agree. */
#include "base/duration.h"
#include "frames/unwinder.h"
#include "runtimes/go/batches.h"
#include "runtimes/go/owners.h"
#include "runtimes/go/waits.h"

#define ATTEMPTS 4
/* Locks may be held in frames that are too deep to be shown. */
#define FRAMES_READ_MIN 4096
/* The list also holds the g of each goroutine that has ended, for reuse. */
#define LIST_LENGTH_MAX (UINT64_C(16) * TASKS_MAX)

const struct task_kind goroutine_kind = { "goroutine", "goroutine", "goroutines" };

/* All that follows from a stack's return addresses, and so is worked out once. */
struct shape {
	const struct trace *trace;
	struct wait_reading reading;
	bool may_hold;
};

/* What one reading of a goroutine gave, to be kept if it turns out to have stood still. */
struct reading {
	const struct goroutine *goroutine;
	struct task task;
	bool is_on_thread; /* its frames are its thread's, which were copied at one instant */
	size_t first_claim, end_claim;
};

struct listing {
	struct go *go;
	struct task_list *tasks;
	struct map threads; /* their traces and snapshots as struct task, by tid */
	struct map shapes;
	VECTOR(uint64_t) key;
	struct go_stack stack;
	struct wait_objects objects;
	struct owners owners;
	struct unwinder *unwinder; /* for frames of C; made on first use */
	struct reading readings[BATCH_SIZE];
	size_t unreadable;
	uint64_t latest_wait;
};

static struct frame frame_at(const struct go *go, uint64_t pc, bool is_caller)
{
	return (struct frame){ .pc = pc,
			       .module = go->module,
			       .offset = pc - go->bias,
			       .walker = (uint8_t)walker_named("go"),
			       .is_caller = is_caller };
}

/* The first goroutine has no creator to show, and nor do those that serve calls from C. */
static const struct trace *share(struct listing *listing, struct trace trace,
				 const struct goroutine *goroutine)
{
	if (goroutine->id != 1 && go_site_at(listing->go, goroutine->creator - 1) &&
	    go_site_at(listing->go, goroutine->creator - 1)->exit != EXIT_NONE)
		trace.created_by = frame_at(listing->go, goroutine->creator, true);
	return task_list_share(listing->tasks, &trace);
}

static const struct trace *trace_of_stack(struct listing *listing,
					  const struct goroutine *goroutine)
{
	const struct go_stack *stack = &listing->stack;
	SCOPED(trace_release) struct trace trace = { .end = stack->end };

	vector_each(frame, &stack->frames) {
		bool is_caller = frame == stack->frames.items
					 ? frame->site->address != goroutine->pc
					 : frame[-1].site->exit != EXIT_INJECTED;

		vector_push(&trace.frames,
			    frame_at(listing->go, frame->site->address + is_caller, is_caller));
	}
	return share(listing, trace, goroutine);
}

static const struct shape *shape_of(struct listing *listing, const struct goroutine *goroutine)
{
	const struct go_stack *stack = &listing->stack;
	size_t count = stack->frames.count;
	bool added;

	vector_reserve(&listing->key, count + 1);
	for (size_t i = 0; i < count; i++)
		listing->key.items[i] = stack->frames.items[i].site->address;
	listing->key.items[count] = goroutine->creator << 8 | stack->end;

	struct shape *shape = map_obtain(&listing->shapes, listing->key.items,
					 (count + 1) * sizeof(uint64_t), sizeof(*shape), &added);

	if (added) {
		shape->reading = go_wait_reading(stack);
		shape->may_hold = owners_may_hold(&listing->owners, stack);
	}
	if (!shape->trace && !stack->has_callback)
		shape->trace = trace_of_stack(listing, goroutine);
	return shape;
}

static void list_own_walker(void *go, struct walker_list *walkers)
{
	vector_push(walkers, (struct open_walker){ &go_walker, go, walker_named("go") });
}

/* The frames of C between a callback and the call out lie on the thread that it is locked to. */
static const struct trace *trace_through_c(struct listing *listing,
					   const struct goroutine *goroutine)
{
	struct go *go = listing->go;
	struct thread_snapshot start = { .source = SOURCE_ASLEEP, .stack = listing->stack.copy };
	SCOPED(trace_release) struct trace trace = { 0 };

	if (!listing->unwinder)
		listing->unwinder = unwinder_new(go->target, list_own_walker, go);
	registers_set(&start.registers, go->arch->return_address, goroutine->link);
	registers_set(&start.registers, go->arch->pc, goroutine->pc);
	registers_set(&start.registers, go->arch->sp, goroutine->sp);
	go->walk = (typeof(go->walk)){ .is_preset = true,
				       .m = goroutine->m ?: goroutine->locked_m,
				       .g = goroutine->address };
	unwinder_walk(listing->unwinder, &start,
		      &(struct unwind_options){ .max_frames = listing->tasks->max_frames }, &trace);
	go->walk.is_preset = false;
	if (trace.frames.count)
		trace.frames.items[0] = frame_at(go, goroutine->pc, true);
	return share(listing, trace, goroutine);
}

/*
 * Takes the frames of Go that a thread was seen with, if they are this goroutine's: it may have run
 * another at the time, even on the same stack.
 */
static bool take_thread_frames(struct listing *listing, const struct task *thread,
			       const struct goroutine *goroutine)
{
	struct go_stack *stack = &listing->stack;
	bool is_current = goroutine->status != STATUS_SYSCALL;

	stack->frames.count = 0;
	vector_each(frame, &thread->trace->frames) {
		const struct go_site *site = go_site_at(listing->go, frame->pc - frame->is_caller);

		if (site && frame->sp >= goroutine->low && frame->sp < goroutine->high) {
			vector_push(&stack->frames, (struct go_frame){ site, frame->sp });
			is_current |= frame->sp == goroutine->sp;
		}
	}

	const struct go_frame *base = stack->frames.count > 1 ? vector_last(&stack->frames) : NULL;

	if (base && base->site->exit == EXIT_NONE &&
	    base[-1].site->function.start + listing->go->bias != goroutine->start)
		return false;
	stack->copy = thread->thread->stack;
	stack->copy.size = stack->copy.bytes ? stack->copy.size : 0;
	return stack->frames.count && is_current;
}

static enum task_state state_of(const struct goroutine *goroutine, const struct task *thread)
{
	if (goroutine->status == STATUS_READY || goroutine->status == STATUS_PREEMPTED)
		return TASK_READY;
	if (goroutine->status == STATUS_SYSCALL)
		return thread && (thread->state == TASK_RUNNING || !thread->thread->call.active)
			       ? TASK_RUNNING
			       : TASK_WAITING;
	/* A goroutine that runs on its thread's system stack may have the status "waiting". */
	return goroutine->status == STATUS_WAITING && !goroutine->m ? TASK_WAITING : TASK_RUNNING;
}

static const struct trace *no_frames(struct listing *listing, const struct goroutine *goroutine,
				     enum trace_end end)
{
	return share(listing, (struct trace){ .end = end }, goroutine);
}

static void read_goroutine(struct listing *listing, struct reading *reading,
			   const struct piece *bytes)
{
	struct go *go = listing->go;
	const struct goroutine *goroutine = reading->goroutine;
	struct go_stack *stack = &listing->stack;
	struct task *task = &reading->task;
	pid_t carrier = go_thread_id(go, goroutine->m);
	const struct task *thread =
		carrier ? map_find_u64(&listing->threads, (uint64_t)carrier) : NULL;
	size_t limit = listing->tasks->max_frames;

	*task = (struct task){ .id = { &goroutine_kind, goroutine->id, go->target->info.pid },
			       .carrier = carrier,
			       .state = state_of(goroutine, thread) };
	reading->is_on_thread = thread && take_thread_frames(listing, thread, goroutine);
	if (!reading->is_on_thread) {
		if (!bytes->bytes) {
			task->trace = no_frames(listing, goroutine,
						goroutine_has_saved_frames(goroutine)
							? END_UNREADABLE_MEMORY
							: END_MOVED);
			return;
		}
		stack->copy = (struct stack_copy){ bytes->address, bytes->size, bytes->bytes };
		go_stack_walk(stack, goroutine,
			      limit ? MAX(limit + 1, FRAMES_READ_MIN) : FRAMES_MAX);
	}
	/* A thread's frames get a shape only for its wait, and no trace is made from them. */
	stack->has_callback |= reading->is_on_thread;

	const struct shape *shape = shape_of(listing, goroutine);

	if (thread && reading->is_on_thread)
		task->trace = share(listing, *thread->trace, goroutine);
	else
		task->trace =
			stack->has_callback ? trace_through_c(listing, goroutine) : shape->trace;
	/* The wait of a system call is its thread's. */
	if (task->state == TASK_WAITING && goroutine->status == STATUS_WAITING) {
		task->wait = go_read_wait(stack, goroutine, shape->reading, &listing->objects);
		task->wait.age_ns = goroutine->waiting_since;
	}
	if (shape->may_hold || goroutine->defers)
		owners_note(&listing->owners, stack, goroutine, &task->wait);
}

static bool has_stood_still(const struct listing *listing, const struct reading *reading,
			    const struct piece *record)
{
	if (reading->is_on_thread || !target_is_live(listing->go->target))
		return true;
	if (!record->bytes || !goroutine_has_saved_frames(reading->goroutine))
		return false;

	struct goroutine now = goroutine_decode(listing->go, record->address, record->bytes);

	return now.fingerprint == reading->goroutine->fingerprint &&
	       now.low == reading->goroutine->low;
}

static void keep(struct listing *listing, const struct reading *reading)
{
	const struct goroutine *goroutine = reading->goroutine;

	listing->latest_wait = MAX(listing->latest_wait, reading->task.wait.age_ns);
	if (task_list_add(listing->tasks, &reading->task))
		vector_push(&listing->go->marks,
			    (struct go_mark){ goroutine->id, goroutine->address,
					      goroutine->fingerprint, listing->tasks->count - 1 });
}

/* Lists the batch's goroutines, and leaves in it only the records of those that moved. */
static void read_batch(struct listing *listing, struct batch *batch, bool is_last)
{
	struct go *go = listing->go;
	struct piece *records = batch->records;
	size_t moved = 0;

	remote_forget(&go->memory);
	listing->unreadable += batch->unreadable;
	for (size_t i = 0; i < batch->count; i++) {
		listing->readings[i].goroutine = &batch->goroutines[i];
		listing->readings[i].first_claim = listing->owners.claims.count;
		read_goroutine(listing, &listing->readings[i], &batch->stacks[i]);
		listing->readings[i].end_claim = listing->owners.claims.count;
	}
	if (target_is_live(go->target))
		batch_reread_records(go, batch);
	for (size_t i = 0; i < batch->count; i++) {
		struct reading *reading = &listing->readings[i];

		if (!has_stood_still(listing, reading, &records[i])) {
			for (size_t c = reading->first_claim; c < reading->end_claim; c++)
				listing->owners.claims.items[c].lock = 0;
			if (!is_last) {
				records[moved++] = records[i];
				continue;
			}
			reading->task.trace = no_frames(listing, reading->goroutine, END_MOVED);
			reading->task.state = TASK_RUNNING;
			reading->task.wait = (struct wait){ .kind = WAIT_NONE };
		}
		keep(listing, reading);
	}
	batch->count = moved;
}

static void read_list(struct listing *listing)
{
	struct go *go = listing->go;
	/* A longer array is in place before the length says so. */
	uint64_t slice[2] = { 0 };

	target_read(go->target, go->all_goroutines + 8, &slice[1], 8);
	target_read(go->target, go->all_goroutines, &slice[0], 8);

	uint64_t length = MIN(le64toh(slice[1]), LIST_LENGTH_MAX);
	SCOPED(memory_drop) uint64_t *list = xmalloc(length * 8);
	/* All at once, since an array that the list has outgrown is soon collected. */
	size_t known = target_read_some(go->target, le64toh(slice[0]), list, length * 8) / 8;

	listing->unreadable = length - known;
	task_list_expect(listing->tasks, known);

	SCOPED(batch_feed_drop) struct batch_feed *feed = batch_feed_new(go, list, known);
	struct batch *batch;

	for (size_t done = 0; (batch = batch_feed_next(feed)); done += BATCH_SIZE) {
		if (listing->tasks->is_cut || task_list_is_late(listing->tasks, done))
			return;
		read_batch(listing, batch, false);
		for (int attempt = 2; batch->count; attempt++) {
			batch_copy(go, batch);
			read_batch(listing, batch, attempt == ATTEMPTS);
		}
	}
}

/*
 * The first garbage collection during a wait records the time in the g. A core has no clock, so the
 * latest such time stands for now.
 */
static void turn_stamps_into_ages(const struct listing *listing, struct task *tasks, size_t count)
{
	uint64_t now = target_is_live(listing->go->target) ? clock_now() : listing->latest_wait;

	for (struct task *task = tasks; task < tasks + count; task++)
		if (task->wait.age_ns)
			task->wait.age_ns = now - MIN(task->wait.age_ns, now);
}

static void listing_free(struct listing *listing)
{
	map_free(&listing->threads);
	map_free(&listing->shapes);
	vector_free(&listing->key);
	vector_free(&listing->stack.frames);
	wait_objects_release(&listing->objects);
	owners_release(&listing->owners);
	unwinder_free(listing->unwinder);
	free(listing);
}

void go_list_goroutines(void *state, struct task_list *tasks)
{
	struct go *go = state;
	struct target *t = go->target;
	size_t first = tasks->count;

	go->marks.count = 0;
	map_free(&go->marks_by_id);
	if (!go_read_layout(go)) {
		target_note_blind_spot(t, WARNING_RUNTIME_UNREADABLE,
				       "process %d's goroutines can't be listed: %s", t->info.pid,
				       go->lacking);
		return;
	}

	struct listing *listing = xcalloc(1, sizeof(*listing));

	listing->go = listing->stack.go = go;
	listing->tasks = tasks;
	vector_each(task, tasks)
		if (task->thread)
			*(struct task *)map_obtain_u64(&listing->threads, task->id.number,
						       sizeof(*task), NULL) = *task;
	read_list(listing);
	turn_stamps_into_ages(listing, tasks->items + first, tasks->count - first);
	owners_assign(&listing->owners, go, tasks->items + first, tasks->count - first);
	if (listing->unreadable)
		tasks->damage = target_warn(
			t, WARNING_DAMAGED_TASK_LIST,
			"%zu of the entries in process %d's list of goroutines can't be read",
			listing->unreadable, t->info.pid);
	listing_free(listing);
}

const struct go_mark *go_mark_of(struct go *go, uint64_t id)
{
	if (!map_count(&go->marks_by_id))
		vector_each(mark, &go->marks)
			*(struct go_mark **)map_obtain_u64(&go->marks_by_id, mark->id, sizeof(mark),
							   NULL) = mark;

	struct go_mark *const *mark = map_find_u64(&go->marks_by_id, id);

	return mark ? *mark : NULL;
}

/*
 * Waits are read only with the list. Once a goroutine has moved, its wait is out of date, so each
 * call gives a new number.
 */
uint64_t go_progress(void *state, const struct task *task)
{
	struct go *go = state;
	const struct go_mark *mark =
		task->id.kind == &goroutine_kind ? go_mark_of(go, task->id.number) : NULL;
	struct goroutine now;

	if (!mark || !goroutine_read(go, mark->g, &now) || now.id != mark->id ||
	    !goroutine_is_alive(&now))
		return 0;
	return now.fingerprint == mark->fingerprint ? 1 : 1 + ++go->moves;
}
