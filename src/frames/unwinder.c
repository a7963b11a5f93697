/* The unwind loop. */
#include "frames/unwinder.h"

#include "frames/code.h"
#include "targets/remote.h"

/* Steps in which sp does not rise could loop, so their number is limited. */
#define STACK_SWITCHES_MAX 4096

const char *const unwind_method_names[] = { "auto", "libunwind", NULL };

/* The order in which they are asked, by method. */
static const struct walker *const walkers[][5] = {
	[UNWIND_AUTO] = { &cfi_walker, &prologue_walker, &libunwind_walker, &fp_walker,
			  &scan_walker },
	[UNWIND_LIBUNWIND] = { &libunwind_walker, &cfi_walker, &prologue_walker, &fp_walker,
			       &scan_walker },
};

struct unwinder {
	struct target *target;
	uint64_t generation;
	struct sites *sites;
	struct code *code;
	struct remote memory; /* for what the copy of the stack lacks */
	list_walkers_fn *list_walkers;
	void *context;
	struct walker_list order;
	enum unwind_method method;
	bool asks_cfi_first;          /* about a frame inside a module */
	VECTOR(struct frame) scratch; /* a walk grows this, and its trace gets an exact copy */
};

struct unwinder *unwinder_new(struct target *t, list_walkers_fn *list_walkers, void *context)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	unwinder->target = t;
	unwinder->memory.target = t;
	unwinder->list_walkers = list_walkers;
	unwinder->context = context;
	return unwinder;
}

void unwinder_rest(struct unwinder *unwinder)
{
	vector_each(open, &unwinder->order)
		if (open->walker->close)
			open->walker->close(open->state);
	sites_free(TAKE(unwinder->sites));
	code_free(TAKE(unwinder->code));
	vector_free(&unwinder->order);
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	unwinder_rest(unwinder);
	remote_forget(&unwinder->memory);
	vector_free(&unwinder->scratch);
	free(unwinder);
}

static bool is_cfi_first(const struct walker_list *order)
{
	vector_each(open, order)
		if (open->walker->step && !open->walker->ignores_modules)
			return open->walker == &cfi_walker;
	return false;
}

static void open_walkers(struct unwinder *unwinder, enum unwind_method method)
{
	struct target *t = unwinder->target;
	uint64_t generation = address_space_generation(t->space);

	if (unwinder->sites && unwinder->generation == generation && unwinder->method == method)
		return;
	unwinder_rest(unwinder);
	unwinder->generation = generation;
	unwinder->method = method;
	unwinder->sites = sites_new(t);
	unwinder->code = code_new(t);
	unwinder->list_walkers(unwinder->context, &unwinder->order);
	for (size_t i = 0; i < ARRAY_SIZE(walkers[method]); i++) {
		const struct walker *walker = walkers[method][i];
		void *state = walker->open ? walker->open(t) : NULL;

		if (state || !walker->open)
			vector_push(&unwinder->order,
				    (struct open_walker){ walker, state, walker->id });
		else if (walker == &libunwind_walker && method == UNWIND_LIBUNWIND)
			warnings_add(t->warnings, WARNING_NO_LIBUNWIND,
				     "libunwind serves only live x86 processes of this machine and "
				     "mount namespace, so sonde's own walkers were used");
	}
	unwinder->asks_cfi_first = is_cfi_first(&unwinder->order);
}

bool walk_read_uncopied(struct walk *walk, uint64_t address, void *buffer, size_t size)
{
	const struct stack_copy *copy = &walk->thread->stack;

	if (!target_is_live(walk->target))
		return target_read(walk->target, address, buffer, size);

	const struct mapping *stack = address_space_mapping_at(walk->target->space, copy->start);

	walk->read_past_copy |= stack && address >= copy->start && address < stack->end;
	return remote_read(&walk->unwinder->memory, address, buffer, size);
}

void walk_name_frame(struct walk *walk, const struct location *location)
{
	struct frame *frame = walk_frame(walk);

	frame->location = location;
	frame->named_by_runtime = true;
	if (frame->walker != WALKER_REGISTERS)
		frame->walker = walk->walker;
}

static void cut_trace(struct trace *trace, size_t count)
{
	trace->frames.count = MIN(trace->frames.count, count);
	trace->registers.count = MIN(trace->registers.count, count);
}

bool walk_insert_frame(struct walk *walk, size_t index, struct frame frame)
{
	struct trace *trace = walk->trace;
	const struct image *image = address_space_image_at(walk->target->space, frame.pc);

	if (trace->frames.count >= walk->max_frames) {
		trace->end = END_FRAME_LIMIT;
		if (index >= walk->max_frames)
			return false;
		cut_trace(trace, walk->max_frames - 1);
	}
	index = MIN(index, trace->frames.count);
	frame.module = image ? image->module : NULL;
	frame.offset = image ? frame.pc - image->bias : 0;
	vector_insert(&trace->frames, index, frame);
	if (walk->keep_registers)
		vector_insert(&trace->registers, index, (struct registers){ 0 });
	walk->current = MIN(walk->current + (index <= walk->current), trace->frames.count - 1);
	return true;
}

/* Adds the frame that the walk's registers and site now describe. */
__attribute__((always_inline)) static inline void add_frame(struct walk *walk,
							    enum walker_id walker, bool interrupted)
{
	const struct arch *arch = walk->arch;
	const struct site *site = walk->site;
	struct trace *trace = walk->trace;
	uint64_t pc = walk->registers.values[arch->pc];

	walk->current = trace->frames.count;
	vector_reserve(&trace->frames, 1);
	trace->frames.items[trace->frames.count++] = (struct frame){
		.pc = pc,
		.sp = walk->registers.values[arch->sp],
		.module = site->module,
		.offset = site->module ? pc - site->bias : 0,
		.walker = walker,
		.guessed = walk->guessing,
		.is_caller = !interrupted && !site->is_planted,
		.is_signal = site->rule && site->rule->is_signal,
		.knows_fp = registers_has(&walk->registers, arch->fp),
	};
	if (walk->keep_registers)
		vector_push(&trace->registers, walk->registers);
}

/* Makes caller the current frame. False, with the trace's end set, if it can't be one. */
static bool enter_frame(struct walk *walk, const struct caller *caller, enum walker_id walker)
{
	const struct arch *arch = walk->arch;
	struct trace *trace = walk->trace;
	uint64_t pc = caller->registers.values[arch->pc];

	pc &= caller->interrupted ? UINT64_MAX : ~walk->target->pointer_tag_bits;

	const struct site *site = sites_lookup(walk->sites, pc, !caller->interrupted);

	walk->met_unknown_pc |= !site->is_code;
	if (!site->is_code && !caller->interrupted) {
		trace->end = END_CORRUPT_STACK;
		return false;
	}
	if (trace->frames.count >= walk->max_frames) {
		trace->end = END_FRAME_LIMIT;
		return false;
	}
	/* A thread that ran on may have changed whatever wasn't copied. */
	walk->guessing |=
		caller->guessed || (walk->read_past_copy && walk->thread->source != SOURCE_ASLEEP);
	walk->site = site;
	registers_copy(&walk->registers, &caller->registers, REGISTERS_ALL);
	walk->registers.values[arch->pc] = pc;
	add_frame(walk, walker, caller->interrupted);
	return true;
}

static uint64_t word_at(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return le64toh(word);
}

/*
 * The cfi walker's step where nothing can go wrong: a plain rule, a frame inside the copy and a
 * caller inside a module. The registers then change in place. False leaves the step to the walkers.
 */
static bool step_in_place(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	const struct rule *rule = walk->site->rule;
	const struct stack_copy *copy = &walk->thread->stack;
	struct registers *registers = &walk->registers;

	if (!rule || !rule->saved_bytes || !registers_has(registers, rule->cfa.number) ||
	    walk->trace->frames.count >= walk->max_frames)
		return false;

	uint64_t cfa = registers->values[rule->cfa.number] + (uint64_t)rule->cfa.offset;
	uint64_t within = cfa - copy->start;

	if (cfa <= MAX(registers->values[arch->sp], copy->start) || within > copy->size ||
	    within < rule->saved_bytes)
		return false;

	const uint8_t *top = copy->bytes + within;
	uint64_t pc = word_at(top + rule->return_offset) & ~walk->target->pointer_tag_bits;
	const struct site *site = sites_in_module(walk->sites, pc, true);

	if (!site)
		return false;
	registers->known &= rule->unchanged;
	for (const struct recipe *saved = rule->saved; saved < rule->saved + rule->count; saved++)
		registers_set(registers, saved->number, word_at(top + saved->offset));
	registers->known &= ~REGISTER_BIT(rule->return_column);
	registers_set(registers, arch->sp, cfa);
	registers_set(registers, arch->pc, pc);
	walk->site = site;
	add_frame(walk, WALKER_CFI, false);
	return true;
}

/* Asks each walker in turn. The answer is STEPPED, OUTERMOST or FAILED. */
static enum step ask_walkers(struct walk *walk, struct caller *caller, enum walker_id *by)
{
	bool lacked_registers = false;

	if (walk->site->is_planted && !walk->site->rule)
		return STEP_OUTERMOST;
	vector_each(open, &walk->unwinder->order) {
		if (!open->walker->step)
			continue;
		caller->registers.known = 0;
		caller->interrupted = caller->switched_stack = caller->guessed = false;
		walk->walker = open->id;

		enum step step = open->walker->step(open->state, walk, caller);

		lacked_registers |= step == STEP_NEEDS_REGISTERS;
		if (step == STEP_NEEDS_REGISTERS || step == STEP_NOT_MINE)
			continue;
		walk->lacked_registers |= lacked_registers && caller->guessed && !walk->guessing;
		*by = open->id;
		return step;
	}
	lacked_registers &= !walk->guessing;
	walk->lacked_registers |= lacked_registers;
	return step_failed(caller, lacked_registers && walk->site->rule ? END_NO_REGISTERS
									: END_NO_UNWIND_INFO);
}

/* sp must rise. It may stay only where a function keeps its return address in a register. */
static bool makes_progress(const struct walk *walk, const struct caller *caller, unsigned *switches)
{
	uint64_t from = walk->registers.values[walk->arch->sp];
	uint64_t to = caller->registers.values[walk->arch->sp];

	if (to > from)
		return true;
	return (caller->interrupted || caller->switched_stack ||
		(to == from && !walk_frame(walk)->is_caller)) &&
	       ++*switches <= STACK_SWITCHES_MAX;
}

static void walk_from(struct walk *walk, struct caller caller, enum walker_id by)
{
	unsigned switches = 0;

	while (enter_frame(walk, &caller, by)) {
		while (walk->unwinder->asks_cfi_first && step_in_place(walk))
			continue;

		enum step step = ask_walkers(walk, &caller, &by);

		if (step == STEP_STEPPED && !makes_progress(walk, &caller, &switches))
			step = step_failed(&caller, END_CORRUPT_STACK);
		if (step != STEP_STEPPED) {
			/* A runtime may have added more frames than fit. */
			if (walk->trace->end != END_FRAME_LIMIT)
				walk->trace->end =
					step == STEP_OUTERMOST ? END_OUTERMOST : caller.failure;
			return;
		}
	}
}

void walk_resume(struct walk *walk, size_t index, const struct caller *caller)
{
	enum walker_id walker = walk->walker;

	cut_trace(walk->trace, index);
	walk->trace->end = END_OUTERMOST;
	walk->guessing = walk->lacked_registers = false;
	walk_from(walk, *caller, walker);
	walk->walker = walker;
}

struct unwind_wants unwinder_walk(struct unwinder *unwinder, const struct thread_snapshot *thread,
				  const struct unwind_options *options, struct trace *trace)
{
	const struct arch *arch = unwinder->target->info.arch;
	struct trace growing = { .frames = { unwinder->scratch.items, 0,
					     unwinder->scratch.capacity } };

	open_walkers(unwinder, options->method);

	struct walk walk = {
		.target = unwinder->target,
		.arch = arch,
		.thread = thread,
		.trace = &growing,
		.unwinder = unwinder,
		.sites = unwinder->sites,
		.code = unwinder->code,
		.max_frames =
			options->max_frames ? MIN(options->max_frames, FRAMES_MAX) : FRAMES_MAX,
		.keep_registers = options->keep_registers,
	};

	if (registers_has(&thread->registers, arch->pc) &&
	    registers_has(&thread->registers, arch->sp)) {
		walk_from(&walk,
			  (struct caller){ .registers = thread->registers, .interrupted = true },
			  WALKER_REGISTERS);
		vector_each(open, &unwinder->order) {
			walk.walker = open->id;
			if (open->walker->finish)
				open->walker->finish(open->state, &walk);
		}
	} else {
		growing.end = END_NO_REGISTERS;
	}
	remote_forget(&unwinder->memory);

	size_t bytes = growing.frames.count * sizeof(struct frame);

	unwinder->scratch.items = growing.frames.items;
	unwinder->scratch.capacity = growing.frames.capacity;
	trace_release(trace);
	*trace = growing;
	trace->frames.items = bytes ? xmemdup(growing.frames.items, bytes, bytes) : NULL;
	trace->frames.capacity = trace->frames.count;
	return (struct unwind_wants){
		.registers = walk.lacked_registers,
		.more_stack = walk.read_past_copy,
		.mappings = walk.met_unknown_pc,
	};
}

void unwinder_follow(struct unwinder *unwinder, const struct thread_snapshot *thread,
		     const uint64_t *addresses, size_t count, struct trace *trace)
{
	struct target *t = unwinder->target;
	struct walk walk = {
		.target = t, .thread = thread, .trace = trace, .max_frames = SIZE_MAX
	};

	open_walkers(unwinder, unwinder->method);
	cut_trace(trace, 0);
	for (size_t i = 0; i < count; i++) {
		if (i > 0 && !address_is_code(t, addresses[i]))
			break;
		walk_insert_frame(&walk, i,
				  (struct frame){ .pc = addresses[i],
						  .walker = i ? WALKER_FP : WALKER_REGISTERS,
						  .is_caller = i > 0 });
		walk.current = i;
		vector_each(open, &unwinder->order) {
			walk.walker = open->id;
			if (open->walker->name)
				open->walker->name(open->state, &walk);
		}
	}
}
