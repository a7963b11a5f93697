/* From a sample's addresses to frames. */
#include "profile/perf_data/call_chain.h"

#include "targets/perf/sample.h"

#include <inttypes.h>
#include <time.h>

#define BRANCH_CYCLES_SHIFT 4

/* The most that perf copies of a stack. The kernel then takes off the rest of the record's size. */
#define COPY_SIZE_MAX 65528
#define COPY_SIZE_SURE 60000

void call_chains_release(struct call_chains *chains)
{
	vector_free(&chains->frames);
	vector_free(&chains->user_addresses);
	trace_release(&chains->trace);
}

void call_chains_warn(const struct call_chains *chains)
{
	if (chains->short_copies)
		warnings_add(profile_warnings(chains->tasks->profile), WARNING_SHORT_STACK_COPY,
			     "perf's copy of the stack, %" PRIu32
			     " bytes, was too small in %" PRIu64
			     " samples, whose outer callers are lost; %s",
			     chains->copy_size, chains->short_copies,
			     chains->copy_size < COPY_SIZE_MAX
				     ? "record with --call-graph dwarf,65528"
				     : "use `sonde sample`, or frame pointers and -g");
}

/* False if the callers with that cookie never came. */
static bool add_deferred(struct call_chains *chains, uint64_t cookie)
{
	if (cookie != chains->deferred->cookie)
		return false;
	for (struct cursor c = chains->deferred->addresses; c.left;)
		vector_push(&chains->user_addresses, cursor_u64(&c));
	return true;
}

static void add_kernel_frame(struct call_chains *chains, uint64_t pc)
{
	struct tasks *tasks = chains->tasks;
	bool is_caller = chains->frames.count > 0;
	bool named = profile_options(tasks->profile)->symbols != SYMBOLS_NONE;

	*vector_append(&chains->frames) = (struct frame){
		.pc = pc,
		.is_caller = is_caller,
		.location = named ? kernel_locate(tasks->kernel, pc - is_caller) : NULL,
	};
}

/*
 * Adds the kernel's frames and lists the user's addresses; false if those are missing. A guest's
 * are of no use here.
 */
static bool split_chain(struct call_chains *chains, uint16_t misc, const struct perf_sample *sample)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint64_t context = 0;
	bool is_whole = true;

	chains->frames.count = chains->user_addresses.count = 0;
	for (struct cursor c = sample->callchain; c.left;) {
		uint64_t entry = cursor_u64(&c);

		if (entry == CONTEXT_USER_DEFERRED)
			is_whole = add_deferred(chains, cursor_u64(&c));
		else if (entry >= (uint64_t)PERF_CONTEXT_MAX)
			context = entry;
		else if (context == (uint64_t)PERF_CONTEXT_KERNEL)
			add_kernel_frame(chains, entry);
		else if (context == (uint64_t)PERF_CONTEXT_USER)
			vector_push(&chains->user_addresses, entry);
	}
	if (mode == PERF_RECORD_MISC_KERNEL && chains->frames.count == 0)
		add_kernel_frame(chains, sample->ip);
	if (mode == PERF_RECORD_MISC_USER && chains->user_addresses.count == 0)
		vector_push(&chains->user_addresses, sample->ip);
	return is_whole;
}

static struct unwinder *unwinder_of(struct call_chains *chains, pid_t pid, const struct arch *arch)
{
	struct recorded_process *process = tasks_process(chains->tasks, pid);

	if (arch && arch != process->target->info.arch) {
		runtimes_free(TAKE(process->runtimes));
		sample_target_set_arch(process->target, arch);
	}
	process->runtimes = process->runtimes ?: runtimes_new(process->target);
	if (process->round != chains->round)
		runtimes_begin(process->runtimes);
	process->round = chains->round;
	return process->runtimes->unwinder;
}

/* Fills the trace, and tells whether it is known to lack its outer frames. */
static bool walk_user_stack(struct call_chains *chains, const struct perf_event_attr *attr,
			    const struct perf_sample *sample)
{
	struct thread_snapshot thread = { .tid = sample->tid };
	bool is_32_bit =
		chains->arch == &arch_x86_64 && sample->user_abi == PERF_SAMPLE_REGS_ABI_32;
	const struct arch *arch = is_32_bit ? &arch_i386 : chains->arch;

	if (attr->use_clockid && attr->clockid == CLOCK_MONOTONIC)
		thread.recorded_at = sample->time;
	if (arch && (attr->sample_type & PERF_SAMPLE_STACK_USER) &&
	    perf_sample_lend(attr, sample, arch, &thread)) {
		unwinder_walk(unwinder_of(chains, sample->pid, arch), &thread,
			      &(struct unwind_options){ .max_frames = UINT16_MAX }, &chains->trace);
		if (chains->trace.end == END_UNREADABLE_MEMORY &&
		    sample->user_stack.left >= MIN(attr->sample_stack_user, COPY_SIZE_SURE)) {
			chains->short_copies++;
			chains->copy_size = attr->sample_stack_user;
		}
		return chains->trace.end != END_OUTERMOST;
	}
	unwinder_follow(unwinder_of(chains, sample->pid, NULL), &thread,
			chains->user_addresses.items, chains->user_addresses.count, &chains->trace);
	return chains->trace.frames.count == chains->user_addresses.count &&
	       chains->frames.count + chains->trace.frames.count >=
		       (size_t)(attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH);
}

const struct profile_stack *call_chains_stack(struct call_chains *chains,
					      const struct perf_event_attr *attr, uint16_t misc,
					      const struct perf_sample *sample)
{
	bool is_whole = split_chain(chains, misc, sample);
	struct stack_frames stack = { .kernel_count = chains->frames.count };

	stack.is_cut = walk_user_stack(chains, attr, sample) || !is_whole;
	/* With none of the kernel's to come first, the user's frames need no copy. */
	for (size_t i = 0; stack.kernel_count && i < chains->trace.frames.count; i++)
		vector_push(&chains->frames, chains->trace.frames.items[i]);
	stack.frames = stack.kernel_count ? chains->frames.items : chains->trace.frames.items;
	stack.count = stack.kernel_count + chains->trace.frames.count;
	return profile_stack(chains->tasks->profile, &stack);
}

static struct module *take_address(struct cursor *c, struct address_space *space, uint64_t *out)
{
	uint64_t address = cursor_u64(c);
	const struct image *image = address_space_image_at(space, address);

	*out = image ? address - image->bias : 0;
	return image ? image->module : NULL;
}

void call_chains_add_branches(struct call_chains *chains, const struct perf_sample *sample,
			      struct profile_thread *thread, uint64_t time)
{
	struct address_space *space = tasks_process(chains->tasks, sample->pid)->target->space;
	SCOPED(vector_drop) VECTOR(struct profile_branch) branches = { 0 };

	for (struct cursor c = sample->branches; c.left;) {
		struct profile_branch *branch = vector_append(&branches);

		branch->from_module = take_address(&c, space, &branch->from);
		branch->to_module = take_address(&c, space, &branch->to);
		branch->cycles = (uint16_t)(cursor_u64(&c) >> BRANCH_CYCLES_SHIFT);
	}
	profile_add_branches(chains->tasks->profile, thread, time, branches.items, branches.count);
}
