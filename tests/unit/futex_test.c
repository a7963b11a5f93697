/* The futex decoder, on objects that are laid out as the C libraries' headers and sources say. */
#include "inspect/waits/decode.h"
#include "made_up.h"

#include <linux/futex.h>

#define OBJECT (DATA + 256)
#define X86_64_FUTEX 202
#define GONE_TID 4000
#define PRIVATE_WAIT FUTEX_WAIT_PRIVATE
#define PRIVATE_BITSET (FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME)

struct sleeper {
	const char *function; /* may be NULL */
	uint32_t object[12];
	unsigned word; /* of the object, that is the futex */
	int operation;
	uint32_t value;
	uint64_t timeout;
};

static struct wait decode(struct made_up *made_up, struct sleeper sleeper)
{
	struct runtimes *runtimes = runtimes_new(&made_up->target);
	struct wait_decoder *decoder = wait_decoder_new(runtimes, SYMBOLS_NONE);
	struct frame frame = { .pc = CODE,
			       .location = &(struct location){ .function = sleeper.function } };
	struct trace trace = { .frames = { &frame, 1, 1 } };
	struct thread_snapshot thread = {
		.tid = PID,
		.state = THREAD_SLEEPING,
		.call = { .active = true,
			  .number = X86_64_FUTEX,
			  .arguments = { OBJECT + sleeper.word * sizeof(uint32_t),
					 (uint64_t)sleeper.operation, sleeper.value,
					 sleeper.timeout } },
	};
	struct task task = task_of_thread(PID, &thread, &trace);

	memcpy((char *)made_up->data + (OBJECT - DATA), sleeper.object, sizeof(sleeper.object));

	struct wait wait = wait_decode(decoder, &task);

	wait_decoder_free(decoder);
	runtimes_free(runtimes);
	return wait;
}

static void assert_wait(struct wait wait, enum wait_kind kind, uint64_t address, pid_t owner)
{
	assert_string_equal(wait_kinds[wait.kind].name, wait_kinds[kind].name);
	assert_int_equal(wait.address, address);
	assert_int_equal(wait.owner_tid, owner);
}

/* __lock, __count, __owner, __nusers, __kind. */
static struct sleeper on_mutex(uint32_t owner)
{
	return (struct sleeper){
		"pthread_mutex_lock", { 2, 0, owner, 1, 0 }, .operation = PRIVATE_WAIT, .value = 2
	};
}

static void a_mutex_names_its_owner(void **state)
{
	struct sleeper nameless = on_mutex(OTHER_TID);

	nameless.function = NULL;
	assert_wait(decode(*state, on_mutex(OTHER_TID)), WAIT_MUTEX, OBJECT, OTHER_TID);
	assert_wait(decode(*state, nameless), WAIT_MUTEX, OBJECT, OTHER_TID);
	assert_int_equal(decode(*state, on_mutex(OTHER_TID)).owner_fate, OWNER_PRESENT);
	assert_int_equal(decode(*state, on_mutex(GONE_TID)).owner_fate, OWNER_EXITED);
}

static void no_owner_is_named_unless_call_object_and_function_agree(void **state)
{
	struct sleeper wrong[5];

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		wrong[i] = on_mutex(OTHER_TID);
	wrong[0].value = 1;                            /* not contended */
	wrong[1].operation = FUTEX_WAIT;               /* a shared wait on a private mutex */
	wrong[2].object[3] = 0;                        /* no users */
	wrong[3].object[4] = 0x7000;                   /* no kind of mutex */
	wrong[4].function = "__lll_lock_wait_private"; /* malloc's lock, with a tid by chance */
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		struct wait wait = decode(*state, wrong[i]);

		assert_int_equal(wait.owner_tid, 0);
		assert_true(wait_owner_is_unknown(&wait));
	}
}

static void a_robust_mutex_has_its_owner_in_the_word(void **state)
{
	const uint32_t word = FUTEX_WAITERS | OTHER_TID;

	assert_wait(decode(*state, (struct sleeper){ "pthread_mutex_lock",
						     { word, 1, 0, 1, 16 | 128 },
						     .operation = FUTEX_WAIT,
						     .value = word }),
		    WAIT_MUTEX, OBJECT, OTHER_TID);
}

/* __readers, __writers, __wrphase_futex, __writers_futex, two of padding, __cur_writer. */
static void an_rwlock_names_a_writer_and_never_a_reader(void **state)
{
	struct wait reader = decode(*state, (struct sleeper){ "pthread_rwlock_rdlock",
							      { 8 | 3, 0, 3, 1, 0, 0, OTHER_TID },
							      2,
							      PRIVATE_BITSET,
							      .value = 3 });
	struct wait writer = decode(*state, (struct sleeper){ "pthread_rwlock_wrlock",
							      { 8 | 2, 0, 2, 1 },
							      2,
							      PRIVATE_BITSET,
							      .value = 2 });

	assert_wait(reader, WAIT_RWLOCK, OBJECT, OTHER_TID);
	assert_int_equal(reader.access, ACCESS_READ);
	assert_wait(writer, WAIT_RWLOCK, OBJECT, 0);
	assert_true(writer.held_by_readers);
}

static void a_join_waits_on_the_id_of_a_living_thread(void **state)
{
	assert_wait(decode(*state,
			   (struct sleeper){ "pthread_join",
					     { OTHER_TID },
					     .operation = FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME,
					     .value = OTHER_TID }),
		    WAIT_JOIN, 0, OTHER_TID);
}

/* The 64-bit `struct pthread` of glibc 2.43, from its id to its join state. */
static void a_join_waits_on_the_state_in_a_later_control_block(void **state)
{
	struct made_up *made_up = *state;
	struct {
		int32_t tid;
		uint64_t robust_prev, robust_head[3], cleanup, cleanup_jmp_buf;
		int32_t cancelhandling, flags;
		uint64_t specific_1stblock[32][2], specific[32];
		bool specific_used, report_events;
		int32_t stack_mode;
		bool stopped_start;
		int32_t setup_failed, lock, setxid_futex, joinstate;
	} block = { .tid = OTHER_TID, .joinstate = 2 };
	const size_t start = AREA_SIZE / 2;

	block.specific[0] = DATA + start + offsetof(typeof(block), specific_1stblock);
	memcpy((char *)made_up->data + start, &block, sizeof(block));

	struct sleeper sleeper = {
		"pthread_join",
		.word = (DATA + start + offsetof(typeof(block), joinstate) - OBJECT) /
			sizeof(uint32_t),
		.operation = FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME,
		.value = 2,
	};

	assert_wait(decode(made_up, sleeper), WAIT_JOIN, 0, OTHER_TID);
}

/* __wseq, __g1_start, __g_refs, __g_size, __g1_orig_size, __wrefs, __g_signals. */
static void a_condition_variable_is_found_from_its_futex(void **state)
{
	struct wait wait = decode(*state, (struct sleeper){ NULL,
							    { 2, 0, 0, 0, 2, 0, 0, 0, 0, 8 },
							    10,
							    PRIVATE_BITSET,
							    .timeout = DATA });

	assert_wait(wait, WAIT_CONDVAR, OBJECT, 0);
	assert_true(wait.idle);
	assert_true(wait.timed);
}

/* musl's: type, lock, waiters. */
static void a_musl_mutex_names_an_owner_only_if_its_type_keeps_one(void **state)
{
	const uint32_t held = FUTEX_WAITERS | OTHER_TID, busy = FUTEX_WAITERS | 16;

	assert_wait(decode(*state, (struct sleeper){ "pthread_mutex_timedlock",
						     { 2, held, 1 },
						     1,
						     PRIVATE_WAIT,
						     .value = held }),
		    WAIT_MUTEX, OBJECT, OTHER_TID);
	assert_wait(decode(*state, (struct sleeper){ "pthread_mutex_timedlock",
						     { 0, busy, 1 },
						     1,
						     PRIVATE_WAIT,
						     .value = busy }),
		    WAIT_MUTEX, OBJECT, 0);
}

static void a_wake_is_no_wait(void **state)
{
	assert_int_equal(decode(*state, (struct sleeper){ .operation = FUTEX_WAKE_PRIVATE }).kind,
			 WAIT_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		MADE_UP_TEST(a_mutex_names_its_owner),
		MADE_UP_TEST(no_owner_is_named_unless_call_object_and_function_agree),
		MADE_UP_TEST(a_robust_mutex_has_its_owner_in_the_word),
		MADE_UP_TEST(an_rwlock_names_a_writer_and_never_a_reader),
		MADE_UP_TEST(a_join_waits_on_the_id_of_a_living_thread),
		MADE_UP_TEST(a_join_waits_on_the_state_in_a_later_control_block),
		MADE_UP_TEST(a_condition_variable_is_found_from_its_futex),
		MADE_UP_TEST(a_musl_mutex_names_an_owner_only_if_its_type_keeps_one),
		MADE_UP_TEST(a_wake_is_no_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
