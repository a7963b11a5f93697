/* Finding the holders of mutexes from deferred unlocks, or else from where goroutines stand. */
#include "runtimes/go/owners.h"

#include "base/names.h"
#include "runtimes/go/code.h"

#define OPEN_DEFERS_MAX 8
#define CLOSURE_VARIABLES_MAX 4
#define DEFERS_MAX 4096
#define READERS_MAX 64
/* Where more goroutines than this have passed one Lock, it is hardly the same mutex. */
#define SUSPECTS_AT_SITE_MAX 64
#define GUESSES_MAX 256
/* How far into an object its mutex is looked for, and how much of a frame is searched. */
#define OBJECT_REACH 256
#define FRAME_BYTES_MAX 4096
#define ARGUMENT_BYTES 32

/* Each has a quick path that is inlined, and calls the slow one. */
static const char *const lockers[] = { "sync.(*Mutex).Lock", "sync.(*Mutex).lockSlow",
				       "internal/sync.(*Mutex).lockSlow", "sync.(*RWMutex).Lock",
				       NULL };
static const char *const unlockers[] = { "sync.(*Mutex).Unlock", "sync.(*Mutex).unlockSlow",
					 "internal/sync.(*Mutex).unlockSlow",
					 "sync.(*RWMutex).Unlock", NULL };
static const char *const read_unlockers[] = { "sync.(*RWMutex).RUnlock",
					      "sync.(*RWMutex).rUnlockSlow", NULL };
static const char *const lock_packages[] = { "runtime.", "sync.", "internal/", NULL };

/* What the lines of a function say of one place in it. */
struct site_locks {
	bool is_library, is_past_unlock, is_past_lock;
	size_t suspects;
};

/* What a deferred function does. */
struct closure_locks {
	bool unlocks, read_unlocks;
	bool is_wrapper; /* so what it captured is the very lock, and not an object around it */
	uint64_t variables[CLOSURE_VARIABLES_MAX]; /* that it uses; 0 for no more */
};

void owners_release(struct owners *owners)
{
	vector_free(&owners->claims);
	vector_free(&owners->suspects);
	map_free(&owners->sites);
	map_free(&owners->closures);
}

static uint32_t line_at(const struct go *go, uint64_t address)
{
	const struct location *call = location_outermost(go_names_at(go, address));

	return call ? call->line : 0;
}

/* An open-coded defer is called through its closure, so it is not among the direct calls. */
static struct site_locks *site_locks(struct owners *owners, const struct go *go,
				     const struct go_site *site)
{
	SCOPED(vector_drop) struct go_calls calls = { 0 };
	bool added, unlocks_later = false;
	struct site_locks *locks =
		map_obtain_u64(&owners->sites, site->address, sizeof(*locks), &added);
	uint32_t last_lock = 0, last_unlock = 0;

	if (!added || (locks->is_library = starts_with_any(site->function.name, lock_packages)))
		return locks;

	uint32_t here = line_at(go, site->address);

	go_code_calls(go, &site->function, &calls);
	vector_each(call, &calls) {
		bool is_lock = names_find(lockers, call->callee) >= 0;

		if (!is_lock && names_find(unlockers, call->callee) < 0 &&
		    names_find(read_unlockers, call->callee) < 0)
			continue;

		uint32_t line = line_at(go, call->address);

		if (is_lock && line < here)
			last_lock = MAX(last_lock, line);
		else if (!is_lock && line < here)
			last_unlock = MAX(last_unlock, line);
		else if (!is_lock)
			unlocks_later = true;
	}
	locks->is_past_unlock = last_unlock;
	locks->is_past_lock = last_lock && (last_lock > last_unlock || unlocks_later);
	return locks;
}

static const struct closure_locks *closure_locks(struct owners *owners, struct go *go,
						 uint64_t code)
{
	SCOPED(vector_drop) struct go_calls calls = { 0 };
	SCOPED(vector_drop) struct addresses variables = { 0 };
	bool added, relocks = false;
	struct closure_locks *locks =
		map_obtain_u64(&owners->closures, code, sizeof(*locks), &added);
	const struct go_site *site = added ? go_site_at(go, code) : NULL;

	if (!site)
		return locks;
	go_code_calls(go, &site->function, &calls);
	vector_each(call, &calls) {
		locks->unlocks |= names_find(unlockers, call->callee) >= 0;
		locks->read_unlocks |= names_find(read_unlockers, call->callee) >= 0;
		relocks |= names_find(lockers, call->callee) >= 0 ||
			   strstr(call->callee, "RLock") || strstr(call->callee, "Semacquire");
	}
	/* One that takes the lock for itself says nothing of who holds it now. */
	if (relocks)
		*locks = (struct closure_locks){ 0 };
	go_code_variables(go, &site->function, &variables);
	vector_each(variable, &variables) {
		size_t i = 0;

		while (i < CLOSURE_VARIABLES_MAX - 1 && locks->variables[i] &&
		       locks->variables[i] != *variable)
			i++;
		locks->variables[i] = *variable;
	}
	locks->is_wrapper = site->function.is_wrapper;
	return locks;
}

bool owners_may_hold(struct owners *owners, const struct go_stack *stack)
{
	vector_each(frame, &stack->frames) {
		const struct site_locks *locks = site_locks(owners, stack->go, frame->site);

		if (!frame->site->defers.failed || locks->is_past_lock)
			return true;
	}
	return false;
}

struct noting {
	struct owners *owners;
	const struct go_stack *stack;
	const struct goroutine *goroutine;
	const struct wait *wait;
	uint64_t released; /* the lock that a Cond has let go; else 0 */
	bool is_doubtful;  /* this frame or one inside it has unlocked something */
	bool is_innermost; /* of the program's own frames */
};

static void add_claim(const struct noting *noting, uint64_t lock, bool is_reader, bool is_doubtful)
{
	/* It may have deferred the unlock before it called Lock. */
	bool awaits_it = noting->is_innermost && lock == noting->wait->address;

	if (lock && lock != noting->released)
		vector_push(&noting->owners->claims,
			    (struct claim){ lock, noting->goroutine->id, is_reader,
					    is_doubtful || noting->is_doubtful || awaits_it });
}

/* The lock is what it captured, or a variable. Only an address that others wait for will count. */
static bool note_closure(const struct noting *noting, uint64_t closure)
{
	const struct go_stack *stack = noting->stack;
	const struct closure_locks *locks =
		closure_locks(noting->owners, stack->go, go_stack_word(stack, closure));

	if (!locks->unlocks && !locks->read_unlocks)
		return false;

	uint64_t captured = go_stack_word(stack, closure + 8);

	for (size_t i = 0; i < CLOSURE_VARIABLES_MAX; i++) {
		add_claim(noting, locks->variables[i], locks->read_unlocks, false);
		captured = captured == locks->variables[i] ? 0 : captured;
	}
	add_claim(noting, captured, locks->read_unlocks, !locks->is_wrapper);
	return true;
}

/* The frame has a byte with a bit for each defer that is pending, and a closure for each. */
static bool note_open_defers(const struct noting *noting, const struct go_frame *frame)
{
	const struct go_stack *stack = noting->stack;
	struct cursor data = frame->site->defers;
	uint64_t locals = frame->sp + frame->site->frame_size - 8,
		 distances[OPEN_DEFERS_MAX] = { 0 };
	bool any = false;

	if (data.failed)
		return false;

	uint8_t pending = (uint8_t)go_stack_word(stack, locals - cursor_varint(&data));
	uint64_t second = cursor_varint(&data);

	if (go_program(stack->go->table)->release >= 22)
		for (size_t i = 0; i < OPEN_DEFERS_MAX; i++)
			distances[i] = second - 8 * i;
	else
		for (size_t i = MIN(second, OPEN_DEFERS_MAX); i-- > 0;)
			distances[i] = cursor_varint(&data);
	for (size_t i = 0; i < OPEN_DEFERS_MAX && !data.failed; i++)
		if (pending >> i & 1)
			any |= note_closure(noting, go_stack_word(stack, locals - distances[i]));
	return any;
}

/* The list runs from the innermost frame outwards. Takes those of one frame off its head. */
static bool note_listed_defers(const struct noting *noting, const struct go_frame *frame,
			       uint64_t *record, size_t *budget)
{
	const struct go_stack *stack = noting->stack;
	const struct go_layout *layout = &stack->go->layout;
	bool any = false;

	for (; *record && *budget; --*budget) {
		uint64_t sp = go_stack_word(stack, *record + layout->_defer_sp.offset);

		if (sp > frame->sp)
			break;
		if (sp == frame->sp)
			any |= note_closure(
				noting, go_stack_word(stack, *record + layout->_defer_fn.offset));
		*record = go_stack_word(stack, *record + layout->_defer_link.offset);
	}
	return any;
}

void owners_note(struct owners *owners, const struct go_stack *stack,
		 const struct goroutine *goroutine, const struct wait *wait)
{
	enum { COND_LOCKER_POINTER = 8 };
	struct noting noting = { .owners = owners,
				 .stack = stack,
				 .goroutine = goroutine,
				 .wait = wait,
				 .is_doubtful = goroutine->status == STATUS_RUNNING,
				 .is_innermost = true };
	uint64_t record = goroutine->defers;
	size_t budget = DEFERS_MAX;

	if (wait->kind == WAIT_CONDVAR)
		noting.released = go_word(stack->go, wait->address + COND_LOCKER_POINTER);
	vector_each(frame, &stack->frames) {
		struct site_locks *locks = site_locks(owners, stack->go, frame->site);

		/* A Cond that has been signalled is taking its lock back. */
		if (wait_is_lock(wait) &&
		    strcmp(frame->site->function.name, "sync.(*Cond).Wait") == 0)
			noting.released = wait->address;
		noting.is_doubtful |= locks->is_past_unlock;

		bool has_deferred = note_open_defers(&noting, frame);

		has_deferred |= note_listed_defers(&noting, frame, &record, &budget);
		if (!has_deferred && locks->is_past_lock && !noting.released &&
		    locks->suspects++ < SUSPECTS_AT_SITE_MAX)
			vector_push(&owners->suspects, (struct suspect){ *frame, goroutine->id });
		noting.is_innermost &= locks->is_library;
	}
}

/* What is known of a lock that goroutines wait for. */
struct contest {
	const struct claim *writer;
	size_t sure_writers;
	VECTOR(const struct claim *) readers;
	uint64_t next_writer; /* the goroutine that waits for the readers to leave, or 0 */
	uint64_t suspect;
	bool has_guessed;
};

static bool refers_to(struct go *go, const struct go_frame *frame, uint64_t lock)
{
	SCOPED(vector_drop) struct addresses variables = { 0 };
	uint64_t end = go_frame_end(go, frame->site, frame->sp) + ARGUMENT_BYTES;

	go_code_variables(go, &frame->site->function, &variables);
	vector_each(variable, &variables)
		if (*variable == lock)
			return true;
	for (uint64_t at = MAX(frame->sp, end - FRAME_BYTES_MAX); at < end; at += 8)
		if (lock - go_word(go, at) < OBJECT_REACH)
			return true;
	return false;
}

/* The only goroutine that is past a Lock with the mutex in reach, and doesn't wait for it; or 0. */
static uint64_t find_suspect(struct owners *owners, struct go *go, const struct map *awaited,
			     uint64_t lock)
{
	uint64_t found = 0;

	vector_each(suspect, &owners->suspects) {
		const uint64_t *its_lock = map_find_u64(awaited, suspect->goroutine);

		if (suspect->goroutine == found || (its_lock && *its_lock == lock) ||
		    site_locks(owners, go, suspect->frame.site)->suspects > SUSPECTS_AT_SITE_MAX ||
		    !refers_to(go, &suspect->frame, lock))
			continue;
		if (found)
			return 0;
		found = suspect->goroutine;
	}
	return found;
}

static void set_owner(struct task *task, uint64_t goroutine, bool is_doubtful)
{
	task->wait.owner_task = (struct task_id){ &goroutine_kind, goroutine, task->id.pid };
	task->wait.evidence = is_doubtful ? EVIDENCE_INFERRED : EVIDENCE_RECORDED;
}

/* The writer needs every reader to leave, so one stuck reader is enough to block it. */
static void wait_for_readers(struct go *go, struct task *task, const struct contest *contest)
{
	struct task_id sure[READERS_MAX];
	size_t count = 0;

	task->wait.held_by_readers = true;
	vector_each(reader, &contest->readers)
		if (!(*reader)->is_doubtful && count < READERS_MAX)
			sure[count++] = (struct task_id){ &goroutine_kind, (*reader)->goroutine,
							  task->id.pid };
	if (contest->readers.count)
		set_owner(task, count ? sure[0].number : contest->readers.items[0]->goroutine,
			  !count);
	if (count > 1)
		task->wait.wakers = wakers_intern(go_strings(go), sure, count, true);
}

static void weigh_claims(const struct owners *owners, struct map *contests)
{
	vector_each(claim, &owners->claims) {
		struct contest *contest = map_find_u64(contests, claim->lock);

		if (!contest)
			continue;
		if (claim->is_reader) {
			vector_push(&contest->readers, claim);
			continue;
		}
		contest->sure_writers += !claim->is_doubtful;
		if (!contest->writer || (contest->writer->is_doubtful && !claim->is_doubtful))
			contest->writer = claim;
	}
}

static bool waits_for_readers(const struct wait *wait)
{
	return wait->kind == WAIT_RWLOCK && wait->access == ACCESS_WRITE;
}

void owners_assign(struct owners *owners, struct go *go, struct task *tasks, size_t count)
{
	SCOPED(map_free) struct map contests = { 0 };
	SCOPED(map_free) struct map awaited = { 0 }; /* the lock that each suspect waits for */
	size_t guesses = 0;

	vector_each(suspect, &owners->suspects)
		map_obtain_u64(&awaited, suspect->goroutine, sizeof(uint64_t), NULL);
	for (const struct task *task = tasks; task < tasks + count; task++) {
		if (!wait_is_lock(&task->wait))
			continue;

		struct contest *contest =
			map_obtain_u64(&contests, task->wait.address, sizeof(*contest), NULL);
		uint64_t *lock = map_find_u64(&awaited, task->id.number);

		if (waits_for_readers(&task->wait))
			contest->next_writer = task->id.number;
		if (lock)
			*lock = task->wait.address;
	}
	weigh_claims(owners, &contests);
	for (struct task *task = tasks; task < tasks + count; task++) {
		struct contest *contest = wait_is_lock(&task->wait)
						  ? map_find_u64(&contests, task->wait.address)
						  : NULL;

		if (!contest)
			continue;
		if (waits_for_readers(&task->wait)) {
			wait_for_readers(go, task, contest);
		} else if (contest->next_writer) {
			set_owner(task, contest->next_writer, false);
		} else if (contest->writer) {
			set_owner(task, contest->writer->goroutine, contest->sure_writers != 1);
		} else {
			if (!contest->has_guessed && guesses++ < GUESSES_MAX)
				contest->suspect =
					find_suspect(owners, go, &awaited, task->wait.address);
			contest->has_guessed = true;
			if (contest->suspect)
				set_owner(task, contest->suspect, true);
		}
	}
	map_each(struct contest, contest, &contests)
		vector_free(&contest->readers);
}
