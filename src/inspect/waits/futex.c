/*
 * Telling what a futex belongs to. The call's arguments, the fields around the word and the calling
 * function must all agree before an owner is named: a wrong owner is worse than none.
 */
#include "inspect/waits/decoder.h"

#include "symbols/names/listing.h"
#include "targets/thread_block.h"

#include <elf.h>
#include <linux/futex.h>

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

#define TID_MAX (UINT32_C(1) << 22) /* the kernel's PID_MAX_LIMIT */
#define CONTENDED 2                 /* the word of nearly every lock that has waiters */
#define OWN_FRAMES_SIZE 4096
#define LIBC_FRAMES_SIZE 256

/* The 32-bit words that are read before the futex, and from it on. */
#define WORDS_BEFORE 11
#define WORDS_AFTER 10

/* The bits of __kind in a glibc mutex. */
enum {
	MUTEX_TYPE = 3,
	MUTEX_RECURSIVE = 1,
	MUTEX_ROBUST = 16,
	MUTEX_INHERITS = 32,
	MUTEX_PROTECTS = 64,
	MUTEX_SHARED = 128,
	MUTEX_ELISION = 256 | 512,
};

/* The bits of __readers in a glibc rwlock. */
enum { RWLOCK_WRITE_PHASE = 1, RWLOCK_WRITE_LOCKED = 2, RWLOCK_READER_SHIFT = 3 };

/* The last of the states in which a glibc thread can be waited for. */
#define GLIBC_JOINABLE 2

/* A musl mutex of the default type holds EBUSY where the others hold their owner. */
enum { MUSL_MUTEX_TYPE = 15, MUSL_MUTEX_FLAGS = 128 | MUSL_MUTEX_TYPE, MUSL_JOINABLE = 2 };

struct futex {
	const struct wait_call *call;
	const struct landmark *function; /* may be NULL */
	uint64_t address;
	int command;
	bool is_private, is_wide;
	uint32_t value; /* what the thread expected the word to hold */
	uint32_t words[WORDS_BEFORE + WORDS_AFTER];
};

/* The word that lies index words after the futex; 0 if it couldn't be read. */
static uint32_t word(const struct futex *futex, int index)
{
	return le32toh(futex->words[WORDS_BEFORE + index]);
}

static void read_words(struct futex *futex)
{
	struct target *t = futex->call->decoder->target;
	size_t before = WORDS_BEFORE * sizeof(uint32_t);
	uint8_t *bytes = memset(futex->words, 0, sizeof(futex->words));

	if (target_read_some(t, futex->address - before, bytes, sizeof(futex->words)) > before)
		return;
	/* The object starts near the start of its mapping. */
	before = MIN(before, futex->address % 4096);
	memset(bytes, 0, sizeof(futex->words));
	target_read_some(t, futex->address - before,
			 (uint8_t *)&futex->words[WORDS_BEFORE] - before,
			 before + WORDS_AFTER * sizeof(uint32_t));
}

static bool is_tid(uint32_t id)
{
	return id > 0 && id <= TID_MAX;
}

static bool is_inheriting_command(int command)
{
	return command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
}

static bool may_be(const struct futex *futex, enum wait_kind kind)
{
	return !futex->function || futex->function->kind == kind;
}

/* The object starts `offset` words before the futex. An owner that is no id is left unknown. */
static bool found(const struct futex *futex, enum wait_kind kind, int offset, uint32_t owner,
		  struct wait *wait)
{
	wait->kind = kind;
	wait->idle = wait_kinds[kind].is_for_work;
	wait->address = futex->address - offset * sizeof(uint32_t);
	if (is_tid(owner))
		lock_owner_resolve(futex->call->decoder, (pid_t)owner, !futex->is_private, wait);
	return true;
}

/* Its words: lock, count, owner, then users and kind (swapped on 32-bit machines), spins, list. */
static bool glibc_mutex(const struct futex *futex, struct wait *wait)
{
	uint32_t count = word(futex, 1), users = word(futex, futex->is_wide ? 3 : 4);
	uint32_t kind = word(futex, futex->is_wide ? 4 : 3);
	uint32_t known = MUTEX_TYPE | MUTEX_ROBUST | MUTEX_INHERITS | MUTEX_PROTECTS |
			 MUTEX_SHARED | MUTEX_ELISION;
	bool inherits = is_inheriting_command(futex->command);

	/* A wait on a condition variable takes its mutex again before it returns. */
	if (!(may_be(futex, WAIT_MUTEX) || may_be(futex, WAIT_CONDVAR)) || (kind & ~known) ||
	    inherits != !!(kind & MUTEX_INHERITS))
		return false;
	if (inherits || ((kind & MUTEX_ROBUST) && (futex->value & FUTEX_WAITERS)))
		return found(futex, WAIT_MUTEX, 0, word(futex, 0) & FUTEX_TID_MASK, wait);
	if ((kind & MUTEX_ROBUST) || futex->is_private == !!(kind & MUTEX_SHARED) ||
	    ((kind & MUTEX_PROTECTS) ? futex->value & 3 : futex->value) != CONTENDED)
		return false;
	if (futex->is_wide && (word(futex, 6) | word(futex, 7) | word(futex, 8) | word(futex, 9)))
		return false;
	if (!word(futex, 0) || !is_tid(word(futex, 2)) || !is_tid(users) ||
	    (count && (kind & MUTEX_TYPE) != MUTEX_RECURSIVE && !(kind & MUTEX_PROTECTS)))
		return false;
	return found(futex, WAIT_MUTEX, 0, word(futex, 2), wait);
}

/*
 * Its words: readers, writers, the phase's futex, the writers' futex, two of padding, and the
 * writer's id (one further on 32-bit machines). `offset` is the futex's place among them.
 */
static bool glibc_rwlock_at(const struct futex *futex, int offset, struct wait *wait)
{
	uint32_t readers = word(futex, -offset);
	uint32_t writer = word(futex, (futex->is_wide ? 6 : 7) - offset);
	bool writing = (readers & RWLOCK_WRITE_PHASE) && (readers & RWLOCK_WRITE_LOCKED);

	if (!(readers & RWLOCK_WRITE_LOCKED) || word(futex, 2 - offset) > 3 ||
	    word(futex, 3 - offset) > 3 || word(futex, 4 - offset) || word(futex, 5 - offset) ||
	    (word(futex, 2 - offset) & 1) != writing || !(word(futex, 3 - offset) & 1))
		return false;
	if (writing ? !is_tid(writer) : writer || !(readers >> RWLOCK_READER_SHIFT))
		return false;
	wait->held_by_readers = !writing;
	wait->access = offset == 0 || (offset == 2 && writing) ? ACCESS_READ : ACCESS_WRITE;
	return found(futex, WAIT_RWLOCK, offset, writer, wait);
}

static bool glibc_rwlock(const struct futex *futex, struct wait *wait)
{
	if (!may_be(futex, WAIT_RWLOCK))
		return false;
	/* Where writers are preferred, a reader waits on the first word for them to pass. */
	if (futex->value > 3)
		return futex->function && glibc_rwlock_at(futex, 0, wait);
	return futex->value >= CONTENDED &&
	       (glibc_rwlock_at(futex, 2, wait) || glibc_rwlock_at(futex, 3, wait));
}

/*
 * The futex is the word of the thread's control block that the kernel clears when it exits: its
 * id, or since glibc 2.43 its state.
 */
static bool glibc_join(const struct futex *futex, struct wait *wait)
{
	struct wait join = *wait;

	if (!may_be(futex, WAIT_JOIN) || futex->is_private || !is_tid(futex->value))
		return false;

	uint32_t id = futex->value <= GLIBC_JOINABLE
			      ? thread_block_id_by_join_state(futex->call->decoder->target,
							      futex->address)
			      : 0;

	join.address = 0;
	lock_owner_resolve(futex->call->decoder, (pid_t)(is_tid(id) ? id : futex->value), false,
			   &join);
	if (!join.owner_tid || join.owner_fate != OWNER_PRESENT)
		return false;
	*wait = join;
	wait->kind = WAIT_JOIN;
	return true;
}

static uint64_t wide_word(const struct futex *futex, int index)
{
	return (uint64_t)word(futex, index + 1) << 32 | word(futex, index);
}

/* Whether a condition variable that starts at that word has let in enough waiters to have these. */
static bool positions_fit(const struct futex *futex, int start, unsigned shift, uint32_t waiters)
{
	uint64_t pending = (wide_word(futex, start) >> 1) - (wide_word(futex, start + 2) >> shift);

	return pending >= waiters && pending <= INT32_MAX;
}

/*
 * It starts with two positions in the sequence of waiters, and ends with their count and a futex
 * for each of two groups. Before glibc 2.41, and backports of it, it also counted each group's
 * waiters.
 */
static bool glibc_condvar(const struct futex *futex, struct wait *wait)
{
	int group = futex->address % 8 != 0;
	uint32_t flags = word(futex, -1 - group), waiters = flags >> 3;
	uint32_t in_groups = (word(futex, -6 - group) >> 1) + (word(futex, -5 - group) >> 1);

	/* Before glibc 2.33, a wait without a timeout used the plain command. */
	if (!may_be(futex, WAIT_CONDVAR) ||
	    (futex->command != FUTEX_WAIT_BITSET && !futex->function) || !is_tid(waiters) ||
	    futex->is_private == (flags & 1))
		return false;
	if (!futex->value && in_groups == waiters && positions_fit(futex, -10 - group, 1, waiters))
		return found(futex, WAIT_CONDVAR, 10 + group, 0, wait);
	return positions_fit(futex, -8 - group, 0, waiters) &&
	       found(futex, WAIT_CONDVAR, 8 + group, 0, wait);
}

/* Its words: value, waiters, whether it is shared. On 32-bit machines the waiters come fourth. */
static bool glibc_semaphore(const struct futex *futex, struct wait *wait)
{
	uint32_t waiters = word(futex, futex->is_wide ? 1 : 3);
	uint32_t shared = word(futex, futex->is_wide ? 2 : 1);

	if (!may_be(futex, WAIT_SEMAPHORE) || futex->command != FUTEX_WAIT_BITSET ||
	    futex->value != !futex->is_wide || !is_tid(waiters) ||
	    shared != (futex->is_private ? 0 : FUTEX_PRIVATE_FLAG))
		return false;
	return found(futex, WAIT_SEMAPHORE, 0, 0, wait);
}

/* Its words: threads that have entered, the first of this round, threads per round. */
static bool glibc_barrier(const struct futex *futex, struct wait *wait)
{
	uint32_t arrived = word(futex, -1) - futex->value, needed = word(futex, 1);

	if (!may_be(futex, WAIT_BARRIER) || futex->command != FUTEX_WAIT)
		return false;
	return (futex->function || (arrived && arrived < needed && is_tid(needed) &&
				    futex->value % needed == 0 && futex->value != CONTENDED)) &&
	       found(futex, WAIT_BARRIER, 1, 0, wait);
}

/*
 * Before glibc 2.25 its words were: lock, readers, the readers' futex, the writers' futex, how many
 * wait on each, and the writer's id. Only on 64-bit machines does alignment tell the futexes apart.
 */
static bool early_glibc_rwlock(const struct futex *futex, struct wait *wait)
{
	int offset = futex->address % 8 ? 3 : 2;
	uint32_t readers = word(futex, 1 - offset), writer = word(futex, 6 - offset);

	/* musl's, which a static program may have, waits with the top bit set. */
	if (!futex->is_wide || (futex->value & FUTEX_WAITERS) || !is_tid(word(futex, 2)) ||
	    (readers ? writer : !is_tid(writer)))
		return false;
	wait->held_by_readers = readers;
	wait->access = offset == 2 ? ACCESS_READ : ACCESS_WRITE;
	return found(futex, WAIT_RWLOCK, offset, writer, wait);
}

/* Before glibc 2.25: a lock, the futex, and counts of waits and of wake-ups, whose sum it holds. */
static bool early_glibc_condvar(const struct futex *futex, struct wait *wait)
{
	uint64_t waits = wide_word(futex, 1), wakeups = wide_word(futex, 3);

	return waits > wakeups && word(futex, 0) == (uint32_t)(waits + wakeups) &&
	       found(futex, WAIT_CONDVAR, 1, 0, wait);
}

/* Before glibc 2.23: the futex, a lock, threads yet to come, threads per round. */
static bool early_glibc_barrier(const struct futex *futex, struct wait *wait)
{
	return !word(futex, 1) && word(futex, 2) && word(futex, 2) < word(futex, 3) &&
	       found(futex, WAIT_BARRIER, 0, 0, wait);
}

/* These layouts are too plain to be told without the function's name. */
static bool early_glibc_object(const struct futex *futex, struct wait *wait)
{
	enum wait_kind kind = futex->function ? futex->function->kind : WAIT_NONE;

	return (kind == WAIT_RWLOCK && early_glibc_rwlock(futex, wait)) ||
	       (kind == WAIT_CONDVAR && early_glibc_condvar(futex, wait)) ||
	       (kind == WAIT_BARRIER && early_glibc_barrier(futex, wait));
}

static uint64_t distance_above_sp(const struct futex *futex)
{
	const struct arch *arch = futex->call->decoder->target->info.arch;

	return futex->address - futex->call->thread->registers.values[arch->sp];
}

/*
 * Where the kernel refuses a priority-inheriting lock, because it would close a cycle or its owner
 * is gone, glibc sleeps for ever on a word of its own frame. All that is left of the mutex is a
 * pointer to its kind, in a register.
 */
static bool glibc_refused_mutex(const struct futex *futex, struct wait *wait)
{
	const struct registers *registers = &futex->call->thread->registers;
	const struct arch *arch = futex->call->decoder->target->info.arch;

	if (!may_be(futex, WAIT_MUTEX) || futex->command != FUTEX_WAIT_BITSET || futex->value ||
	    futex->call->arguments[3] || distance_above_sp(futex) > LIBC_FRAMES_SIZE)
		return false;
	wait->kind = WAIT_MUTEX;
	wait->needs_registers = (arch->callee_saved & ~registers->known) != 0;
	for (unsigned i = 0; i < REGISTER_MAX && !wait->address; i++) {
		struct futex mutex = *futex;

		if (!(arch->callee_saved & registers->known & REGISTER_BIT(i)))
			continue;
		mutex.address = registers->values[i] - (futex->is_wide ? 4 : 3) * sizeof(uint32_t);
		mutex.command = FUTEX_LOCK_PI;
		read_words(&mutex);
		if (word(&mutex, 2) && word(&mutex, 2) == (word(&mutex, 0) & FUTEX_TID_MASK))
			glibc_mutex(&mutex, wait);
	}
	return true;
}

/* Its words: type, lock, waiters. */
static bool musl_mutex(const struct futex *futex, struct wait *wait)
{
	uint32_t type = word(futex, -1), holder = word(futex, 0) & FUTEX_TID_MASK;

	if (!futex->function || futex->function->kind != WAIT_MUTEX || (type & ~MUSL_MUTEX_FLAGS) ||
	    (futex->command == FUTEX_WAIT && !(futex->value & FUTEX_WAITERS)))
		return false;
	return found(futex, WAIT_MUTEX, 1, type & MUSL_MUTEX_TYPE ? holder : 0, wait);
}

/* The futex is the thread's detach state, two words after its id. */
static bool musl_join(const struct futex *futex, struct wait *wait)
{
	if (!futex->function || futex->function->kind != WAIT_JOIN || !futex->is_private ||
	    futex->value != MUSL_JOINABLE)
		return false;
	found(futex, WAIT_JOIN, 0, word(futex, -2), wait);
	if (wait->owner_fate != OWNER_PRESENT)
		*wait = (struct wait){ .kind = WAIT_JOIN };
	wait->address = 0;
	return true;
}

/* In a static program, which has no loader, any code may be libc's, and of either flavour. */
static bool may_come_from_libc(const struct futex *futex)
{
	const struct wait_site *site = futex->call->site;

	return !site->is_gateway &&
	       (site->libc || !target_auxv(futex->call->decoder->target, AT_BASE));
}

static bool decode_pthread_object(const struct futex *futex, struct wait *wait)
{
	const struct wait_site *site = futex->call->site;

	if (!may_come_from_libc(futex) ||
	    (futex->function && futex->function->role >= LANDMARK_PRIVATE_LOCK))
		return false;
	if (site->libc != LIBC_MUSL &&
	    (glibc_mutex(futex, wait) || glibc_rwlock(futex, wait) || glibc_join(futex, wait) ||
	     glibc_condvar(futex, wait) || glibc_semaphore(futex, wait) ||
	     early_glibc_object(futex, wait) || glibc_barrier(futex, wait) ||
	     glibc_refused_mutex(futex, wait)))
		return true;
	return site->libc != LIBC_GLIBC && (musl_mutex(futex, wait) || musl_join(futex, wait));
}

/*
 * Without a name to go by, convention tells a lock from a parking place: a contended lock holds 2,
 * or an id beside the waiters bit, and does not live in the frames of the thread that waits for it.
 */
static bool looks_like_a_lock(const struct futex *futex)
{
	if (futex->command != FUTEX_WAIT && futex->command != FUTEX_WAIT_BITSET)
		return true;
	return distance_above_sp(futex) > OWN_FRAMES_SIZE &&
	       (futex->value == CONTENDED ||
		((futex->value & FUTEX_WAITERS) && futex->value != UINT32_MAX &&
		 futex->value != FUTEX_WAITERS));
}

/* A stream's lock is recursive. Its words: lock, count, and the holder's pthread_t. */
static void glibc_own_lock(const struct futex *futex, struct wait *wait)
{
	struct wait_decoder *decoder = futex->call->decoder;
	uint64_t pthread = futex->is_wide ? wide_word(futex, 2) : word(futex, 2);
	uint32_t holder = pthread && word(futex, 1) <= UINT16_MAX
				  ? thread_block_id_of_pthread(decoder->target, pthread)
				  : 0;
	struct wait stream = *wait;

	wait->is_libc_lock = true;
	wait->what = futex->call->site->libc_lock;
	if (!is_tid(holder) || wait->what)
		return;
	lock_owner_resolve(decoder, (pid_t)holder, false, &stream);
	if (stream.owner_tid && stream.owner_fate == OWNER_PRESENT) {
		*wait = stream;
		wait->what = "a stdio stream's lock";
	}
}

static void decode_other_object(const struct futex *futex, struct wait *wait)
{
	const struct landmark *function = futex->function;

	wait->address = futex->address;
	if (function && function->kind >= WAIT_MUTEX && function->kind <= WAIT_FUTEX) {
		wait->kind = function->kind;
		wait->idle = wait_kinds[wait->kind].is_for_work || function->role == LANDMARK_PARK;
	} else if (may_come_from_libc(futex) && futex->command == FUTEX_WAIT && futex->value % 2 &&
		   futex->value < FUTEX_WAITERS) {
		wait->idle = false; /* pthread_once, whose word is odd while it runs */
	} else {
		wait->idle = !looks_like_a_lock(futex);
	}
	wait->what = function ? function->what : NULL;
	if (futex->call->site->libc == LIBC_GLIBC && may_come_from_libc(futex) &&
	    futex->is_private && futex->value == CONTENDED && wait_is_lock(wait) &&
	    (!function || function->role == LANDMARK_PRIVATE_LOCK))
		glibc_own_lock(futex, wait);
}

/* "table_lock" or "accounts+0x28". A large .bss goes on past the mappings of its file. */
static const char *name_object(struct wait_decoder *decoder, uint64_t address)
{
	struct address_space *space = decoder->target->space;
	const struct mapping *mapping = address_space_mapping_at(space, address);
	const struct image *image = address_space_image_at(space, address);

	if (!image && mapping && !mapping->path)
		image = address_space_image_at(space, mapping->start - 1);
	if (!image && mapping && mapping->path && strcmp(mapping->path, "[heap]") == 0)
		image = target_main_image(decoder->target);
	SCOPED(memory_drop)
	char *name = image ? symbol_describe(image->module, address - image->bias) : NULL;

	return wait_intern(decoder, name);
}

static bool is_waiting_command(int command)
{
	return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ||
	       is_inheriting_command(command) || command == FUTEX_WAIT_REQUEUE_PI;
}

bool futex_arguments_fit(const uint64_t *arguments)
{
	return arguments[0] >= 4096 && arguments[0] % 4 == 0 && arguments[3] &&
	       is_waiting_command((int)arguments[1] & FUTEX_CMD_MASK);
}

/* A signal's handler may post a semaphore or set a flag, but it never releases a lock. */
static bool is_private(const struct futex *futex, const struct wait *wait)
{
	struct wait_decoder *decoder = futex->call->decoder;
	const struct mapping *mapping =
		address_space_mapping_at(decoder->target->space, futex->address);

	/* A kernel's core doesn't say which files are shared, and shared memory is always a file.
	 */
	bool is_unshared = mapping && !mapping->shared &&
			   (!mapping->path || target_is_live(decoder->target) ||
			    decoder->target->saved.handlers);

	if (!futex->is_private && !is_unshared)
		return false;

	/* A bare word that only looks like a lock may be a flag. */
	bool is_known_lock = wait_is_lock(wait) &&
			     (wait->kind != WAIT_FUTEX || wait->is_libc_lock || futex->function);

	return is_known_lock || wait->kind == WAIT_BARRIER || !wait_handlers_may_run(decoder);
}

static bool is_in_loader(struct target *t, uint64_t address)
{
	const struct image *image = address_space_image_at(t->space, address);

	return image && strncmp(module_file_name(image->module), "ld-", 3) == 0;
}

static struct wait decode_object(struct futex *futex)
{
	struct wait_decoder *decoder = futex->call->decoder;
	struct wait wait = { .kind = WAIT_FUTEX };

	read_words(futex);
	if (!decode_pthread_object(futex, &wait))
		decode_other_object(futex, &wait);
	wait.is_private = is_private(futex, &wait);
	if (wait.kind == WAIT_MUTEX && is_in_loader(decoder->target, wait.address))
		wait.what = "the loader's lock";
	if (wait.address && decoder->level != SYMBOLS_NONE)
		wait.object = name_object(decoder, wait.address);
	return wait;
}

void futex_decode(const struct wait_call *call, struct wait *wait)
{
	int operation = (int)call->arguments[1];
	struct futex futex = {
		.call = call,
		.function = call->site->function,
		.address = call->arguments[0],
		.command = operation & FUTEX_CMD_MASK,
		.is_private = operation & FUTEX_PRIVATE_FLAG,
		.is_wide = call->decoder->target->info.arch->word_size == 8,
		.value = (uint32_t)call->arguments[2],
	};
	const uint64_t key[] = { futex.address, (uint64_t)operation << 32 | futex.value,
				 (uintptr_t)call->site };
	const char *syscall = wait->syscall;
	bool added;

	if (!is_waiting_command(futex.command)) {
		*wait = (struct wait){ .kind = WAIT_NONE };
		return;
	}
	struct wait *known =
		map_obtain(&call->decoder->futexes, key, sizeof(key), sizeof(*known), &added);

	if (added)
		*known = decode_object(&futex);
	*wait = *known;
	wait->syscall = syscall;
	/* A thread that was stopped or killed in the call would not go back to a word that has
	 * changed. */
	if (wait->is_private && call->thread->state != THREAD_SLEEPING) {
		read_words(&futex);
		wait->is_private = word(&futex, 0) == futex.value;
	}
	/* The kernel hands such a lock over before its new owner wakes. */
	if (is_inheriting_command(futex.command) && wait->owner_tid == call->thread->tid)
		wait->owner_pid = wait->owner_tid = 0;
	wait_set_timeout(call, call->arguments[3], futex.command != FUTEX_WAIT, wait);
}
