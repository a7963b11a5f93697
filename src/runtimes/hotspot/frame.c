/* The layouts of interpreted, compiled, stub and entry frames. */
#include "runtimes/hotspot/frame.h"

#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/nmethod.h"

#define CHAIN_CHECKED 8

/* The call stub saves its first argument below its fp, and gets its last one above. */
#define SLOT_CALL_WRAPPER (-6)
#define SLOT_CALL_THREAD 3

const struct location *frame_locate_stub(struct jvm *jvm, const char *name)
{
	return location_intern(jvm->locations, (struct location){ .function = name });
}

static const struct location *locate_bytecode(struct jvm *jvm, uint64_t method, uint64_t bytecode)
{
	const struct method *found = method_at(jvm, method);

	if (!found)
		return NULL;
	if (found->is_native)
		return method_locate(jvm, found, BCI_NONE, NULL);
	/* During a full collection, JDK 8 keeps the index in place of the pointer. */
	if (jvm->layout.jdk == 8 && bytecode < found->bytecode_size &&
	    jvm_field(jvm, jvm_field(jvm, 0, heap), heap_is_collecting))
		bytecode += found->bytecode;
	if (bytecode - found->bytecode >= found->bytecode_size)
		return NULL;
	return method_locate(jvm, found, (int32_t)(bytecode - found->bytecode), NULL);
}

const struct location *frame_locate_bytecode(struct jvm *jvm, uint64_t method, uint64_t bytecode)
{
	return jvm_remembered(jvm, method, bytecode, __func__,
			      locate_bytecode(jvm, method, bytecode));
}

struct java_frame frame_of_anchor(struct walk *walk, struct java_frame anchor)
{
	if (anchor.sp && !anchor.pc)
		anchor.pc = stack_slot(walk, anchor.sp, -1);
	return anchor;
}

static struct java_frame read_saved_anchor(struct jvm *jvm, struct walk *walk, uint64_t address)
{
	const struct layout *layout = &jvm->layout;
	struct java_frame anchor = {
		.pc = stack_slot(walk, address + layout->anchor_pc.offset, 0),
		.sp = stack_slot(walk, address + layout->anchor_sp.offset, 0),
		.fp = stack_slot(walk, address + layout->anchor_fp.offset, 0),
	};

	return frame_of_anchor(walk, anchor);
}

/* Every frame ends with the caller's fp and the return address. */
static struct java_frame caller_at(struct walk *walk, uint64_t sp)
{
	return (struct java_frame){ stack_slot(walk, sp, -1), sp, stack_slot(walk, sp, -2) };
}

static bool has_frame_pointer(struct java_frame frame)
{
	return frame.fp >= frame.sp && frame.fp % WORD == 0;
}

static bool read_interpreted(struct jvm *jvm, struct walk *walk, struct java_frame frame,
			     struct frame_view *out)
{
	if (!has_frame_pointer(frame))
		return false;
	out->location = frame_locate_bytecode(jvm, stack_slot(walk, frame.fp, SLOT_METHOD),
					      stack_slot(walk, frame.fp, slot_bytecode(jvm)));
	out->caller = caller_at(walk, frame.fp + 2 * WORD);
	/* The method's locals and an adapter's arguments lie between the two frames. */
	out->caller.sp = stack_slot(walk, frame.fp, SLOT_CALLER_SP);
	return out->caller.sp > frame.fp;
}

static bool read_sized(struct jvm *jvm, struct walk *walk, const struct blob *blob,
		       struct java_frame frame, struct frame_view *out)
{
	uint64_t offset;

	if (blob->kind == BLOB_COMPILED) {
		if (nmethod_is_deoptimised(jvm, blob, frame.pc, &offset))
			frame.pc = stack_slot(walk, frame.sp + offset, 0);
		if (frame.pc < blob->code || frame.pc >= blob->end)
			return false;
		struct nmethod_site site = nmethod_site(jvm, blob, frame.pc);

		out->location = site.location;
		out->approximate = !site.exact;
	} else if (blob->kind == BLOB_NATIVE_WRAPPER) {
		out->location = nmethod_itself(jvm, blob);
	} else {
		out->role = ROLE_STUB;
		out->location = frame_locate_stub(jvm, blob->name);
	}
	out->caller = caller_at(walk, frame.sp + blob->frame_size);
	return blob->frame_size > 0;
}

static bool read_call_stub(struct jvm *jvm, struct walk *walk, struct java_frame frame,
			   struct frame_view *out)
{
	if (!has_frame_pointer(frame))
		return false;
	uint64_t wrapper = stack_slot(walk, frame.fp, SLOT_CALL_WRAPPER);
	uint64_t thread = stack_slot(walk, frame.fp, SLOT_CALL_THREAD);

	/* The JavaCallWrapper is a local of the caller, and starts with the thread. */
	if (wrapper <= frame.fp || !thread || stack_slot(walk, wrapper, 0) != thread)
		return false;
	out->role = ROLE_ENTRY;
	out->location = frame_locate_stub(jvm, "call_stub");
	out->caller = caller_at(walk, frame.fp + 2 * WORD);
	out->anchor =
		read_saved_anchor(jvm, walk, wrapper + jvm->layout.call_wrapper_anchor.offset);
	return true;
}

/* It records no frame size, so a walker that takes it for any other stub never gets past it. */
static bool read_upcall_stub(struct jvm *jvm, struct walk *walk, const struct blob *blob,
			     struct java_frame frame, struct frame_view *out)
{
	/* The offset of the saved anchor is the header's last field, exported only since JDK 24. */
	uint64_t header_end = blob->address + jvm_field(jvm, blob->address, blob_header_size);
	uint64_t anchor = frame.sp + remote_u32(&jvm->remote, header_end - WORD);

	if (!has_frame_pointer(frame))
		return false;
	out->role = ROLE_ENTRY;
	out->location = frame_locate_stub(jvm, blob->name);
	out->caller = caller_at(walk, frame.fp + 2 * WORD);
	if (anchor + jvm->layout.anchor_size <= frame.fp)
		out->anchor = read_saved_anchor(jvm, walk, anchor);
	return true;
}

bool frame_read(struct jvm *jvm, struct walk *walk, struct java_frame frame, struct frame_view *out)
{
	const struct blob *blob = code_cache_blob_at(jvm, frame.pc);
	bool sound;

	*out = (struct frame_view){ .role = ROLE_METHOD };
	if (!blob)
		return false;
	if (frame.pc == jvm->call_stub_return)
		sound = read_call_stub(jvm, walk, frame, out);
	else if (blob->kind == BLOB_INTERPRETER)
		sound = read_interpreted(jvm, walk, frame, out);
	else if (blob->kind == BLOB_UPCALL_STUB)
		sound = read_upcall_stub(jvm, walk, blob, frame, out);
	else
		sound = read_sized(jvm, walk, blob, frame, out);
	return sound && out->location &&
	       (out->role == ROLE_ENTRY || code_cache_holds(jvm, out->caller.pc));
}

bool frame_is_return_barrier(struct jvm *jvm, uint64_t pc)
{
	const struct blob *blob = code_cache_blob_at(jvm, pc);

	return blob && blob->kind == BLOB_CONTINUATION_STUBS;
}

bool frame_chain_holds(struct jvm *jvm, const struct walk *walk, struct java_frame frame)
{
	/* A wrong lead must not count as a need for more of the stack. */
	struct walk trial = *walk;

	for (int depth = 0; depth < CHAIN_CHECKED; depth++) {
		struct frame_view view;

		if (frame_is_return_barrier(jvm, frame.pc))
			return depth > 0;
		if (!frame_read(jvm, &trial, frame, &view))
			return false;
		if (view.role == ROLE_ENTRY)
			return true;
		/* Only the youngest frame can be a stub, or be in a call that needs no record. */
		if (depth > 0 && (view.approximate || view.role == ROLE_STUB))
			return false;
		frame = view.caller;
	}
	return true;
}
