/* Telling stalls from a thread's states. */
#include "profile/stall_rule.h"

#include "base/duration.h"
#include "inspect/waits/site.h"
#include "runtimes/own_code.h"

/* A thread is an event loop once it has this much evidence. One poll may be a library's errand. */
#define POLLS_OF_A_LOOP 2
#define POLL_DEPTH_MAX 4
/* A wait that is tried again goes on, if the thread uses no more CPU time than this in between. */
#define RETRY_CPU_MAX_NS NS_PER_MS
/* A callback has returned if the loop is elsewhere for this long, or for a third as long as in it.
 */
#define ELSEWHERE_MAX_NS (100 * NS_PER_MS)
#define ELSEWHERE_PART 3

union stack_mark {
	uint32_t bits;
	struct {
		uint32_t is_whole : 1;
		uint32_t is_turning : 1; /* in the loop's own code, or in its poll */
		uint32_t loop : 14;      /* where the loop made the call; 0 if none is known */
		uint32_t callback : 16;  /* the program's outermost function under it, or 0 */
	};
};

union wait_mark {
	uint32_t bits;
	struct {
		uint32_t polls : 2;
		uint32_t is_sleep : 1;
		uint32_t is_retried : 1; /* a timer wakes the thread, to no effect */
		uint32_t supervises : 1; /* another thread or process does the work */
		uint32_t object : 27;
	};
};

/* From 1 to all that so many bits hold. */
static uint32_t squeeze(uint64_t number, const char *text, unsigned bits)
{
	for (; text && *text; text++)
		number = number * 33 + (uint8_t)*text;
	return (uint32_t)(number * UINT64_C(0x9e3779b97f4a7c15) >> 32) % ((1U << bits) - 1) + 1;
}

static uint32_t find_callback(const struct module *main_module, const struct trace *trace,
			      const struct frame *loop)
{
	struct own_frame outermost = { 0 }, own = own_code_top(main_module, trace);

	while (own.is_own && own.frame < loop) {
		outermost = own;
		own = own_code_from(main_module, trace,
				    (size_t)(own.frame - trace->frames.items) + 1);
	}
	if (!outermost.frame)
		return 0;

	const struct location *function = location_outermost(outermost.frame->location);

	return squeeze(0, function ? function->function : NULL, 16);
}

uint32_t stall_mark_stack(struct landmarks *landmarks, const struct module *main_module,
			  const struct trace *trace)
{
	const struct frame *loop = NULL;
	union stack_mark mark = { 0 };

	mark.is_whole = trace->frames.count && trace->end == END_OUTERMOST;
	for (size_t i = 0; i < trace->frames.count && !loop; i++) {
		const struct landmark *landmark = landmark_at(landmarks, &trace->frames.items[i]);

		if (!landmark)
			continue;
		mark.is_turning |= i < POLL_DEPTH_MAX && landmark->kind == WAIT_POLL;
		if (landmark->role == LANDMARK_LOOP || landmark->role == LANDMARK_DISPATCH)
			loop = &trace->frames.items[i];
	}
	if (!loop)
		return mark.bits;
	mark.is_turning = !wait_site_read(landmarks, trace).is_callback;
	mark.loop = squeeze(loop->named_by_runtime ? 0 : loop->offset, NULL, 14);
	mark.callback = mark.is_turning ? 0 : find_callback(main_module, trace, loop);
	return mark.bits;
}

uint32_t stall_mark_wait(const struct wait *wait)
{
	union wait_mark mark = { 0 };

	if (!wait || wait->kind == WAIT_NONE)
		return 0;
	/* Only loops use epoll, and a poll of nothing is a sleep. */
	if (wait->kind == WAIT_POLL)
		mark.polls = wait->syscall && strncmp(wait->syscall, "epoll", 5) == 0
				     ? POLLS_OF_A_LOOP
				     : wait->object != NULL;
	mark.is_sleep = wait->kind == WAIT_SLEEP || (wait->kind == WAIT_POLL && !mark.polls);
	mark.is_retried = wait->is_retried ||
			  (wait_is_lock(wait) && (wait->timed || wait->kind == WAIT_MONITOR));
	mark.supervises =
		(wait->kind == WAIT_JOIN && !wait->is_for_result) || wait->kind == WAIT_CHILD;
	/* A monitor's address changes as its object moves. */
	mark.object = squeeze(wait->kind == WAIT_MONITOR ? 0 : wait->address + wait->kind,
			      wait->object, 27);
	return mark.bits;
}

static void begin(struct stall_tracker *tracker, uint64_t at, bool is_of_loop)
{
	tracker->is_open = true;
	tracker->is_of_loop = is_of_loop;
	tracker->start = at;
	tracker->until = tracker->counted_to;
	tracker->wait = tracker->state.wait;
	tracker->loop = tracker->callback = 0;
	tracker->for_ns = tracker->against_ns = 0;
}

bool stall_tracker_close(struct stall_tracker *tracker, uint64_t at, struct stall_span *ended)
{
	uint64_t end = tracker->until == tracker->counted_to ? at : MIN(at, tracker->until);
	bool was_open = tracker->is_open;

	*ended = (struct stall_span){ tracker->start, MAX(end, tracker->start),
				      tracker->is_of_loop };
	tracker->is_open = false;
	return was_open;
}

static bool is_guessed(struct state state)
{
	return state.is_guessed || state.activity == ACTIVITY_ASLEEP;
}

/* A loop with no time to sleep is seldom seen in its poll either, but it goes from call to call. */
static bool callback_has_returned(struct stall_tracker *tracker, uint64_t length)
{
	union stack_mark stack = { tracker->state.stack };
	uint64_t now = tracker->counted_to;

	if (is_guessed(tracker->state) || (!stack.loop && !(stack.is_whole && tracker->loop))) {
		tracker->until += tracker->until == now - length ? length : 0;
		return false;
	}
	if (!tracker->loop) {
		tracker->loop = stack.loop;
		tracker->callback = stack.callback;
	}
	if (stack.loop && stack.callback == tracker->callback) {
		tracker->for_ns += length;
		tracker->until = now;
		return false;
	}
	tracker->against_ns += length;
	return !tracker->callback || ELSEWHERE_PART * tracker->against_ns > tracker->for_ns ||
	       now - tracker->until > ELSEWHERE_MAX_NS;
}

static bool wait_has_ended(struct stall_tracker *tracker, uint64_t length)
{
	if (tracker->state.activity == ACTIVITY_BLOCKED) {
		tracker->until = tracker->counted_to;
		tracker->against_ns = 0;
	} else if (tracker->state.activity == ACTIVITY_ON_CPU) {
		tracker->against_ns += length;
	}
	return tracker->against_ns > RETRY_CPU_MAX_NS;
}

bool stall_tracker_advance(struct stall_tracker *tracker, uint64_t now, struct stall_span *ended)
{
	uint64_t length = now - MIN(now, tracker->counted_to);

	tracker->counted_to += length;
	if (!tracker->is_open || !length ||
	    !(tracker->is_of_loop ? callback_has_returned : wait_has_ended)(tracker, length))
		return false;
	stall_tracker_close(tracker, now, ended);
	if (ended->is_of_loop && (union stack_mark){ tracker->state.stack }.loop) {
		begin(tracker, ended->end, true);
		callback_has_returned(tracker, length);
	}
	return true;
}

static void learn_habits(struct stall_tracker *tracker, struct state state)
{
	union wait_mark wait = { state.wait };

	if (state.activity == ACTIVITY_IDLE && !is_guessed(state)) {
		tracker->has_idled = true;
		/* A thread that is first found in a poll probably spends its time there. */
		if (wait.polls)
			tracker->polls = tracker->has_begun
						 ? MIN(tracker->polls + wait.polls, POLLS_OF_A_LOOP)
						 : POLLS_OF_A_LOOP;
		else if (!wait.is_sleep)
			tracker->polls = 0;
	}
	tracker->has_begun = true;
}

/* Whether the thread is an event loop, and is neither in its poll nor in its own code. */
static bool is_away(const struct stall_tracker *tracker, struct state state)
{
	union stack_mark stack = { state.stack };

	if (state.activity == ACTIVITY_IDLE)
		return (union wait_mark){ state.wait }.is_sleep &&
		       tracker->polls == POLLS_OF_A_LOOP;
	return (stack.loop || tracker->loop || tracker->polls == POLLS_OF_A_LOOP) &&
	       (state.activity == ACTIVITY_BLOCKED || !stack.is_turning);
}

static bool goes_on(const struct stall_tracker *tracker, uint64_t at, struct state state)
{
	union stack_mark stack = { state.stack };
	union wait_mark was = { tracker->wait };

	if (tracker->is_of_loop)
		return is_guessed(state) ||
		       (is_away(tracker, state) &&
			(!stack.loop || !tracker->loop || stack.loop == tracker->loop));
	if (state_is_asleep(state) && !is_guessed(state))
		return state.activity == ACTIVITY_BLOCKED &&
		       (union wait_mark){ state.wait }.object == was.object;
	return was.is_retried || at < tracker->excused_until;
}

bool stall_tracker_see(struct stall_tracker *tracker, uint64_t at, struct state state,
		       struct stall_span *ended)
{
	learn_habits(tracker, state);

	bool ends = tracker->is_open && !goes_on(tracker, at, state) &&
		    stall_tracker_close(tracker, at, ended);

	tracker->state = state;
	if (tracker->is_open || is_guessed(state))
		return ends;
	tracker->loop = 0;
	if (is_away(tracker, state))
		begin(tracker, at, true);
	/* To wait for its workers is all that many a main thread does. */
	else if (state.activity == ACTIVITY_BLOCKED &&
		 (tracker->has_idled || !(union wait_mark){ state.wait }.supervises))
		begin(tracker, at, false);
	return ends;
}

bool stall_tracker_holds(const struct stall_tracker *tracker, struct state state)
{
	union stack_mark stack = { state.stack };

	return tracker->is_open && goes_on(tracker, UINT64_MAX, state) &&
	       (!tracker->loop || !stack.loop || stack.callback == tracker->callback);
}
