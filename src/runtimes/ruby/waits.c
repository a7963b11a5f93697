/* What a Ruby thread waits for: the GVL, or the object whose method it is in. */
#include "runtimes/ruby/ruby.h"

#include "base/names.h"

#define TYPE_NAME_MAX 32
#define THREAD_BYTES_MAX 400
#define THREAD_NATIVE 40 /* from 3.2 on, where it comes before the context */
#define NATIVE_BYTES_MAX 160
#define QUEUE_LENGTH_MAX 100000

enum { DATA_TYPE = 16, DATA_POINTER = 32, MONITOR_MUTEX = 16 };

enum holder { HOLDER_NONE, HOLDER_OF_MUTEX, HOLDER_OF_MONITOR, HOLDER_IS_THREAD };

static const struct rule {
	const char *type; /* as the object's C type names itself */
	const char *const methods[6];
	const char *what;
	enum wait_kind kind;
	enum holder holder;
	bool idle;
} rules[] = {
	{ "mutex", { "lock", "synchronize" }, "Mutex", WAIT_MUTEX, HOLDER_OF_MUTEX, false },
	{ "monitor",
	  { "enter", "mon_enter", "synchronize", "mon_synchronize" },
	  "Monitor",
	  WAIT_MUTEX,
	  HOLDER_OF_MONITOR,
	  false },
	{ "VM/thread", { "join", "value" }, "Thread#join", WAIT_JOIN, HOLDER_IS_THREAD, false },
	{ "sized_queue",
	  { "push", "<<", "enq" },
	  "SizedQueue#push",
	  WAIT_CONDVAR,
	  HOLDER_NONE,
	  false },
	{ "sized_queue",
	  { "pop", "shift", "deq" },
	  "SizedQueue#pop",
	  WAIT_CONDVAR,
	  HOLDER_NONE,
	  true },
	{ "queue", { "pop", "shift", "deq" }, "Queue#pop", WAIT_CONDVAR, HOLDER_NONE, true },
};

static pid_t tid_of(const struct ruby *ruby, uint64_t thread)
{
	const pid_t *tid = map_find_u64(&ruby->tids, thread);

	vector_each(listed, &ruby->threads)
		if (listed->address == thread)
			return tid ? *tid : 0;
	return 0;
}

/* The C struct behind an object of that type, or 0. */
static uint64_t data_of(struct remote *memory, uint64_t object, const char *type)
{
	char name[TYPE_NAME_MAX] = "";

	if (object % sizeof(object) || (remote_u8(memory, object) & TYPE_MASK) != TYPE_DATA)
		return 0;
	remote_read(memory, remote_u64(memory, remote_u64(memory, object + DATA_TYPE)), name,
		    strlen(type) + 1);
	return strcmp(name, type) == 0 ? remote_u64(memory, object + DATA_POINTER) : 0;
}

/* A mutex starts with the fiber that holds it. */
static uint64_t holder_of_mutex(struct ruby *ruby, uint64_t mutex)
{
	uint64_t fiber = mutex ? remote_u64(&ruby->memory, mutex) : 0;

	vector_each(thread, &ruby->threads)
		if (fiber && remote_u64(&ruby->memory, thread->context + CONTEXT_FIBER) == fiber)
			return thread->address;
	return 0;
}

static uint64_t find_holder(struct ruby *ruby, enum holder holder, uint64_t data)
{
	struct remote *memory = &ruby->memory;

	if (holder == HOLDER_OF_MONITOR)
		return holder_of_mutex(
			ruby, data_of(memory, remote_u64(memory, data + MONITOR_MUTEX), "mutex"));
	if (holder == HOLDER_OF_MUTEX)
		return holder_of_mutex(ruby, data);
	return holder == HOLDER_IS_THREAD ? data : 0;
}

/* A thread that wants the GVL is linked, by a field of its own, into the queue for it. */
static bool wants_gvl(struct ruby *ruby, uint64_t thread)
{
	uint64_t head = ruby->list_head + ruby->layout->gvl_queue,
		 node = remote_u64(&ruby->memory, head);

	for (size_t i = 0; node && node != head && i < QUEUE_LENGTH_MAX; i++) {
		if (node - thread < THREAD_BYTES_MAX)
			return true;
		node = remote_u64(&ruby->memory, node);
	}
	return false;
}

/*
 * Replaces the wait that the system call showed. Ruby sleeps in various calls, and gives one thread
 * a timeout so that it can check on the others.
 */
static void take_over(struct ruby *ruby, struct wait *wait, struct wait told, uint64_t holder)
{
	told.syscall = wait->syscall;
	told.owner_tid = tid_of(ruby, holder);
	told.owner_pid = told.owner_tid ? ruby->target->info.pid : 0;
	told.timed = told.kind != WAIT_MUTEX && wait->timed;
	told.is_retried = told.kind == WAIT_MUTEX && wait->timed;
	told.is_classified = true;
	*wait = told;
}

static void explain_method(struct ruby *ruby, const struct ruby_thread *thread, struct wait *wait)
{
	uint64_t receiver, data;
	SCOPED(memory_drop) char *method = ruby_current_method(ruby, thread->context, &receiver);

	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		if (names_find(rule->methods, method) < 0 ||
		    !(data = data_of(&ruby->memory, receiver, rule->type)))
			continue;

		uint64_t holder = find_holder(ruby, rule->holder, data);

		/* Ruby forbids waiting for oneself, so a waiter that holds it has just got it. */
		take_over(ruby, wait,
			  (struct wait){ .kind = rule->kind,
					 .idle = rule->idle,
					 .what = rule->what,
					 .address = rule->kind == WAIT_JOIN ? 0 : receiver },
			  holder == thread->address ? 0 : holder);
		return;
	}
}

/*
 * A thread that has never had the GVL has no frames, so no walk has found its tid. It is known by
 * the condition variable that it sleeps on, which lies in its own struct.
 */
static bool is_thread_of(struct ruby *ruby, uint64_t thread, const struct task *task,
			 const struct wait *wait)
{
	const pid_t *tid = map_find_u64(&ruby->tids, thread);
	uint64_t own = ruby->layout->thread_context > THREAD_NATIVE
			       ? remote_u64(&ruby->memory, thread + THREAD_NATIVE)
			       : thread;

	return tid ? *tid == task->carrier
		   : wait->kind == WAIT_CONDVAR && wait->address - own < NATIVE_BYTES_MAX;
}

void ruby_explain_wait(void *state, const struct task *task, struct wait *wait)
{
	struct ruby *ruby = state;

	if (!task->thread || wait->kind == WAIT_NONE)
		return;
	ruby_list_threads(ruby);
	vector_each(thread, &ruby->threads) {
		if (!is_thread_of(ruby, thread->address, task, wait))
			continue;

		uint64_t gvl = ruby->list_head + ruby->layout->gvl_holder;

		if (wait->kind == WAIT_CONDVAR && wants_gvl(ruby, thread->address))
			take_over(ruby, wait,
				  (struct wait){
					  .kind = WAIT_MUTEX, .what = "the GVL", .address = gvl },
				  remote_u64(&ruby->memory, gvl));
		else if (wait->idle)
			explain_method(ruby, thread, wait);
		return;
	}
}
