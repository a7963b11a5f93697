/* The unwind loop, with a walker that follows a script. */
#include "frames/unwinder.h"
#include "made_up.h"

#define SP 0x7000

struct move {
	enum step step;
	uint64_t pc, sp;
	bool guessed, interrupted, switched_stack;
	enum trace_end failure;
};

struct script {
	const struct move *moves;
	size_t count, next; /* the last move is repeated */
	void (*finish)(struct walk *walk);
};

static enum step follow_script(void *state, struct walk *walk, struct caller *caller)
{
	struct script *script = state;
	const struct move *move = &script->moves[MIN(script->next, script->count - 1)];

	script->next++;
	registers_set(&caller->registers, walk->arch->pc, move->pc);
	registers_set(&caller->registers, walk->arch->sp, move->sp);
	caller->guessed = move->guessed;
	caller->interrupted = move->interrupted;
	caller->switched_stack = move->switched_stack;
	caller->failure = move->failure;
	return move->step;
}

static void finish_script(void *state, struct walk *walk)
{
	const struct script *script = state;

	if (script->finish)
		script->finish(walk);
}

static void list_scripted(void *script, struct walker_list *walkers)
{
	static const struct walker walker = { .step = follow_script, .finish = finish_script };

	vector_push(walkers, (struct open_walker){ &walker, script, WALKER_RUNTIME });
}

static struct trace walk_script(struct target *t, struct script script, size_t max_frames)
{
	struct unwinder *unwinder = unwinder_new(t, list_scripted, &script);
	struct thread_snapshot thread = { .tid = PID, .source = SOURCE_SAVED };
	struct trace trace = { 0 };

	registers_set(&thread.registers, arch_x86_64.pc, CODE);
	registers_set(&thread.registers, arch_x86_64.sp, SP);
	unwinder_walk(unwinder, &thread, &(struct unwind_options){ .max_frames = max_frames },
		      &trace);
	unwinder_free(unwinder);
	return trace;
}

#define SCRIPT(...)                                                      \
	((struct script){ .moves = (const struct move[]){ __VA_ARGS__ }, \
			  .count = ARRAY_SIZE(((const struct move[]){ __VA_ARGS__ })) })
#define TO(to_pc, to_sp, ...)                                                   \
	{                                                                       \
		.step = STEP_STEPPED, .pc = (to_pc), .sp = (to_sp), __VA_ARGS__ \
	}
#define OUTERMOST                      \
	{                              \
		.step = STEP_OUTERMOST \
	}

static void assert_ends(struct trace trace, size_t frames, enum trace_end end)
{
	assert_int_equal(trace.frames.count, frames);
	assert_int_equal(trace.end, end);
	trace_release(&trace);
}

static void each_frame_says_how_it_was_found(void **state)
{
	struct trace trace = walk_script(
		*state, SCRIPT(TO(CODE + 16, SP + 8), TO(CODE + 32, SP + 64), OUTERMOST), 0);
	const struct frame *frames = trace.frames.items;

	assert_int_equal(frames[0].walker, WALKER_REGISTERS);
	assert_false(frames[0].is_caller);
	assert_int_equal(frames[2].walker, WALKER_RUNTIME);
	assert_int_equal(frames[2].pc, CODE + 32);
	assert_int_equal(frames[2].sp, SP + 64);
	assert_true(frames[2].is_caller);
	assert_ends(trace, 3, END_OUTERMOST);
}

static void a_guess_marks_every_later_frame(void **state)
{
	struct trace trace =
		walk_script(*state,
			    SCRIPT(TO(CODE + 1, SP + 8), TO(CODE + 2, SP + 16, .guessed = true),
				   TO(CODE + 3, SP + 24), OUTERMOST),
			    0);

	assert_false(trace.frames.items[1].guessed);
	assert_true(trace.frames.items[2].guessed);
	assert_true(trace.frames.items[3].guessed);
	assert_ends(trace, 4, END_OUTERMOST);
}

static void the_stack_pointer_must_rise(void **state)
{
	assert_ends(walk_script(*state, SCRIPT(TO(CODE + 1, SP - 8)), 0), 1, END_CORRUPT_STACK);
	/* Only the innermost function may have its return address in a register. */
	assert_ends(walk_script(*state, SCRIPT(TO(CODE + 1, SP)), 0), 2, END_CORRUPT_STACK);
	assert_ends(
		walk_script(*state, SCRIPT(TO(CODE + 1, 8, .switched_stack = true), OUTERMOST), 0),
		2, END_OUTERMOST);
}

static void stacks_that_switch_for_ever_come_to_an_end(void **state)
{
	struct trace trace =
		walk_script(*state, SCRIPT(TO(CODE + 1, SP, .switched_stack = true)), 0);

	assert_in_range(trace.frames.count, 100, 10000);
	assert_ends(trace, trace.frames.count, END_CORRUPT_STACK);
}

static void a_return_address_must_be_code_but_an_interrupted_pc_need_not(void **state)
{
	assert_ends(walk_script(*state, SCRIPT(TO(DATA + 8, SP + 8)), 0), 1, END_CORRUPT_STACK);
	assert_ends(walk_script(*state, SCRIPT(TO(0, SP + 8, .interrupted = true), OUTERMOST), 0),
		    2, END_OUTERMOST);
}

static void a_failure_and_the_frame_limit_say_why_the_stack_ends(void **state)
{
	struct script fails = SCRIPT(TO(CODE + 1, SP + 8), TO(CODE + 2, SP + 16),
				     { .step = STEP_FAILED, .failure = END_UNREADABLE_MEMORY });

	assert_ends(walk_script(*state, fails, 0), 3, END_UNREADABLE_MEMORY);
	assert_ends(walk_script(*state, fails, 2), 2, END_FRAME_LIMIT);
}

static void insert_first(struct walk *walk)
{
	walk_insert_frame(walk, 0, (struct frame){ .pc = CODE + 99 });
}

static void at_the_limit_an_inserted_frame_displaces_the_outermost(void **state)
{
	struct script script = SCRIPT(TO(CODE + 1, SP + 8), OUTERMOST);

	script.finish = insert_first;

	struct trace trace = walk_script(*state, script, 2);

	assert_int_equal(trace.frames.items[0].pc, CODE + 99);
	assert_int_equal(trace.frames.items[1].pc, CODE);
	assert_ends(trace, 2, END_FRAME_LIMIT);
}

static void resume_after_first(struct walk *walk)
{
	struct caller caller = { 0 };

	registers_set(&caller.registers, walk->arch->pc, CODE + 50);
	registers_set(&caller.registers, walk->arch->sp, SP + 512);
	walk_resume(walk, 1, &caller);
}

static void a_resumed_walk_drops_the_guesses_before_it(void **state)
{
	struct script script =
		SCRIPT(TO(CODE + 1, SP + 8, .guessed = true),
		       { .step = STEP_FAILED, .failure = END_NO_UNWIND_INFO }, OUTERMOST);

	script.finish = resume_after_first;

	struct trace trace = walk_script(*state, script, 0);

	assert_int_equal(trace.frames.items[1].pc, CODE + 50);
	assert_false(trace.frames.items[1].guessed);
	assert_ends(trace, 2, END_OUTERMOST);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		MADE_UP_TEST(each_frame_says_how_it_was_found),
		MADE_UP_TEST(a_guess_marks_every_later_frame),
		MADE_UP_TEST(the_stack_pointer_must_rise),
		MADE_UP_TEST(stacks_that_switch_for_ever_come_to_an_end),
		MADE_UP_TEST(a_return_address_must_be_code_but_an_interrupted_pc_need_not),
		MADE_UP_TEST(a_failure_and_the_frame_limit_say_why_the_stack_ends),
		MADE_UP_TEST(at_the_limit_an_inserted_frame_displaces_the_outermost),
		MADE_UP_TEST(a_resumed_walk_drops_the_guesses_before_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
