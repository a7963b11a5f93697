/* Reading virtual threads with no stop: where any may have moved, two readings must agree. */
#include "runtimes/hotspot/virtual/tasks.h"

#include "runtimes/hotspot/concurrent.h"
#include "runtimes/hotspot/landmarks.h"
#include "runtimes/hotspot/object.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/hotspot/virtual/continuation.h"
#include "runtimes/hotspot/waits.h"

#define READINGS_MAX 5
/* The JVM's record of the mounted continuation lies this near below the carrier's frames. */
#define ENTRY_WORDS_MAX 32
/* In the ObjectWaiter of a thread that left its carrier at a monitor. It is not exported. */
#define WAITER_MONITOR_OFFSET 32

struct listing {
	struct jvm *jvm;
	struct task_list *tasks;
	size_t thread_count;
	struct trace scratch;
	VECTOR(uint64_t) key;
	struct map
		shared; /* the list's traces, by the locations of the frames that they came from */
};

/*
 * A frame for each call, with no pc, so that threads at one place have one stack however far the
 * compiler had got when each parked. Leaves out the stubs and hidden methods by which it did so.
 */
static void list_calls(struct jvm *jvm, const struct trace *frames, struct trace *calls)
{
	calls->end = frames->end;
	vector_each(frame, &frames->frames) {
		for (const struct location *call = frame->location; call; call = call->caller) {
			struct location alone = *call;

			alone.caller = NULL;
			if (call->language && (calls->frames.count || !call->generated))
				vector_push(&calls->frames,
					    (struct frame){ .location = location_intern(
								    jvm->locations, alone),
							    .walker = frame->walker,
							    .is_caller = true,
							    .named_by_runtime = true });
		}
	}
}

static const struct trace *share_calls(struct listing *listing, const struct trace *frames)
{
	listing->key.count = 0;
	vector_push(&listing->key, frames->end);
	vector_each(frame, &frames->frames)
		vector_push(&listing->key, (uintptr_t)frame->location);

	const struct trace **shared = map_obtain(&listing->shared, listing->key.items,
						 listing->key.count * WORD, sizeof(*shared), NULL);

	if (!*shared) {
		SCOPED(trace_release) struct trace calls = { 0 };

		list_calls(listing->jvm, frames, &calls);
		*shared = task_list_share(listing->tasks, &calls);
	}
	return *shared;
}

static struct wait read_monitor_wait(struct jvm *jvm, uint64_t thread, unsigned state,
				     const struct trace *trace)
{
	uint64_t waiter = object_integer(jvm, thread, VIRTUAL_THREAD_CLASS, "objectWaiter", WORD);
	uint64_t monitor = waiter ? jvm_word(jvm, waiter + WAITER_MONITOR_OFFSET) : 0;

	return state == VIRTUAL_BLOCKED ? java_wait_to_enter(jvm, 0, monitor)
					: java_wait_in_object(jvm, monitor, trace);
}

/* A socket's wait has no blocker. Only its frames and the pollers tell of it. */
static void find_socket(struct jvm *jvm, uint64_t thread, const struct trace *trace,
			struct wait *wait)
{
	struct wait polled = *wait;

	if (!registry_find_descriptor(jvm, thread, &polled) ||
	    !java_call_find(trace, "sun.nio.ch.Poller.poll*"))
		return;
	*wait = polled;
	wait->kind = WAIT_SOCKET;
	if (java_call_find(trace, "sun.nio.ch.*.connect"))
		wait->access = ACCESS_CONNECT;
	else if (java_call_find(trace, "sun.nio.ch.*.*[aA]ccept*"))
		wait->kind = WAIT_ACCEPT;
	else if (java_call_find(trace, "sun.nio.ch.*Selector*"))
		wait->kind = WAIT_POLL;
	if (wait->kind != WAIT_SOCKET)
		wait->access = ACCESS_NONE;
}

static struct wait read_wait(struct jvm *jvm, uint64_t thread, unsigned state,
			     const struct trace *trace)
{
	bool is_timed = state == VIRTUAL_TIMED_PARKED || state == VIRTUAL_TIMED_WAIT;
	struct wait wait = { .kind = WAIT_NONE };

	if (state == VIRTUAL_PARKED || state == VIRTUAL_TIMED_PARKED) {
		wait = concurrent_explain_park(jvm, thread, is_timed, trace);
		if (!wait.address)
			find_socket(jvm, thread, trace, &wait);
	} else if (state == VIRTUAL_BLOCKED || state == VIRTUAL_WAIT || is_timed) {
		wait = read_monitor_wait(jvm, thread, state, trace);
	}
	wait.timed = is_timed;
	java_wait_finish(jvm, &wait);
	return wait;
}

static bool is_call_of(const struct frame *frame, const char *function)
{
	for (const struct location *call = frame->location; call; call = call->caller)
		if (call->function && strcmp(call->function, function) == 0)
			return true;
	return false;
}

/* The carrier was copied earlier, and may have carried another thread then. */
static bool was_carrying(struct jvm *jvm, const struct task *carrier, const struct frame *run,
			 uint64_t thread)
{
	const struct stack_copy *stack = &carrier->thread->stack;
	uint64_t continuation = object_reference(jvm, thread, VIRTUAL_THREAD_CLASS, "cont");

	if (!target_has_run(jvm->target, carrier->thread))
		return true;
	for (uint64_t at = run->sp - ENTRY_WORDS_MAX * WORD; at < run->sp; at += WORD) {
		struct cursor word =
			cursor_at(cursor_over(stack->bytes, stack->size), at - stack->start);

		if (object_is_root(jvm, continuation, cursor_u64(&word)))
			return true;
	}
	return false;
}

/* A mounted thread's frames are those above its carrier's, and its wait is the carrier's too. */
static void read_mounted(const struct listing *listing, uint64_t thread, struct task *task,
			 struct trace *trace)
{
	trace->end = END_MOVED;
	for (size_t i = 0; i < listing->thread_count; i++) {
		const struct task *carrier = &listing->tasks->items[i];

		if (!carrier->thread || carrier->carrier != task->carrier)
			continue;
		vector_each(frame, &carrier->trace->frames) {
			if (is_call_of(frame, CONTINUATION_CLASS ".run")) {
				if (was_carrying(listing->jvm, carrier, frame, thread))
					trace->end = END_OUTERMOST;
				break;
			}
			if (!is_call_of(frame, CONTINUATION_CLASS ".enterSpecial"))
				vector_push(&trace->frames, *frame);
		}
		if (carrier->trace->end != END_OUTERMOST &&
		    trace->frames.count == carrier->trace->frames.count &&
		    !target_has_run(listing->jvm->target, carrier->thread))
			trace->end = carrier->trace->end;
		if (carrier->state == TASK_SLEEPING && trace->end != END_MOVED)
			task->state = TASK_WAITING;
	}
	if (trace->end == END_MOVED)
		trace->frames.count = 0;
}

/* False unless it is a virtual thread that has not ended. */
static bool read_task(struct listing *listing, uint64_t thread, struct task *task)
{
	struct jvm *jvm = listing->jvm;
	struct trace *trace = &listing->scratch;
	unsigned state = virtual_thread_state(jvm, thread);

	if (!object_is(jvm, thread, VIRTUAL_THREAD_CLASS) || state == VIRTUAL_TERMINATED)
		return false;
	*task = (struct task){
		.id = { &virtual_thread_kind, java_thread_number(jvm, thread),
			jvm->target->info.pid },
		.name = object_string(jvm, object_reference(jvm, thread, THREAD_CLASS, "name")),
		.carrier = java_thread_id_of_object(jvm, thread),
		.state = TASK_RUNNING,
	};
	trace->frames.count = 0;
	if (task->carrier) {
		read_mounted(listing, thread, task, trace);
		task->trace = task_list_share(listing->tasks, trace);
	} else {
		continuation_read_stack(jvm, thread, trace);
		task->wait = read_wait(jvm, thread, state, trace);
		task->state = task->wait.kind == WAIT_NONE ? TASK_READY : TASK_WAITING;
		task->trace = share_calls(listing, trace);
	}
	return true;
}

static bool readings_agree(const struct task *a, const struct task *b)
{
	return a->trace == b->trace && a->name == b->name && a->state == b->state &&
	       a->carrier == b->carrier && a->wait.kind == b->wait.kind &&
	       a->wait.object == b->wait.object && a->wait.descriptor == b->wait.descriptor;
}

/* Reads a task again until it holds still. False if it has ended. */
static bool confirm(struct listing *listing, struct task *task)
{
	struct jvm *jvm = listing->jvm;
	uint64_t thread = registry_find(jvm, task->id.number);

	for (int readings = 1; readings < READINGS_MAX; readings++) {
		struct task before = *task;

		if (readings > 1)
			remote_forget(&jvm->remote);
		if (!read_task(listing, thread, task) || task->id.number != before.id.number)
			return false;
		if (readings_agree(&before, task))
			return true;
	}
	task->state = TASK_RUNNING;
	task->wait = (struct wait){ .kind = WAIT_NONE };
	task->trace = task_list_share(listing->tasks, &(struct trace){ .end = END_MOVED });
	return true;
}

/* Only a carrier can change a thread's frames, and only a collection can move them. */
static bool may_have_moved(const struct listing *listing, uint64_t collections)
{
	struct jvm *jvm = listing->jvm;
	uint64_t heap = jvm_field(jvm, 0, heap);

	if (jvm->layout.zgc || jvm->layout.shenandoah || jvm_field(jvm, heap, heap_is_collecting) ||
	    jvm_field(jvm, heap, heap_collections) != collections)
		return true;
	java_threads_list(jvm);
	vector_each(thread, &jvm->thread_list) {
		if (!object_is(jvm, java_thread_object(jvm, *thread),
			       "jdk.internal.misc.CarrierThread"))
			continue;
		const struct task *carrier =
			task_list_find(listing->tasks, thread_id(jvm->target->info.pid,
								 java_thread_id(jvm, *thread)));

		if (!carrier || target_has_run(jvm->target, carrier->thread))
			return true;
	}
	return false;
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(((const struct task *)a)->id.number, ((const struct task *)b)->id.number);
}

static void note_damage(const struct jvm *jvm, struct task_list *tasks)
{
	if (jvm->registry.damage.code)
		tasks->damage = jvm->registry.damage;
}

void virtual_list_tasks(struct jvm *jvm, struct task_list *tasks)
{
	struct listing listing = { .jvm = jvm, .tasks = tasks, .thread_count = tasks->count };
	uint64_t heap = jvm_field(jvm, 0, heap);
	/* A collection that is under way is in the count already. */
	uint64_t collections =
		jvm_field(jvm, heap, heap_collections) - jvm_field(jvm, heap, heap_is_collecting);
	const struct addresses *threads = registry_threads(jvm);
	size_t first = tasks->count, kept = first;
	struct task task;

	note_damage(jvm, tasks);
	if (!threads->count)
		return;
	task_list_expect(tasks, threads->count);
	jvm->remote.is_sweeping = true;
	for (size_t i = 0; i < threads->count && !tasks->is_cut && !task_list_is_late(tasks, i);
	     i++)
		if (read_task(&listing, threads->items[i], &task))
			task_list_add(tasks, &task);
	jvm->remote.is_sweeping = false;
	jvm_begin(jvm);
	if (target_is_live(jvm->target) && may_have_moved(&listing, collections)) {
		/* Past the deadline, the first few are still confirmed, to have some to show. */
		for (size_t i = first; i < tasks->count && !task_list_is_late(tasks, i - first + 1);
		     i++)
			if (confirm(&listing, &tasks->items[i]))
				tasks->items[kept++] = tasks->items[i];
		tasks->count = kept;
		note_damage(jvm, tasks);
	}
	qsort(tasks->items + first, tasks->count - first, sizeof(task), compare_ids);
	jvm->registry.is_listed = true;
	trace_release(&listing.scratch);
	vector_free(&listing.key);
	map_free(&listing.shared);
}

/* Reads the wait again in a later look. There is none if the task's frames have changed. */
static struct wait read_wait_again(struct jvm *jvm, const struct task *task)
{
	uint64_t thread = registry_find(jvm, task->id.number);
	SCOPED(trace_release) struct trace trace = { 0 };
	SCOPED(trace_release) struct trace frames = { 0 };
	const struct trace *was = task->trace;

	continuation_read_stack(jvm, thread, &frames);
	list_calls(jvm, &frames, &trace);
	if (!thread || trace.frames.count < was->frames.count)
		return (struct wait){ .kind = WAIT_NONE };
	for (size_t i = 0; i < was->frames.count; i++)
		if (trace.frames.items[i].location != was->frames.items[i].location)
			return (struct wait){ .kind = WAIT_NONE };
	return read_wait(jvm, thread, virtual_thread_state(jvm, thread), &trace);
}

static void describe_socket(struct jvm *jvm, struct wait *wait)
{
	struct descriptor socket;

	/* With this many sockets it is a server, whose reads are idle. */
	if (jvm->registry.descriptors++ >= TASK_DESCRIPTORS_MAX) {
		wait->idle |= wait->access == ACCESS_READ;
	} else if (target_descriptor(jvm->target, wait->descriptor, &socket)) {
		wait->object = map_intern(&jvm->locations->strings, socket.name);
		wait->socket_role = socket.role;
		wait->queues = socket.queues;
		wait->idle |= wait_awaits_request(wait);
		free(socket.name);
	}
}

void virtual_explain_wait(struct jvm *jvm, const struct task *task, struct wait *wait)
{
	if (!jvm->registry.is_listed && wait_holds_work_up(wait))
		*wait = read_wait_again(jvm, task);
	if (wait->has_descriptor && !wait->object && (jvm->registry.is_listed || !wait->idle))
		describe_socket(jvm, wait);
}

uint64_t virtual_progress(struct jvm *jvm, const struct task *task)
{
	uint64_t thread = registry_find(jvm, task->id.number);
	unsigned state = virtual_thread_state(jvm, thread);

	if (!thread || state == VIRTUAL_TERMINATED)
		return 0;
	return continuation_digest(jvm, thread) << 8 | state % 128 << 1 | 1;
}
