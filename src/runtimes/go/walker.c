/* Stepping a thread's Go frames by the runtime's own table, across all of its stacks. */
#include "frames/site.h"
#include "runtimes/go/go.h"

/* What lies beyond the copy, on another stack than the thread's, is no reason for a larger copy. */
static bool read_stack(struct go *go, struct walk *walk, uint64_t address, uint64_t *out)
{
	const struct stack_copy *copy = &walk->thread->stack;

	if (!go->walk.has_switched || address - copy->start < copy->size)
		return walk_read_word(walk, address, out);
	/* This makes the look check that a sleeping thread has not run meanwhile. */
	walk->read_past_copy |= walk->thread->source == SOURCE_ASLEEP;
	*out = 0;
	return remote_read(&go->memory, address, out, go->arch->word_size);
}

static bool is_on_goroutine(struct go *go, uint64_t sp)
{
	uint64_t stack = go->walk.g + go->layout.g_stack.offset;

	return go->walk.g && sp >= go_word(go, stack) && sp < go_word(go, stack + 8);
}

static bool find_goroutine(struct go *go, const struct walk *walk)
{
	if (!go->walk.m) {
		go->walk.m = go_find_thread(go, walk->thread->tid);
		go->walk.g = go->walk.m ? go_word(go, go->walk.m + go->layout.m_curg.offset) : 0;
	}
	return go->walk.g;
}

static uint64_t saved(struct go *go, uint64_t g, struct go_field field)
{
	return go_word(go, g + go->layout.g_sched.offset + field.offset);
}

/* Whether the thread ran on after its capture, and may have left its goroutine's frames. */
static bool runs_on(const struct walk *walk)
{
	return target_is_live(walk->target) && walk->thread->state == THREAD_RUNNING;
}

/* Where a frame keeps its caller's pc and frame pointer. */
static void find_slots(const struct go *go, const struct go_site *site, uint64_t sp,
		       uint64_t *pc_slot, uint64_t *fp_slot)
{
	uint64_t word = go->arch->word_size, end = go_frame_end(go, site, sp);

	if (go_pushes_return(go))
		*pc_slot = end - word;
	else if (site->exit == EXIT_TO_C)
		*pc_slot = go_program(go->table)->release < 19 ? sp + 15 * word : end - word;
	else
		*pc_slot = sp;
	*fp_slot = *pc_slot - word;
}

/* The return address of a function with no frame. */
static bool find_link(struct go *go, struct walk *walk, const struct go_site *site, uint64_t sp,
		      uint64_t *out)
{
	uint64_t callers_link;

	if (registers_has(&walk->registers, go->arch->return_address)) {
		*out = walk->registers.values[go->arch->return_address];
		return true;
	}
	/* Only the stubs of system calls are sure never to be called through a pointer. */
	return walk->current == 0 && walk->thread->call.active &&
	       read_stack(go, walk, sp, &callers_link) &&
	       (*out = go_find_lost_link(go, walk->thread, site, callers_link));
}

static enum step leave_frame(struct go *go, struct walk *walk, const struct go_site *site,
			     uint64_t sp, struct caller *caller)
{
	const struct arch *arch = go->arch;
	const struct registers *own = &walk->registers;
	uint64_t end = go_frame_end(go, site, sp), pc = 0, fp, pc_slot, fp_slot;

	find_slots(go, site, sp, &pc_slot, &fp_slot);
	if (end == sp && !find_link(go, walk, site, sp, &pc))
		return STEP_NEEDS_REGISTERS;
	if (end != sp && !read_stack(go, walk, pc_slot, &pc))
		return step_failed(caller, END_UNREADABLE_MEMORY);
	if (!site->frame_size && registers_has(own, arch->fp))
		registers_set(&caller->registers, arch->fp, own->values[arch->fp]);
	else if (site->frame_size && arch->word_size == 8 &&
		 fp_slot >= walk->trace->frames.items[0].sp && read_stack(go, walk, fp_slot, &fp))
		registers_set(&caller->registers, arch->fp, fp);
	if (site->exit == EXIT_INJECTED && !go_pushes_return(go)) {
		uint64_t link;

		if (read_stack(go, walk, end, &link))
			registers_set(&caller->registers, arch->return_address, link);
		end += INJECTED_FRAME_SIZE;
	}
	registers_set(&caller->registers, arch->pc, pc);
	registers_set(&caller->registers, arch->sp, end);
	caller->interrupted = site->exit == EXIT_INJECTED;
	return STEP_STEPPED;
}

static enum step leave_at(struct go *go, struct walk *walk, const struct go_site *site, uint64_t sp,
			  struct caller *caller)
{
	go->walk.has_switched = caller->switched_stack = true;
	return leave_frame(go, walk, site, sp, caller);
}

static enum step leave_system_stack(struct go *go, struct walk *walk, const struct go_site *site,
				    struct caller *caller)
{
	uint64_t sp = saved(go, go->walk.g, go->layout.gobuf_sp);
	uint64_t pc = saved(go, go->walk.g, go->layout.gobuf_pc);
	const struct go_site *from = go_site_at(go, pc);
	bool is_switched = from && strcmp(from->function.name, "runtime.systemstack_switch") == 0;

	if (!from || !is_on_goroutine(go, sp) || is_switched != (site->exit == EXIT_SYSTEM_STACK))
		return STEP_OUTERMOST;
	caller->guessed = runs_on(walk);
	if (is_switched)
		return leave_at(go, walk, site, sp, caller);
	/* The function that lacked room has no frame yet. */
	go->walk.has_switched = caller->switched_stack = true;
	registers_set(&caller->registers, go->arch->pc, pc);
	registers_set(&caller->registers, go->arch->sp, sp);
	if (!go_pushes_return(go))
		registers_set(&caller->registers, go->arch->return_address,
			      saved(go, go->walk.g, go->layout.gobuf_lr));
	return STEP_STEPPED;
}

/* The call saved its g and how deep that stack was, or no g and the sp, if it did not switch. */
static enum step leave_c_call(struct go *go, struct walk *walk, const struct go_site *site,
			      uint64_t sp, struct caller *caller)
{
	uint64_t depth_slot = !go_pushes_return(go)                 ? 8
			      : go_program(go->table)->release < 22 ? 40
								    : 0;
	uint64_t g_slot = go_pushes_return(go) ? depth_slot + 8 : 0, g, depth;

	if (!read_stack(go, walk, sp + g_slot, &g) ||
	    !read_stack(go, walk, sp + depth_slot, &depth))
		return step_failed(caller, END_UNREADABLE_MEMORY);
	if (!g)
		return leave_frame(go, walk, site, depth, caller);
	if (!go_read_layout(go))
		return step_failed(caller, END_UNREADABLE_MEMORY);
	sp = go_word(go, g + go->layout.g_stack.offset + 8) - depth;
	caller->guessed =
		runs_on(walk) && !go->walk.callback_sp && saved(go, g, go->layout.gobuf_sp) != sp;
	return leave_at(go, walk, site, sp, caller);
}

/*
 * cgocallback has a frame on each stack. The one on the thread's stack holds the sp of the previous
 * callback.
 */
static enum step leave_callback(struct go *go, struct walk *walk, const struct go_site *site,
				struct caller *caller)
{
	uint64_t g0 = go_word(go, go->walk.m + go->layout.m_g0.offset);
	uint64_t sp = go->walk.callback_sp ?: saved(go, g0, go->layout.gobuf_sp);

	go->walk.has_switched = true;
	if (!read_stack(go, walk, sp + (go_pushes_return(go) ? 0 : 16), &go->walk.callback_sp))
		return step_failed(caller, END_UNREADABLE_MEMORY);
	return leave_at(go, walk, site, sp, caller);
}

/* For a function that has switched sp, as for a vdso call. Its frame pointer is still valid. */
static enum step leave_by_frame_pointer(struct go *go, struct walk *walk,
					const struct go_site *site, struct caller *caller)
{
	uint64_t fp = walk->registers.values[go->arch->fp];

	if (!site->frame_size || go->arch->word_size != 8)
		return step_failed(caller, END_NO_UNWIND_INFO);
	if (!registers_has(&walk->registers, go->arch->fp))
		return step_failed(caller, END_NO_REGISTERS);
	caller->guessed =
		runs_on(walk) && fp - walk->thread->stack.start >= walk->thread->stack.size;
	return leave_at(go, walk, site, fp + 8 - (go_pushes_return(go) ? site->frame_size : 0),
			caller);
}

/* Before Go 1.18 the unwind tables serve, but don't say where stacks begin or calls were faked. */
static enum step step_without_table(struct go *go, struct walk *walk, struct caller *caller)
{
	const struct frame *frame = walk_frame(walk);
	struct symbol symbol = { 0 };

	if (frame->is_caller)
		module_symbol_at(go->module, frame_lookup_offset(frame), &symbol);

	enum go_exit exit = go_exit_of(symbol.name);

	if (exit == EXIT_NONE || exit == EXIT_SYSTEM_STACK || exit == EXIT_MORE_STACK)
		return STEP_OUTERMOST;
	if (exit != EXIT_INJECTED)
		return STEP_NOT_MINE;

	enum step step = cfi_walker.step(NULL, walk, caller);

	caller->interrupted = true;
	return step;
}

static enum step step_site(struct go *go, struct walk *walk, const struct go_site *site,
			   struct caller *caller)
{
	const struct frame *frame = walk_frame(walk);
	uint64_t sp = frame->sp;
	bool writes_sp = site->function.flags & GO_WRITES_SP;

	if (site->exit == EXIT_NONE && (frame->is_caller || !writes_sp))
		return STEP_OUTERMOST;
	if (!writes_sp)
		return leave_frame(go, walk, site, sp, caller);
	if (site->exit == EXIT_C_CALL && frame->is_caller && go->arch->word_size == 8)
		return leave_c_call(go, walk, site, sp, caller);

	bool has_goroutine = find_goroutine(go, walk);
	bool is_on_own_stack = has_goroutine && is_on_goroutine(go, sp);

	if (site->exit == EXIT_CALLBACK)
		return is_on_own_stack ? leave_callback(go, walk, site, caller)
				       : leave_frame(go, walk, site, sp, caller);
	if (is_on_own_stack && !frame->is_caller) {
		/* It may be half way to another stack, or in from one. */
		caller->guessed = site->exit == EXIT_PLAIN && walk->thread->source != SOURCE_ASLEEP;
		return leave_frame(go, walk, site, sp, caller);
	}
	if (site->exit == EXIT_SYSTEM_STACK || site->exit == EXIT_MORE_STACK)
		return has_goroutine ? leave_system_stack(go, walk, site, caller) : STEP_OUTERMOST;
	if (site->exit == EXIT_NONE)
		return STEP_OUTERMOST;
	return leave_by_frame_pointer(go, walk, site, caller);
}

static enum step go_step(void *state, struct walk *walk, struct caller *caller)
{
	struct go *go = state;
	const struct frame *frame = walk_frame(walk);

	if (walk->current == 0 && !go->walk.is_preset)
		memset(&go->walk, 0, sizeof(go->walk));
	if (frame->module != go->module || frame->is_signal)
		return STEP_NOT_MINE;
	if (!go->table)
		return step_without_table(go, walk, caller);

	const struct go_site *site = go_site_at(go, frame->pc - frame->is_caller);

	return site ? step_site(go, walk, site, caller) : STEP_NOT_MINE;
}

const struct walker go_walker = { .step = go_step };
