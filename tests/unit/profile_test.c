/* The profile as a perf.data feeds it: samples, switches, several events, and branch records. */
#include "base/duration.h"
#include "output/report/annotation.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Ten instructions of one size, on every machine. */
#define STRAIGHT_LENGTH 10
__asm__(".pushsection .text; .type straight, %function; straight: .rept 9; nop; .endr; ret;"
	".size straight, . - straight; .popsection");

struct fixture {
	struct warnings warnings;
	struct module_store *store;
	struct module *module;
	struct symbol straight;
	struct profile *profile;
	struct profile_thread *thread;
	struct view view;
	struct annotation annotation;
};

static int set_up(void **state)
{
	struct fixture *f = *state = xcalloc(1, sizeof(*f));
	struct profile_options options = { SYMBOLS_BASIC, .to = UINT64_MAX, .branches = true };
	SCOPED(memory_drop) char *path = realpath("/proc/self/exe", NULL);

	f->store = module_store_new(&(struct module_search){ 0 }, &f->warnings);
	f->module = module_obtain(f->store, &(struct module_origin){ .path = path });
	f->profile = profile_new(&options, f->store, &f->warnings);
	f->thread = profile_thread(f->profile, 1, 1);
	return !module_anchor(f->module, "straight", &f->straight);
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	annotation_release(&f->annotation);
	view_release(&f->view);
	profile_free(f->profile);
	module_store_free(f->store);
	warnings_clear(&f->warnings);
	free(f);
	return 0;
}

static uint64_t instruction(const struct fixture *f, unsigned number)
{
	return f->straight.address + number * f->straight.size / STRAIGHT_LENGTH;
}

static const struct profile_stack *stack_at(struct fixture *f, unsigned number)
{
	struct frame frame = { .module = f->module, .offset = instruction(f, number) };

	return profile_stack(f->profile, &(struct stack_frames){ &frame, 1, 0, false });
}

static void add_sample(struct fixture *f, int event, unsigned at, uint64_t period, uint64_t ms)
{
	profile_add_sample(f->profile, &(struct profile_sample){ f->thread, 1, event, period,
								 ms * NS_PER_MS, stack_at(f, at) });
}

static void add_span(struct fixture *f, enum activity activity, uint64_t start_ms, uint64_t ms)
{
	profile_facts(f->profile)->has_states = true;
	profile_add_span(f->profile,
			 &(struct profile_span){ f->thread, start_ms * NS_PER_MS, ms * NS_PER_MS,
						 activity, NULL, false, NULL });
}

/* Jumps to instruction start, and takes a branch at end after that many cycles. */
static void add_run(struct fixture *f, unsigned start, unsigned end, uint32_t cycles)
{
	struct profile_branch branches[] = {
		{ f->module, NULL, instruction(f, end), 0, cycles },
		{ NULL, f->module, 0, instruction(f, start), 1000 },
	};

	profile_add_branches(f->profile, f->thread, 1, branches, ARRAY_SIZE(branches));
}

static void build_view(struct fixture *f, enum view_kind kind, const char *event)
{
	view_release(&f->view);
	assert_null(profile_finish(f->profile));
	assert_null(view_build(f->profile, kind, event, &f->view));
}

static void assert_view_refused(struct fixture *f, enum view_kind kind, const char *remedy)
{
	SCOPED(view_release) struct view view;
	SCOPED(error_drop) struct error *err = view_build(f->profile, kind, NULL, &view);

	assert_non_null(err);
	assert_non_null(strstr(err->message, remedy));
}

static void annotate(struct fixture *f)
{
	build_view(f, VIEW_DEFAULT, NULL);
	assert_null(annotation_build(
		&f->view, &(struct annotation_request){ .function = "straight" }, &f->annotation));
}

static void assert_printed(struct fixture *f,
			   void (*print)(struct sink *, const struct annotation *),
			   const char *expected)
{
	SCOPED(memory_drop) char *text = NULL;
	size_t size;
	struct sink sink = { .file = open_memstream(&text, &size) };

	print(&sink, &f->annotation);
	fclose(sink.file);
	if (!strstr(text, expected))
		fail_msg("no '%s' in:\n%s", expected, text);
}

static void test_samples_alone_give_only_the_on_view(void **state)
{
	struct fixture *f = *state;

	add_sample(f, profile_add_event(f->profile, "cpu-clock"), 0, NS_PER_MS, 1);
	build_view(f, VIEW_DEFAULT, NULL);
	assert_int_equal(f->view.kind, VIEW_ON);
	assert_int_equal(f->view.all.time[ACTIVITY_ON_CPU], NS_PER_MS);
	for (enum view_kind kind = 0; kind < VIEW_COUNT; kind++)
		if (kind != VIEW_ON)
			assert_view_refused(f, kind, "--switch-events");
}

static void test_switches_alone_tell_preemption_from_sleep(void **state)
{
	struct fixture *f = *state;

	add_span(f, ACTIVITY_ON_CPU, 0, 10);
	add_span(f, ACTIVITY_READY, 10, 20);
	add_span(f, ACTIVITY_ASLEEP, 30, 40);
	build_view(f, VIEW_OFF, NULL);
	assert_int_equal(f->view.all.weight, 60 * NS_PER_MS);
	build_view(f, VIEW_READY, NULL);
	assert_int_equal(f->view.all.weight, 20 * NS_PER_MS);
	assert_view_refused(f, VIEW_IDLE, "context-switches/period=1/");
	assert_view_refused(f, VIEW_BLOCKED, "context-switches/period=1/");
}

static void test_cycles_share_the_time_by_their_periods(void **state)
{
	struct fixture *f = *state;
	int cycles = profile_add_event(f->profile, "cycles:u");

	add_sample(f, cycles, 0, 3000, 2);
	add_sample(f, cycles, 1, 1000, 2);
	build_view(f, VIEW_ON, NULL);
	assert_int_equal(f->view.shares.items[0].weight, 3 * NS_PER_MS);
	assert_int_equal(f->view.shares.items[1].weight, 1 * NS_PER_MS);
}

static void test_samples_shrink_to_the_switched_time_but_never_stretch(void **state)
{
	struct fixture *f = *state;

	add_sample(f, profile_add_event(f->profile, "cpu-clock"), 0, 4 * NS_PER_MS, 4);
	add_span(f, ACTIVITY_ON_CPU, 0, 3);
	build_view(f, VIEW_ON, NULL);
	assert_int_equal(f->view.shares.count, 1);
	assert_int_equal(f->view.shares.items[0].weight, 3 * NS_PER_MS);

	add_span(f, ACTIVITY_ON_CPU, 3, 7);
	build_view(f, VIEW_ON, NULL);
	assert_int_equal(f->view.shares.items[0].weight, 4 * NS_PER_MS);
	assert_null(f->view.shares.items[1].cost->stack);
	assert_int_equal(f->view.shares.items[1].weight, 6 * NS_PER_MS);
}

static void test_an_event_that_is_no_clock_is_counted_not_timed(void **state)
{
	struct fixture *f = *state;

	add_sample(f, profile_add_event(f->profile, "page-faults:u"), 0, 70, 1);
	add_sample(f, profile_add_event(f->profile, "cpu-clock:u"), 0, NS_PER_MS, 1);
	build_view(f, VIEW_DEFAULT, NULL);
	assert_int_equal(f->view.all.weight, NS_PER_MS);
	build_view(f, VIEW_DEFAULT, "page-faults");
	assert_true(f->view.counts_events && !f->view.knows_times);
	assert_int_equal(f->view.all.weight, 70);
}

static void test_memory_does_not_grow_with_samples(void **state)
{
	struct fixture *f = *state;
	int event = profile_add_event(f->profile, "cpu-clock");

	for (unsigned i = 0; i < 100000; i++)
		add_sample(f, event, i % STRAIGHT_LENGTH, NS_PER_MS, 1);
	assert_int_equal(map_count(&f->profile->costs), STRAIGHT_LENGTH);
	assert_int_equal(map_count(&f->profile->stacks.stacks), STRAIGHT_LENGTH);
	assert_int_equal(f->thread->samples.count, 0);
}

static void test_each_event_has_its_column(void **state)
{
	struct fixture *f = *state;
	int clock = profile_add_event(f->profile, "cpu-clock");
	int faults = profile_add_event(f->profile, "page-faults");

	add_sample(f, clock, 2, 300, 1);
	add_sample(f, clock, 5, 100, 1);
	add_sample(f, faults, 5, 8, 0);
	annotate(f);
	assert_printed(f, annotation_print_text, " cpu-clock page-faults");
	assert_printed(f, annotation_print_text, "25.00%     100.00%");
	assert_printed(f, annotation_print_json, "[75.0,0.0]");
}

static void test_a_block_has_its_average_cycles_and_ipc(void **state)
{
	struct fixture *f = *state;

	add_run(f, 0, 5, 2);
	add_run(f, 0, 5, 4);
	add_run(f, 6, 9, 8);
	annotate(f);
	const struct block *blocks = f->annotation.blocks.items;

	assert_int_equal(f->annotation.blocks.count, 2);
	assert_int_equal(blocks[0].start, instruction(f, 0));
	assert_int_equal(blocks[0].end, instruction(f, 5));
	assert_true(blocks[0].cycles == 3 && blocks[0].ipc == 2);
	assert_true(blocks[1].cycles == 8 && blocks[1].ipc == 0.5);
	assert_printed(f, annotation_print_text, "3.0  2.00            6        2  +0x0 to");
}

static void test_of_overlapping_blocks_the_longest_wins(void **state)
{
	struct fixture *f = *state;

	add_run(f, 6, 9, 2);
	add_run(f, 0, 9, 5);
	add_run(f, 0, 9, 5);
	annotate(f);
	const struct block *block = f->annotation.blocks.items;

	assert_int_equal(f->annotation.blocks.count, 1);
	assert_int_equal(block->start, instruction(f, 0));
	assert_true(block->cycles == 5 && block->ipc == 2 && block->branch_cycles == 4);
}

static void test_ipc_is_hidden_where_the_longest_block_is_rare(void **state)
{
	struct fixture *f = *state;

	add_run(f, 6, 9, 2);
	add_run(f, 6, 9, 2);
	add_run(f, 0, 9, 5);
	annotate(f);
	assert_int_equal(f->annotation.blocks.items->start, instruction(f, 0));
	assert_printed(f, annotation_print_json, "\"cycles\":5.0,\"ipc\":null");
}

static void test_branches_are_kept_only_when_asked_for(void **state)
{
	struct fixture *f = *state;

	f->profile->options.branches = false;
	add_run(f, 0, 9, 5);
	assert_int_equal(map_count(&f->profile->runs), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_samples_alone_give_only_the_on_view),
		TEST(test_switches_alone_tell_preemption_from_sleep),
		TEST(test_cycles_share_the_time_by_their_periods),
		TEST(test_samples_shrink_to_the_switched_time_but_never_stretch),
		TEST(test_an_event_that_is_no_clock_is_counted_not_timed),
		TEST(test_memory_does_not_grow_with_samples),
		TEST(test_each_event_has_its_column),
		TEST(test_a_block_has_its_average_cycles_and_ipc),
		TEST(test_of_overlapping_blocks_the_longest_wins),
		TEST(test_ipc_is_hidden_where_the_longest_block_is_rare),
		TEST(test_branches_are_kept_only_when_asked_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
