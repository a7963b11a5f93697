/* Watching live processes for a moment, to tell spinning from sleeping and from passing work. */
#include "inspect/scene/gathering.h"

#include "base/duration.h"
#include "inspect/waits/site.h"
#include "targets/live/throttling.h"

#define ROUND_NS (8 * NS_PER_MS)
#define ROUNDS 8
/* On a loaded machine a busy thread may sit out whole rounds, which then tell nothing. */
#define WATCH_MAX_NS (200 * NS_PER_MS)
#define SAMPLES_WANTED 6
#define SAMPLES_ENOUGH 4
/* The most running threads whose stacks are taken again in one round. */
#define SAMPLED_MAX 8
#define BUSY_PERCENT 25
/* Enough for a thread that never rests for a whole round, as a server under load doesn't. */
#define RESTLESS_PERCENT 5
/* The most of a CPU that a starved thread gets; and its process, unless a cgroup holds it back. */
#define STARVED_PERCENT 25
#define STARVED_PROCESS_PERCENT 30
#define THROTTLED_PERCENT 50
#define STARVED_PEEKS_MIN 2
#define TURNOVER_MIN 2

/* A thread that has run since the look. */
struct mover {
	struct look_thread *thread;
	struct motion *motion;
	struct thread_snapshot peek;
	struct run_token first;
	unsigned peeks, times_running, times_quiet, quiet_rounds, samples;
	uint64_t sampled_at_cpu_ns;
	/* Counted from the outside: the frames, and the calls inlined in the last, that stayed. */
	size_t steady_frames, steady_calls;
};

/* Of one process. */
struct watch {
	struct scene_process *process;
	struct inspector *inspector;
	const struct look_options *options;
	uint64_t throttlings; /* of its cgroup, at the start */
	VECTOR(struct mover) movers;
	uint64_t start;
	bool is_over;
	uint64_t end;
};

static size_t chain_length(const struct location *location)
{
	size_t length = 0;

	for (; location; location = location->caller)
		length++;
	return length;
}

/* The link that is `calls` from the outer end of the chain, or the innermost. */
static const struct location *link_from_outside(const struct location *location, size_t calls)
{
	for (size_t length = chain_length(location); length > calls; length--)
		location = location->caller;
	return location;
}

/* How many of two frames' functions are the same, from the one that holds the code inwards. */
static size_t common_calls(const struct frame *a, const struct frame *b)
{
	size_t limit = MIN(chain_length(a->location), chain_length(b->location)), calls = 0;

	if (!limit)
		return a->module == b->module && !a->location && !b->location;
	while (calls < limit && link_from_outside(a->location, calls + 1)->function ==
					link_from_outside(b->location, calls + 1)->function)
		calls++;
	return calls;
}

static const struct frame *frame_from_outside(const struct trace *trace, size_t depth)
{
	return &trace->frames.items[trace->frames.count - depth];
}

/* An interpreter's frames share the pc of its evaluator, which moves while they stay on a line. */
static bool is_at_same_place(const struct trace *trace, const struct frame *a,
			     const struct frame *b)
{
	if (a->named_by_runtime && a < vector_last(&trace->frames) && a[1].pc == a->pc)
		return a->location == b->location;
	if (a > trace->frames.items && a[-1].named_by_runtime && a[-1].pc == a->pc)
		return true;
	return a->location == b->location && a->pc == b->pc;
}

/* A frame stayed put if it is the same function, called from the same place by frames that did. */
static void narrow_steady(struct mover *mover, const struct trace *sample)
{
	const struct trace *first = &mover->thread->trace;
	size_t frames = 0, calls = 0;

	/* A walk that ended elsewhere can't be lined up. */
	if (!sample->frames.count || sample->end != first->end)
		return;
	while (frames < MIN(mover->steady_frames, sample->frames.count)) {
		const struct frame *a = frame_from_outside(first, frames + 1);
		const struct frame *b = frame_from_outside(sample, frames + 1);
		size_t common = common_calls(a, b);

		if (!common)
			break;
		frames++;
		calls = common;
		if (!is_at_same_place(first, a, b))
			break;
	}
	mover->steady_calls =
		frames < mover->steady_frames ? calls : MIN(calls, mover->steady_calls);
	mover->steady_frames = frames;
}

static void take_sample(struct mover *mover, struct look_thread *sample)
{
	struct look_thread *thread = mover->thread;

	mover->sampled_at_cpu_ns = mover->peek.token.cpu_ns;
	if (!mover->steady_frames && !mover->samples && sample->trace.frames.count) {
		snapshot_add_effects(&sample->snapshot, &thread->snapshot);
		look_thread_release(thread);
		*thread = *sample;
		mover->steady_frames = thread->trace.frames.count;
	} else {
		narrow_steady(mover, &sample->trace);
		snapshot_add_effects(&thread->snapshot, &sample->snapshot);
		look_thread_release(sample);
	}
	mover->samples++;
}

/* A thread whose call a stop has cut short once is left alone from then on. */
static bool wants_sample(const struct mover *mover)
{
	return mover->peek.state == THREAD_RUNNING && !mover->peek.gone &&
	       mover->samples < SAMPLES_WANTED && !mover->thread->snapshot.disturbed &&
	       !mover->thread->snapshot.restarted;
}

static void sample_movers(struct watch *watch)
{
	struct look_thread samples[SAMPLED_MAX] = { 0 }, *pointers[SAMPLED_MAX];
	struct mover *sampled[SAMPLED_MAX];
	size_t count = 0;

	vector_each(mover, &watch->movers) {
		if (count == SAMPLED_MAX || !wants_sample(mover) ||
		    (mover->peek.cpu_known && mover->peek.token.cpu_ns == mover->sampled_at_cpu_ns))
			continue;
		samples[count].snapshot.tid = mover->peek.tid;
		pointers[count] = &samples[count];
		sampled[count++] = mover;
	}
	if (count)
		inspector_look_again(watch->inspector, watch->options, pointers, count);
	for (size_t i = 0; i < count; i++)
		take_sample(sampled[i], &samples[i]);
}

/* Gives whether any thread is still worth watching. */
static bool peek_at_movers(struct watch *watch)
{
	bool any_active = false;

	vector_each(mover, &watch->movers) {
		struct thread_snapshot *peek = &mover->peek;
		struct run_token before = peek->token;

		if (mover->quiet_rounds >= 2 || peek->gone)
			continue;
		thread_peek(watch->inspector->target, peek);
		bool running = peek->state == THREAD_RUNNING && !peek->gone;
		bool moved = mover->peeks && peek->token.switches != before.switches;

		if (!mover->peeks++)
			mover->first = peek->token;
		mover->times_running += running;
		mover->motion->has_moved |= moved;
		mover->times_quiet += !running && !moved;
		mover->quiet_rounds = running || moved ? 0 : mover->quiet_rounds + 1;
		any_active |= mover->quiet_rounds < 2 && !peek->gone;
	}
	return any_active;
}

/* With few threads running, each deserves its samples; with many, the first rounds must do. */
static bool is_short_of_samples(const struct watch *watch)
{
	size_t running = 0, short_of_samples = 0;

	for (size_t i = 0; i < watch->movers.count; i++) {
		const struct mover *mover = &watch->movers.items[i];

		running += mover->times_running > 0;
		short_of_samples += wants_sample(mover) && mover->times_running == mover->peeks;
	}
	return short_of_samples && running <= SAMPLED_MAX / 2;
}

static uint64_t cpu_spent(const struct mover *mover)
{
	return mover->peek.gone ? 0 : mover->peek.token.cpu_ns - mover->first.cpu_ns;
}

static bool always_wants_cpu(const struct mover *mover)
{
	return mover->peeks >= STARVED_PEEKS_MIN && 10 * mover->times_running >= 9 * mover->peeks &&
	       mover->peek.cpu_known && !mover->peek.gone;
}

/* A cgroup's limit holds over a tenth of a second, so telling takes the whole window. */
static bool may_starve(const struct watch *watch)
{
	vector_each(mover, &watch->movers)
		if (always_wants_cpu(mover) &&
		    100 * cpu_spent(mover) <= THROTTLED_PERCENT * (clock_now() - watch->start))
			return true;
	return watch->throttlings;
}

bool motion_is_short_of_cpu(const struct motion *motion, const struct scene_process *process)
{
	if (process->is_throttled)
		return motion->cpu_percent <= THROTTLED_PERCENT;
	return motion->cpu_percent <= STARVED_PERCENT &&
	       process->cpu_percent <= STARVED_PROCESS_PERCENT;
}

/* Gives whether another is worth taking. */
static bool take_round(struct watch *watch, unsigned round)
{
	if (!watch->is_over) {
		watch->is_over = !peek_at_movers(watch);
		sample_movers(watch);
		watch->is_over |=
			round >= ROUNDS && !is_short_of_samples(watch) && !may_starve(watch);
		watch->end = clock_now();
	}
	return !watch->is_over;
}

/* Being ready to run is not enough: on a loaded machine, a thread that a timer woke is too. */
static bool is_busy(const struct mover *mover, bool process_is_busy)
{
	bool mostly_running = 2 * mover->times_running >= mover->peeks;
	unsigned percent = mover->motion->cpu_percent;

	if (mover->peek.gone || !mover->peeks)
		return false;
	return percent >= BUSY_PERCENT || mover->times_running == mover->peeks ||
	       (percent >= RESTLESS_PERCENT && mover->times_quiet <= 1) ||
	       (mostly_running && !mover->peek.cpu_known) ||
	       (percent >= 2 && (mostly_running || process_is_busy));
}

static const char *find_kept_loop(const struct mover *mover)
{
	SCOPED(landmarks_release) struct landmarks landmarks = { 0 };
	const struct trace *trace = &mover->thread->trace;
	size_t count = mover->steady_frames;
	struct trace steady = { .frames = { trace->frames.items + trace->frames.count - count,
					    count, count } };

	if (!mover->motion->is_well_sampled || mover->times_running < mover->peeks)
		return NULL;

	struct wait_site site = wait_site_read(&landmarks, &steady);

	return site.loop && site.is_callback ? site.loop->library : NULL;
}

static void conclude(struct watch *watch)
{
	const struct arch *arch = watch->inspector->target->info.arch;
	SCOPED(vector_drop) VECTOR(struct look_thread *) stale = { 0 };
	uint64_t elapsed = watch->end - watch->start + 1, total = 0;
	size_t ended = 0;

	vector_each(mover, &watch->movers) {
		total += cpu_spent(mover);
		ended += mover->peek.gone;
	}
	watch->process->cpu_percent = (unsigned)(100 * total / elapsed);
	watch->process->is_throttled =
		watch->movers.count && throttling_count(watch->process->pid) > watch->throttlings;
	vector_each(mover, &watch->movers) {
		struct motion *motion = mover->motion;

		motion->cpu_percent = (unsigned)MIN(100 * cpu_spent(mover) / elapsed, 100);
		motion->is_busy = is_busy(mover, watch->process->cpu_percent >= BUSY_PERCENT);
		/* Where threads come and go, the work is done by those that the look never saw. */
		motion->is_busy |= ended >= TURNOVER_MIN && motion->has_moved && !mover->peek.gone;
		motion->is_starved = motion->is_busy && always_wants_cpu(mover) &&
				     elapsed >= WATCH_MAX_NS / 2 &&
				     motion_is_short_of_cpu(motion, watch->process);
		if (motion->is_busy && mover->steady_frames) {
			const struct frame *frame =
				frame_from_outside(&mover->thread->trace, mover->steady_frames);

			motion->steady.frame = mover->samples ? frame : NULL;
			motion->is_well_sampled = mover->samples >= SAMPLES_ENOUGH;
			motion->steady.location =
				link_from_outside(frame->location, mover->steady_calls);
			motion->kept_loop = find_kept_loop(mover);
		} else if (!same_sleep(arch, &mover->thread->snapshot, &mover->peek)) {
			vector_push(&stale, mover->thread);
		}
		snapshot_release(&mover->peek);
	}
	threads_look_again(watch->inspector, watch->options, stale.items, stale.count);
}

static struct watch find_movers(struct gathering *gathering, struct scene_process *process)
{
	struct watch watch = { .process = process,
			       .inspector = process->inspector,
			       .options = &gathering->options };

	vector_each(node, &process->nodes) {
		struct look_thread *thread = node_thread(node);
		bool running = node->task->state == TASK_RUNNING;

		if (!thread || node_has_ended(node) ||
		    (!running && !target_has_run(node_target(node), &thread->snapshot)))
			continue;
		vector_push(&watch.movers,
			    (struct mover){
				    .thread = thread,
				    .motion = &node->motion,
				    .peek.tid = thread->snapshot.tid,
				    .steady_frames = running ? thread->trace.frames.count : 0,
				    .steady_calls = SIZE_MAX,
			    });
	}
	watch.throttlings = watch.movers.count ? throttling_count(process->pid) : 0;
	watch.start = clock_now();
	return watch;
}

/* With only one look to go by. A dump knows which threads moved while it was being taken. */
static void judge_unwatched(struct node *node)
{
	const struct task *task = node->task;

	if (!task->thread)
		return;
	node->motion.is_busy = task->wait.kind == WAIT_NONE && !node_has_ended(node) &&
			       task->state != TASK_STOPPED;
	if (!target_is_live(node_target(node)))
		node->is_unproved = node->motion.has_moved =
			target_has_run(node_target(node), task->thread);
}

void gathering_watch(struct gathering *gathering)
{
	SCOPED(vector_drop) VECTOR(struct scene_process *) live = { 0 };
	SCOPED(vector_drop) VECTOR(struct watch) watches = { 0 };

	vector_each(process, &gathering->scene->processes) {
		if (!scene_process_is_watched(*process))
			continue;
		if (target_is_live((*process)->inspector->target) && !gathering_is_late(gathering))
			vector_push(&live, *process);
		else
			vector_each(node, &(*process)->nodes)
				judge_unwatched(node);
	}
	if (!live.count)
		return;
	clock_sleep_until(clock_now() + 2 * ROUND_NS);
	vector_each(process, &live)
		vector_push(&watches, find_movers(gathering, *process));

	uint64_t end = clock_now() + WATCH_MAX_NS;

	for (unsigned round = 1;; round++) {
		uint64_t next = clock_now() + ROUND_NS;
		bool goes_on = false;

		vector_each(watch, &watches)
			goes_on |= take_round(watch, round);
		if (!goes_on || gathering_is_late(gathering) || deadline_passed(end))
			break;
		clock_sleep_until(next);
	}
	for (size_t i = 0; i < live.count; i++) {
		if (!watches.items[i].is_over) {
			/* The last samples may have waited long for a thread to get a CPU. */
			peek_at_movers(&watches.items[i]);
			watches.items[i].end = clock_now();
		}
		conclude(&watches.items[i]);
		/* Where nothing has moved, the waits stand. */
		if (watches.items[i].movers.count)
			inspector_read_waits(live.items[i]->inspector, live.items[i]->look);
		vector_free(&watches.items[i].movers);
	}
}
