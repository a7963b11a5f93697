/*
 * Finding the caller of a frame that was caught at any instruction. Each kind of code suggests a
 * few places for the return address, and one is believed only if the frames behind it add up.
 */
#include "runtimes/hotspot/interrupted.h"

#include "arch/instruction.h"
#include "runtimes/hotspot/nmethod.h"

#define PROLOGUE_INSTRUCTIONS_MAX 128
#define EPILOGUE_INSTRUCTIONS_MAX 8
#define SEARCH_BYTES 4096
#define CALL_STUB_REACH 512

/* An interpreted method has at most 65,535 locals. */
#define LOCALS_BYTES_MAX (65536 * WORD)

#define OPCODE_CALL 0xe8
#define OPCODE_INDIRECT 0xff
#define OPCODE_PUSH_RBP 0x55
#define OPCODE_RETURN 0xc3
#define CALL_SIZE 5

struct search {
	struct jvm *jvm;
	struct walk *walk;
	struct decoder **decoder;
	const struct blob *blob;
	struct java_frame frame;
	struct frame_view *view;
};

static uint64_t register_value(const struct search *s, unsigned number)
{
	return registers_has(&s->walk->registers, number) ? s->walk->registers.values[number] : 0;
}

/* Where the direct call that returns to pc goes, or 0. */
static uint64_t call_target(struct jvm *jvm, uint64_t pc)
{
	if (remote_u8(&jvm->remote, pc - CALL_SIZE) != OPCODE_CALL)
		return 0;
	return pc + (uint64_t)sign_extend(remote_u32(&jvm->remote, pc - 4), 4);
}

/* A deoptimised frame's return address is patched, and follows no call. */
static bool is_return_address(struct jvm *jvm, uint64_t pc)
{
	const struct blob *blob = code_cache_blob_at(jvm, pc);
	uint64_t offset;

	if (!blob)
		return false;
	return blob->kind == BLOB_INTERPRETER || call_target(jvm, pc) ||
	       remote_u8(&jvm->remote, pc - 2) == OPCODE_INDIRECT ||
	       (blob->kind == BLOB_COMPILED && (nmethod_is_deoptimised(jvm, blob, pc, &offset) ||
						nmethod_site(jvm, blob, pc).exact));
}

static bool try_caller(const struct search *s, uint64_t pc, uint64_t sp, uint64_t fp)
{
	struct java_frame caller = { pc, sp, fp };

	if (sp + WORD < s->frame.sp || sp > s->frame.sp + LOCALS_BYTES_MAX)
		return false;
	if (!frame_is_return_barrier(s->jvm, pc) &&
	    !(is_return_address(s->jvm, pc) && frame_chain_holds(s->jvm, s->walk, caller)))
		return false;
	s->view->caller = caller;
	return true;
}

/* The return address is depth bytes above sp. The caller's fp is below it, or still in rbp. */
static bool try_depth(const struct search *s, uint64_t depth, bool fp_is_saved)
{
	uint64_t slot = s->frame.sp + depth, pc = stack_slot(s->walk, slot, 0);
	uint64_t saved = depth ? stack_slot(s->walk, slot, -1) : s->frame.fp;

	return try_caller(s, pc, slot + WORD, fp_is_saved ? saved : s->frame.fp) ||
	       try_caller(s, pc, slot + WORD, fp_is_saved ? s->frame.fp : saved);
}

/* The last resort, for code that has pushed what no table records. */
static bool search_stack(const struct search *s, uint64_t first_depth)
{
	for (uint64_t depth = first_depth; depth < first_depth + SEARCH_BYTES; depth += WORD)
		if (try_depth(s, depth, true))
			return true;
	return false;
}

/*
 * Around a call to or from the interpreter, r13 holds the caller's sp, and the return address is
 * moved through rax to make room for arguments and locals.
 */
static bool try_interpreter_call(const struct search *s)
{
	uint64_t sp = register_value(s, R13);

	return try_caller(s, stack_slot(s->walk, s->frame.sp, 0), sp, s->frame.fp) ||
	       try_caller(s, register_value(s, RAX), sp, s->frame.fp) ||
	       try_caller(s, stack_slot(s->walk, s->frame.sp, 1), sp, s->frame.fp);
}

/* On the way out, rbx holds the caller's sp and the return address is popped into r13. */
static bool try_interpreter_return(const struct search *s)
{
	uint64_t sp = register_value(s, RBX);

	return try_caller(s, stack_slot(s->walk, s->frame.sp, 0), sp, s->frame.fp) ||
	       try_caller(s, register_value(s, R13), sp, s->frame.fp);
}

static bool try_half_built_frame(const struct search *s)
{
	uint64_t fp = s->frame.fp, sp = s->frame.sp;

	if (fp < sp || fp - sp >= (uint64_t)(1 - slot_bytecode(s->jvm)) * WORD)
		return false;
	return try_caller(s, stack_slot(s->walk, fp, SLOT_RETURN_ADDRESS),
			  fp == sp ? register_value(s, R13)
				   : stack_slot(s->walk, fp, SLOT_CALLER_SP),
			  stack_slot(s->walk, fp, SLOT_CALLER_FP));
}

/* While the interpreter enters or leaves a method, rbp belongs to some older frame. */
static bool read_interpreted(const struct search *s)
{
	struct frame_view whole;

	if (try_half_built_frame(s) || try_interpreter_call(s) || try_interpreter_return(s))
		return true;
	if (!frame_chain_holds(s->jvm, s->walk, s->frame) ||
	    !frame_read(s->jvm, s->walk, s->frame, &whole))
		return false;
	/* The frame's copy of the bytecode pointer is only as fresh as its last call. */
	const struct location *current = frame_locate_bytecode(
		s->jvm, stack_slot(s->walk, s->frame.fp, SLOT_METHOD), register_value(s, R13));

	*s->view = whole;
	s->view->location = current ? current : whole.location;
	return true;
}

static bool decode_at(const struct search *s, uint64_t pc, struct instruction *out)
{
	uint8_t bytes[INSTRUCTION_SIZE_MAX];

	if (!*s->decoder)
		error_free(decoder_open(s->walk->arch, s->decoder));
	return *s->decoder && remote_read(&s->jvm->remote, pc, bytes, sizeof(bytes)) &&
	       decoder_decode(*s->decoder, cursor_over(bytes, sizeof(bytes)), pc, out);
}

/* The frame's size, less what the rest of the prologue has yet to push. */
static uint64_t prologue_depth(const struct search *s)
{
	uint64_t depth = s->blob->frame_size - WORD, pc = s->frame.pc;
	struct instruction next;

	for (int i = 0; i < PROLOGUE_INSTRUCTIONS_MAX && pc < s->blob->frame_complete &&
			decode_at(s, pc, &next);
	     i++, pc += next.size)
		depth += (uint64_t)next.stack_delta;
	return depth < s->blob->frame_size ? depth : 0;
}

/* Whether a return is just ahead. If so, gives what is popped on the way to it. */
static bool epilogue_depth(const struct search *s, uint64_t *depth)
{
	uint64_t pc = s->frame.pc;
	struct instruction next;

	*depth = 0;
	for (int i = 0; i < EPILOGUE_INSTRUCTIONS_MAX && decode_at(s, pc, &next);
	     i++, pc += next.size) {
		if (next.flow == FLOW_RETURN)
			return *depth < SEARCH_BYTES;
		if ((next.flow != FLOW_NEXT && next.flow != FLOW_BRANCH) ||
		    next.stack_effect == STACK_LOST)
			break;
		*depth += (uint64_t)next.stack_delta;
	}
	return false;
}

static bool read_sized(const struct search *s)
{
	uint64_t full = s->blob->frame_size - WORD, depth;

	if (s->frame.pc < s->blob->frame_complete)
		return try_depth(s, prologue_depth(s), false);
	if (epilogue_depth(s, &depth) && depth < full)
		return try_depth(s, depth, true);
	if (s->blob->kind == BLOB_COMPILED) {
		struct nmethod_site site = nmethod_site(s->jvm, s->blob, s->frame.pc);

		s->view->location = site.location ? site.location : s->view->location;
		s->view->approximate = !site.exact;
	}
	return try_depth(s, full, true);
}

/* Whether rbp is this stub's own. If not, following it would skip the frames in between. */
static bool try_frame_pointer(const struct search *s)
{
	uint64_t fp = s->frame.fp;

	return fp >= s->frame.sp && fp - s->frame.sp < SEARCH_BYTES &&
	       !frame_locate_bytecode(s->jvm, stack_slot(s->walk, fp, SLOT_METHOD),
				      stack_slot(s->walk, fp, slot_bytecode(s->jvm))) &&
	       try_depth(s, fp + WORD - s->frame.sp, true);
}

/*
 * Some stubs are called with arguments pushed, so that the caller's frame doesn't add up either.
 * A call that leads into this very stub is proof enough.
 */
static bool try_direct_call(const struct search *s)
{
	for (uint64_t slot = s->frame.sp; slot < s->frame.sp + SEARCH_BYTES / 4; slot += WORD) {
		uint64_t pc = stack_slot(s->walk, slot, 0);

		if (code_cache_holds(s->jvm, pc) && call_target(s->jvm, pc) == s->blob->code) {
			s->view->caller = (struct java_frame){ pc, slot + WORD, s->frame.fp };
			return true;
		}
	}
	return false;
}

static bool read_unsized(const struct search *s)
{
	return try_depth(s, 0, false) || try_interpreter_call(s) ||
	       try_caller(s, register_value(s, RAX), s->frame.sp, s->frame.fp) ||
	       try_frame_pointer(s) || try_depth(s, WORD, false) || try_direct_call(s);
}

/* Both kinds of entry keep a frame pointer, from their third instruction until their return. */
static bool read_entry(const struct search *s)
{
	struct java_frame frame = s->frame;
	struct remote *remote = &s->jvm->remote;
	struct frame_view view;

	if (s->blob->kind != BLOB_UPCALL_STUB) {
		frame.pc = s->jvm->call_stub_return;
		if (s->frame.pc - frame.pc + CALL_STUB_REACH > 2 * CALL_STUB_REACH ||
		    !frame_read(s->jvm, s->walk, frame, &view))
			return false;
		*s->view = view;
		return true;
	}
	bool pushed_fp = frame.pc == s->blob->code + 1 &&
			 remote_u8(remote, s->blob->code) == OPCODE_PUSH_RBP;

	if (!pushed_fp && frame.pc != s->blob->code && remote_u8(remote, frame.pc) != OPCODE_RETURN)
		return frame_read(s->jvm, s->walk, frame, s->view);
	frame.sp += (1 + pushed_fp) * WORD;
	frame.pc = stack_slot(s->walk, frame.sp, -1);
	s->view->role = ROLE_ENTRY;
	s->view->caller = frame;
	return true;
}

bool interrupted_frame_read(struct jvm *jvm, struct walk *walk, struct decoder **decoder,
			    struct java_frame frame, struct frame_view *out, bool *guessed)
{
	/* A wrong lead must not count as a need for more of the stack. */
	struct walk trial = *walk;
	const struct blob *blob = code_cache_blob_at(jvm, frame.pc);
	const struct search s = { jvm, &trial, decoder, blob, frame, out };
	bool is_method = blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE_WRAPPER;

	*out = (struct frame_view){
		.role = is_method ? ROLE_METHOD : ROLE_STUB,
		.location = is_method ? nmethod_itself(jvm, blob) : NULL,
	};
	if (!out->location)
		out->location = frame_locate_stub(jvm, code_cache_stub_name(jvm, blob, frame.pc));
	*guessed = false;
	if (blob->kind == BLOB_INTERPRETER ? read_interpreted(&s) : !is_method && read_entry(&s))
		return true;
	if (blob->frame_size && read_sized(&s))
		return true;
	if (blob->kind != BLOB_INTERPRETER && (!is_method || !blob->frame_size) && read_unsized(&s))
		return true;
	/* A method's own frame may hold stale return addresses, so the search starts above it. */
	*guessed = true;
	return try_depth(&s, 0, false) || try_depth(&s, WORD, true) ||
	       search_stack(&s, is_method ? blob->frame_size : 0);
}
