/*
 * The HotSpot walker. A Java thread's stack alternates between runs of native frames and runs of
 * Java frames. Whenever Java code calls out, it leaves an anchor that names its last frame, so
 * each Java run can be found even if the native run before it can't be walked.
 */
#include "runtimes/hotspot/walker.h"

#include "runtimes/hotspot/virtual/continuation.h"
#include "runtimes/hotspot/interrupted.h"
#include "runtimes/hotspot/threads.h"

/* Code that sets an anchor may push this much more before it calls out. */
#define ANCHOR_SLACK 1024

static void start_course(struct jvm *jvm, struct walk *walk, struct course *course)
{
	if (course->started)
		return;
	*course = (struct course){ .started = true,
				   .thread = java_thread_find(jvm, walk->thread->tid) };
	if (!course->thread)
		return;
	uint64_t address = course->thread + jvm->layout.thread_anchor.offset;
	struct java_frame anchor = {
		.pc = jvm_field(jvm, address, anchor_pc),
		.sp = jvm_field(jvm, address, anchor_sp),
		.fp = jvm_field(jvm, address, anchor_fp),
	};
	uint64_t sp = walk->thread->registers.values[RSP];

	/* An anchor below the captured sp was set since. */
	if (anchor.sp >= sp || !java_thread_stack_holds(jvm, course->thread, sp))
		course->anchor = frame_of_anchor(walk, anchor);
}

static struct java_frame current_frame(const struct walk *walk)
{
	const struct frame *frame = walk_frame(walk);
	bool has_fp = registers_has(&walk->registers, RBP);

	return (struct java_frame){ frame->pc, frame->sp,
				    has_fp ? walk->registers.values[RBP] : 0 };
}

static void set_caller(const struct walk *walk, struct caller *caller, struct java_frame frame)
{
	registers_set(&caller->registers, walk->arch->pc, frame.pc);
	registers_set(&caller->registers, RSP, frame.sp);
	registers_set(&caller->registers, RBP, frame.fp);
}

static bool anchor_holds(struct jvm *jvm, const struct walk *walk, const struct course *course)
{
	return course->anchor.sp && frame_chain_holds(jvm, walk, course->anchor);
}

static bool is_at_anchor(struct jvm *jvm, const struct course *course, uint64_t pc, uint64_t sp)
{
	return course->anchor.sp - sp <= ANCHOR_SLACK &&
	       code_cache_blob_at(jvm, pc) == code_cache_blob_at(jvm, course->anchor.pc);
}

/*
 * The native walk has reached generated code. Where that is the anchor's frame, the anchor
 * describes it better. False if the native walk has gone astray, and the anchor should take over.
 */
static bool join_anchor(struct jvm *jvm, struct walk *walk, struct course *course,
			struct java_frame *frame)
{
	bool is_near = is_at_anchor(jvm, course, frame->pc, frame->sp);

	if (!anchor_holds(jvm, walk, course)) {
		/* Where the two agree, what fails is further out, and the frames up to it count. */
		if (is_near && !walk_frame(walk)->guessed &&
		    !target_has_run(walk->target, walk->thread))
			*frame = course->anchor;
		return true;
	}
	if (walk_frame(walk)->guessed)
		return false;
	/* All interpreted frames share their code, so only the fp tells them apart. */
	if (is_near && (!frame->fp || !course->anchor.fp || frame->fp == course->anchor.fp ||
			!frame_chain_holds(jvm, walk, *frame))) {
		*frame = course->anchor;
		return true;
	}
	/* A thread that has run since its stack was copied may have set the anchor since, too. */
	return frame->sp < course->anchor.sp ||
	       (!course->anchor_is_saved && target_has_run(walk->target, walk->thread));
}

/* Native frames follow, and the unwinder may need the registers that the call stub saved. */
static void leave_java(struct jvm *jvm, struct walk *walk, struct course *course,
		       const struct frame_view *view, struct caller *caller)
{
	static const uint8_t saved_registers[] = { RBX, R12, R13, R14, R15 };
	const int first_slot = -7;
	bool called_java = walk_frame(walk)->sp == course->next.sp;

	/* A stub that has not called Java yet may not have saved the anchor either. */
	if (called_java || frame_chain_holds(jvm, walk, view->anchor)) {
		course->anchor = view->anchor;
		course->anchor_is_saved = true;
	}
	course->native_start = walk->current + 1;
	if (walk_frame(walk)->pc != jvm->call_stub_return)
		return;
	for (int i = 0; i < (int)ARRAY_SIZE(saved_registers); i++)
		registers_set(&caller->registers, saved_registers[i],
			      stack_slot(walk, view->caller.sp - 2 * WORD, first_slot - i));
}

/* Replaces a return barrier with the frames that it stands for, and then the carrier. */
static bool cross_barrier(struct jvm *jvm, struct walk *walk, const struct course *course,
			  struct java_frame *caller)
{
	if (!continuation_add_frames(jvm, walk, course->thread))
		jvm_warn_unreadable(jvm, "the older frames of a virtual thread");
	return continuation_find_carrier(jvm, walk, caller->sp, caller);
}

static enum step give_up(struct jvm *jvm, struct walk *walk, const struct course *course,
			 struct caller *caller)
{
	if (!anchor_holds(jvm, walk, course))
		jvm_warn_unreadable(jvm, "all of a thread's Java frames");
	return step_failed(caller, END_CORRUPT_STACK);
}

static enum step step_generated_code(struct hotspot *hotspot, struct walk *walk,
				     struct caller *caller)
{
	struct jvm *jvm = hotspot->jvm;
	struct course *course = &hotspot->course;
	struct java_frame frame = current_frame(walk);
	bool is_caller = walk_frame(walk)->is_caller;
	bool from_java = frame.pc == course->next.pc && frame.sp == course->next.sp;
	struct frame_view view;

	if (is_caller && !from_java && !join_anchor(jvm, walk, course, &frame))
		return step_failed(caller, END_NO_UNWIND_INFO);
	if (!code_cache_blob_at(jvm, frame.pc))
		return give_up(jvm, walk, course, caller);
	bool at_anchor = frame.pc == course->anchor.pc && frame.sp == course->anchor.sp;
	bool found = is_caller && frame_read(jvm, walk, frame, &view);

	/* Short calls to native code and stubs leave no anchor, and may have pushed arguments. */
	if (!found || (!at_anchor && (view.approximate || !from_java) &&
		       !frame_chain_holds(jvm, walk, frame))) {
		if (from_java && course->next_is_whole)
			return give_up(jvm, walk, course, caller);
		found = interrupted_frame_read(jvm, walk, &hotspot->decoder, frame, &view,
					       &caller->guessed);
	}
	walk_name_frame(walk, view.location);
	walk_frame(walk)->guessed |= view.approximate;
	if (!found && !is_caller && !registers_has(&walk->registers, RBP))
		return STEP_NEEDS_REGISTERS;
	if (found && view.role == ROLE_ENTRY) {
		leave_java(jvm, walk, course, &view, caller);
	} else {
		if (!found || (frame_is_return_barrier(jvm, view.caller.pc) &&
			       !cross_barrier(jvm, walk, course, &view.caller)))
			return give_up(jvm, walk, course, caller);
		course->anchor.sp = 0;
		course->next = view.caller;
		course->next_is_whole = view.role == ROLE_METHOD;
	}
	set_caller(walk, caller, view.caller);
	/* An adapter or the interpreter may be caught with the return address in a register. */
	caller->switched_stack = !is_caller;
	return STEP_STEPPED;
}

static enum step hotspot_step(void *state, struct walk *walk, struct caller *caller)
{
	struct hotspot *hotspot = state;
	struct jvm *jvm = hotspot->jvm;
	const struct frame *frame = walk_frame(walk);

	if (jvm->state == JVM_STARTING && !frame->module && walk->current > 0 &&
	    frame[-1].module == jvm->libjvm->module)
		jvm_warn_unreadable(jvm, "the JVM's tables, so only native frames are shown");
	if (jvm->state != JVM_READY || !code_cache_holds(jvm, frame->pc))
		return STEP_NOT_MINE;
	start_course(jvm, walk, &hotspot->course);
	return step_generated_code(hotspot, walk, caller);
}

/* Drops what the native walk found at or beyond the anchor, and walks on from there. */
static void resume_at_anchor(struct jvm *jvm, struct walk *walk, struct course *course)
{
	const struct trace *trace = walk->trace;
	size_t index = MAX(course->native_start, 1);
	struct caller caller = { .switched_stack = true };

	for (; index < trace->frames.count; index++) {
		const struct frame *frame = &trace->frames.items[index];

		if ((code_cache_holds(jvm, frame->pc) && !frame->location) ||
		    (frame->sp >= course->anchor.sp &&
		     java_thread_stack_holds(jvm, course->thread, frame->sp)))
			break;
	}
	if (index >= trace->frames.count ||
	    !is_at_anchor(jvm, course, trace->frames.items[index].pc,
			  trace->frames.items[index].sp))
		warnings_add(
			walk->target->warnings, WARNING_NATIVE_FRAMES_MISSING,
			"some native code called from Java cannot be unwound, so frames may be "
			"missing between it and its Java caller; build it with unwind tables");
	course->next = course->anchor;
	course->next_is_whole = true;
	course->anchor.sp = 0;
	set_caller(walk, &caller, course->next);
	walk_resume(walk, MIN(index, trace->frames.count), &caller);
}

static void hotspot_finish(void *state, struct walk *walk)
{
	struct hotspot *hotspot = state;
	struct jvm *jvm = hotspot->jvm;
	struct course *course = &hotspot->course;
	uint64_t reached = 0;

	if (jvm->state != JVM_READY || !walk->trace->frames.count)
		return;
	start_course(jvm, walk, course);
	/* Anchors ascend, which ends any cycle. */
	while (walk->trace->end != END_FRAME_LIMIT && course->anchor.sp > reached &&
	       anchor_holds(jvm, walk, course)) {
		reached = course->anchor.sp;
		resume_at_anchor(jvm, walk, course);
	}
	course->started = false;
}

const struct walker hotspot_walker = { .step = hotspot_step, .finish = hotspot_finish };
