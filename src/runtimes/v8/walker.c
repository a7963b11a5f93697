/*
 * The V8 walker. All of V8's generated code links its frames through rbp, but a function has no
 * frame at its start and its end, and many builtins never make one. So each step first works out
 * whether the frame at rbp is that of the code at pc, or of its caller.
 */
#include "runtimes/v8/code.h"
#include "runtimes/v8/v8.h"

#define SEARCH_SLOTS 64
#define CALL_SIZE_MAX 7
#define EDGE_SIZE 64     /* a prologue starts within this much of its function's start */
#define EPILOGUE_SIZE 24 /* and a function returns within this much of leaving its frame */

#define ENTER_FRAME "\x55\x48\x89\xe5" /* push rbp; mov rbp, rsp */
#define LEAVE_FRAME "\x48\x8b\xe5\x5d" /* mov rsp, rbp; pop rbp */
#define PATTERN_SIZE 4

/* DWARF numbers of the registers that the interpreter keeps its place in. */
#define BYTECODE_OFFSET_REGISTER 9
#define BYTECODE_REGISTER 12

/* An instruction in compiled code. */
struct v8_site {
	struct v8_code code;
	const struct location *location; /* once it has been named */
};

/* The registers of the frame being stepped, and what the stack holds at its rbp. */
struct v8_frame {
	uint64_t pc, sp, fp;
	uint64_t address;  /* of the instruction */
	bool interrupted;  /* it may be at any instruction, not only at a call */
	bool typed;        /* a marker says that the frame at rbp is no JavaScript function's */
	uint64_t function; /* 0 unless it is one's, and has been pushed */
	uint64_t shared;   /* 0 if function can't be read */
	uint64_t bytecode; /* 0 unless it is interpreted or baseline */
};

/* The builtins are the code of V8's module that has no CFI, which holds if it is stripped too. */
static bool is_builtin(struct v8 *v8, struct module *module, uint64_t offset)
{
	if (module != v8->heap.layout.module)
		return false;

	bool added;
	bool *builtin = map_obtain_u64(&v8->builtins, offset, sizeof(*builtin), &added);

	if (added) {
		SCOPED(memory_drop) Dwarf_Frame *rule = NULL;
		Dwarf_CFI *cfi = module_eh_frame(module);

		*builtin = cfi && dwarf_cfi_addrframe(cfi, offset, &rule) != 0;
	}
	return *builtin;
}

/* Whether a call ends just before address, in code that is V8's if that is asked for. */
static bool is_return_address(struct v8 *v8, uint64_t address, bool generated)
{
	struct address_space *space = v8->heap.memory.target->space;
	uint8_t code[CALL_SIZE_MAX];

	if (!address_is_code(v8->heap.memory.target, address))
		return false;

	const struct image *image = address_space_image_at(space, address);

	if ((generated && image && !is_builtin(v8, image->module, address - image->bias)) ||
	    !remote_read(&v8->heap.memory, address - sizeof(code), code, sizeof(code)))
		return false;
	if (code[sizeof(code) - 5] == 0xe8)
		return true;
	/* An indirect call is ff /2. V8's go through a register, or an offset from one. */
	for (size_t size = 2; size <= sizeof(code); size++) {
		const uint8_t *call = code + sizeof(code) - size;

		if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 && (call[1] >= 0xc0) == (size == 2))
			return true;
	}
	return false;
}

/* A slot of the frame at rbp, or 0 if it is yet to be pushed. */
static uint64_t frame_slot(struct walk *walk, const struct v8_frame *frame, int32_t offset)
{
	uint64_t address = frame->fp + (uint64_t)offset, value;

	return address >= frame->sp && walk_read_word(walk, address, &value) ? value : 0;
}

static struct v8_frame read_frame(struct v8 *v8, struct walk *walk)
{
	const struct v8_constants *is = v8->heap.is;
	const struct frame *current = walk_frame(walk);
	struct v8_frame frame = { .pc = current->pc,
				  .sp = current->sp,
				  .fp = walk->registers.values[walk->arch->fp],
				  .address = current->pc - current->is_caller,
				  .interrupted = !current->is_caller };
	uint64_t context = frame_slot(walk, &frame, is->frame_marker);

	frame.typed = context && !v8_is_object(context);
	if (!v8_is_object(context))
		return frame;
	frame.function = frame_slot(walk, &frame, is->frame_function);
	frame.shared = v8_function_shared(&v8->heap, frame.function);
	frame.bytecode =
		v8_cast(&v8->heap, frame_slot(walk, &frame, is->frame_bytecode), is->bytecode_type);
	return frame;
}

static struct v8_site *find_site(struct v8 *v8, uint64_t address)
{
	bool added;
	struct v8_site *site = map_obtain_u64(&v8->sites, address, sizeof(*site), &added);

	if (added)
		site->code = v8_code_find(&v8->heap, address);
	return site;
}

static bool code_has(struct v8 *v8, uint64_t address, size_t size, const char *pattern)
{
	uint8_t code[EDGE_SIZE];

	return remote_read(&v8->heap.memory, address, code, size) &&
	       memmem(code, size, pattern, PATTERN_SIZE);
}

/* Whether compiled code is before its prologue, or past its epilogue. */
static bool is_at_edge(struct v8 *v8, const struct v8_frame *frame, const struct v8_code *code)
{
	uint64_t done = frame->pc - code->start;

	if (done < EDGE_SIZE && code_has(v8, frame->pc, EDGE_SIZE - done, ENTER_FRAME))
		return true;
	return code_has(v8, frame->pc - EPILOGUE_SIZE, EPILOGUE_SIZE, LEAVE_FRAME);
}

/* Whether the frame at rbp is provably not that of the compiled code. */
static bool is_foreign(const struct v8_frame *frame, const struct v8_code *code)
{
	if (frame->typed)
		return true;
	if (code->kind == V8_CODE_OPTIMISED)
		return frame->shared && frame->shared != code->shared;
	return frame->shared && frame->bytecode && frame->bytecode != code->bytecode;
}

/* The first of up to `slots` slots below rbp to hold a return address, or 0. */
static uint64_t search_return_slot(struct v8 *v8, struct walk *walk, const struct v8_frame *frame,
				   size_t slots)
{
	uint64_t slot = frame->sp, value;

	for (; slots-- > 0 && slot != frame->fp; slot += V8_WORD)
		if (walk_read_word(walk, slot, &value) &&
		    is_return_address(v8, value, slot != frame->sp))
			return slot;
	return 0;
}

/* Where the return address is if the code has no frame of its own now; otherwise 0. */
static uint64_t frameless_return_slot(struct v8 *v8, struct walk *walk,
				      const struct v8_frame *frame, const struct v8_code *code)
{
	if (frame->interrupted && code_has(v8, frame->pc - 1, PATTERN_SIZE, ENTER_FRAME))
		return frame->sp + V8_WORD;
	if (code->kind != V8_CODE_OTHER) {
		bool in_prologue = code->kind == V8_CODE_BASELINE && !frame->bytecode;

		if (in_prologue || is_foreign(frame, code))
			return search_return_slot(v8, walk, frame, SEARCH_SLOTS);
		/* In a recursion the caller's frame looks just like the callee's. */
		if (frame->interrupted && is_at_edge(v8, frame, code))
			return search_return_slot(v8, walk, frame, 1);
		return 0;
	}
	/* A builtin makes a frame before it calls generated code, but not always to call C. */
	if (!frame->interrupted && walk_frame(walk)->walker == walk->walker)
		return 0;
	if (frame->bytecode || v8_function_script(&v8->heap, frame->shared))
		return search_return_slot(v8, walk, frame, SEARCH_SLOTS);
	return frame->interrupted ? search_return_slot(v8, walk, frame, 1) : 0;
}

/*
 * The interpreter saves its offset in the frame only before a call. In between it is in a
 * register, which a handler may have moved on already, so neither is certain then.
 */
static int64_t bytecode_offset(struct v8 *v8, struct walk *walk, const struct v8_frame *frame,
			       uint64_t saved, bool *guessed)
{
	const struct registers *top = &walk->thread->registers;
	int64_t bias = v8->heap.is->bytecode_data - 1;

	if (registers_has(top, walk->arch->fp) && top->values[walk->arch->fp] == frame->fp &&
	    walk->current <= 1) {
		uint64_t offset = top->values[BYTECODE_OFFSET_REGISTER] - (uint64_t)bias;
		uint64_t length = v8_field(&v8->heap, frame->bytecode, v8->heap.is->array_length);

		*guessed = true;
		if (top->values[BYTECODE_REGISTER] == frame->bytecode &&
		    offset < (uint64_t)v8_smi(length))
			return (int64_t)offset;
	}
	return v8_smi(saved) - bias;
}

/* Names a frame by the function that the stack holds. */
static const struct location *locate_function(struct v8 *v8, struct walk *walk,
					      const struct v8_frame *frame, struct v8_site *site,
					      bool *guessed)
{
	uint64_t saved = frame_slot(walk, frame, v8->heap.is->frame_bytecode_offset);

	if (!frame->shared)
		return NULL;
	/* Another closure may have taken this address since a running thread was copied. */
	if (frame->bytecode && walk->thread->state == THREAD_RUNNING &&
	    !v8_function_owns(&v8->heap, frame->shared, frame->bytecode))
		return NULL;
	if (site->code.kind == V8_CODE_BASELINE && frame->bytecode == site->code.bytecode) {
		if (!site->location)
			site->location = v8_locate_baseline(&v8->functions, frame->shared,
							    &site->code, frame->address);
		return site->location;
	}
	if (frame->bytecode && saved && v8_is_smi(saved))
		return v8_locate_bytecode(&v8->functions, frame->shared, frame->bytecode,
					  bytecode_offset(v8, walk, frame, saved, guessed));
	return v8_functions_locate(&v8->functions, frame->shared, V8_NO_POSITION, NULL);
}

static void name_frame(struct v8 *v8, struct walk *walk, const struct v8_frame *frame,
		       struct v8_site *site, bool has_frame)
{
	const struct location *location = NULL;
	bool guessed = false;

	if (site->code.kind == V8_CODE_OPTIMISED) {
		if (!site->location)
			site->location =
				v8_locate_optimised(&v8->functions, &site->code, frame->address);
		location = site->location;
	} else if (has_frame && v8_is_object(frame->function)) {
		location = locate_function(v8, walk, frame, site, &guessed);
		if (!location && frame->bytecode)
			warnings_add(walk->target->warnings, WARNING_RUNTIME_UNREADABLE,
				     "some JavaScript functions of thread %d had moved or are "
				     "damaged, so their frames have no names",
				     walk->thread->tid);
	}
	if (location) {
		walk_name_frame(walk, location);
		walk_frame(walk)->guessed |= guessed;
	}
}

static enum step return_through(struct walk *walk, uint64_t slot, uint64_t fp,
				struct caller *caller)
{
	uint64_t pc;

	if (!walk_read_word(walk, slot, &pc))
		return step_failed(caller, END_UNREADABLE_MEMORY);
	registers_set(&caller->registers, walk->arch->pc, pc);
	registers_set(&caller->registers, walk->arch->sp, slot + V8_WORD);
	registers_set(&caller->registers, walk->arch->fp, fp);
	return STEP_STEPPED;
}

static enum step v8_step(void *state, struct walk *walk, struct caller *caller)
{
	struct v8 *v8 = state;
	const struct frame *current = walk_frame(walk);
	bool in_heap = !current->module;

	if (in_heap ? !address_space_mapping_at(walk->target->space, current->pc)
		    : !is_builtin(v8, current->module, frame_lookup_offset(current)))
		return STEP_NOT_MINE;
	if (!registers_has(&walk->registers, walk->arch->fp))
		return STEP_NEEDS_REGISTERS;

	struct v8_frame frame = read_frame(v8, walk);
	struct v8_site builtin = { 0 }, *site = in_heap ? find_site(v8, frame.address) : &builtin;
	uint64_t slot = frameless_return_slot(v8, walk, &frame, &site->code), saved_fp;

	name_frame(v8, walk, &frame, site, !slot);
	if (slot)
		return return_through(walk, slot, frame.fp, caller);
	/* WebAssembly and regular expressions have plain frames, which a perf map may name. */
	if (in_heap && !current->named_by_runtime && site->code.kind == V8_CODE_OTHER)
		return STEP_NOT_MINE;
	if (frame.fp < frame.sp || frame.fp % V8_WORD || !walk_read_word(walk, frame.fp, &saved_fp))
		return STEP_NOT_MINE;
	return return_through(walk, frame.fp + V8_WORD, saved_fp, caller);
}

const struct walker v8_walker = { .step = v8_step };
