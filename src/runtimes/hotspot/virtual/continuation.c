/* Walking a virtual thread's stack chunks, and finding the way back to its carrier. */
#include "runtimes/hotspot/virtual/continuation.h"

#include "frames/unwinder.h"
#include "runtimes/hotspot/nmethod.h"
#include "runtimes/hotspot/object.h"
#include "runtimes/hotspot/threads.h"

#define CHUNK_CLASS "jdk.internal.vm.StackChunk"
#define CHUNKS_MAX 4096
#define DIGEST_WORDS_MAX 256

/* The collector has been through the chunk, and has left its references as the heap has them. */
#define CHUNK_IS_COLLECTED 0x8
#define CHUNK_HAS_BITMAP 0x10

/* The last frame's stack arguments, at most 255, and then the entry's own record. */
#define CARRIER_SEARCH_WORDS 512

/*
 * A place in a chunk. An interpreted callee's locals push sp below where its caller had it, which
 * is where a compiled caller's size counts from.
 */
struct chunk_place {
	uint64_t sp, own_sp, end;
};

/* A chunk can move, so its frames hold distances in words instead of addresses. */
static uint64_t relative_slot(struct jvm *jvm, uint64_t base, int slot)
{
	return base + jvm_word(jvm, base + (uint64_t)slot * WORD) * WORD;
}

static const struct location *step_interpreted(struct jvm *jvm, struct chunk_place *place)
{
	uint64_t fp = relative_slot(jvm, place->sp - 2 * WORD, 0);
	bool is_last = relative_slot(jvm, fp, SLOT_LOCALS) + WORD >= place->end;

	place->sp = is_last ? place->end : fp + 2 * WORD;
	place->own_sp = relative_slot(jvm, fp, SLOT_CALLER_SP);
	return frame_locate_bytecode(jvm, jvm_word(jvm, fp + (uint64_t)SLOT_METHOD * WORD),
				     jvm_word(jvm, fp + (uint64_t)slot_bytecode(jvm) * WORD));
}

static const struct location *locate_call(struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	struct nmethod_site site = nmethod_site(jvm, blob, pc);

	return site.exact ? site.location : NULL;
}

static const struct location *locate_sized(struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	uint64_t offset;

	if (blob->kind == BLOB_NATIVE_WRAPPER)
		return nmethod_itself(jvm, blob);
	if (blob->kind != BLOB_COMPILED)
		return frame_locate_stub(jvm, blob->name);
	return nmethod_is_deoptimised(jvm, blob, pc, &offset) ? NULL : locate_call(jvm, blob, pc);
}

static const struct location *step_sized(struct jvm *jvm, const struct blob *blob, uint64_t pc,
					 struct chunk_place *place)
{
	uint64_t sp = place->own_sp, offset;
	const struct location *location =
		jvm_remembered(jvm, pc, blob->address, __func__, locate_sized(jvm, blob, pc));

	place->sp = place->own_sp = sp + blob->frame_size;
	if (location || blob->kind != BLOB_COMPILED ||
	    !nmethod_is_deoptimised(jvm, blob, pc, &offset))
		return location;
	/* The frame keeps the pc that it had before. */
	pc = jvm_word(jvm, sp + offset);
	return jvm_remembered(jvm, pc, blob->address, "original", locate_call(jvm, blob, pc));
}

static uint64_t chunk_field(struct jvm *jvm, uint64_t chunk, const char *name)
{
	return object_integer(jvm, chunk, CHUNK_CLASS, name, 4);
}

static uint64_t top_chunk(struct jvm *jvm, uint64_t thread)
{
	return object_reference(jvm, object_reference(jvm, thread, VIRTUAL_THREAD_CLASS, "cont"),
				CONTINUATION_CLASS, "tail");
}

static struct chunk_place first_place(struct jvm *jvm, uint64_t chunk)
{
	uint64_t words = object_end(jvm, chunk), sp = words + chunk_field(jvm, chunk, "sp") * WORD;
	/* The one field replaced the other two, in JDK 23 and in later updates of 21. */
	uint64_t bottom =
		chunk_field(jvm, chunk, "bottom")
			?: chunk_field(jvm, chunk, "size") - chunk_field(jvm, chunk, "argsize");

	return (struct chunk_place){ sp, sp, words + bottom * WORD };
}

static enum trace_end read_chunk(struct jvm *jvm, uint64_t chunk, struct trace *trace)
{
	struct chunk_place place = first_place(jvm, chunk);

	while (place.sp + 2 * WORD < place.end) {
		struct frame frame = {
			.pc = jvm_word(jvm, place.sp - WORD),
			.sp = place.sp,
			.walker = jvm->walker,
			.is_caller = true,
			.named_by_runtime = true,
		};
		const struct blob *blob = code_cache_blob_at(jvm, frame.pc);

		if (!blob)
			return END_CORRUPT_STACK;
		frame.location = blob->kind == BLOB_INTERPRETER
					 ? step_interpreted(jvm, &place)
					 : step_sized(jvm, blob, frame.pc, &place);
		if (!frame.location || place.sp <= frame.sp)
			return END_CORRUPT_STACK;
		if (trace->frames.count == FRAMES_MAX)
			return END_FRAME_LIMIT;
		vector_push(&trace->frames, frame);
	}
	return END_OUTERMOST;
}

void continuation_read_stack(struct jvm *jvm, uint64_t thread, struct trace *trace)
{
	uint64_t chunk = top_chunk(jvm, thread);

	trace->end = END_OUTERMOST;
	for (int i = 0; chunk && trace->end == END_OUTERMOST; i++) {
		trace->end = i < CHUNKS_MAX && object_is(jvm, chunk, CHUNK_CLASS)
				     ? read_chunk(jvm, chunk, trace)
				     : END_CORRUPT_STACK;
		chunk = object_reference(jvm, chunk, CHUNK_CLASS, "parent");
	}
}

bool continuation_add_frames(struct jvm *jvm, struct walk *walk, uint64_t thread)
{
	SCOPED(trace_release) struct trace older = { 0 };
	/* The heap is read later than the stack was copied, and may be another thread's by now. */
	bool guessed = target_has_run(walk->target, walk->thread);

	continuation_read_stack(jvm, java_thread_current_object(jvm, thread), &older);
	vector_each(frame, &older.frames) {
		frame->guessed = guessed;
		if (!walk_insert_frame(walk, walk->trace->frames.count, *frame))
			break;
	}
	return older.frames.count && older.end != END_CORRUPT_STACK;
}

uint64_t continuation_digest(struct jvm *jvm, uint64_t thread)
{
	uint64_t chunk = top_chunk(jvm, thread), digest = 0;
	struct chunk_place place = first_place(jvm, chunk);

	for (int i = 0; chunk && i < DIGEST_WORDS_MAX && place.sp < place.end;
	     i++, place.sp += WORD)
		digest = fingerprint_add(digest, jvm_word(jvm, place.sp));
	return digest;
}

/* They are the first words of the top chunk, below all its frames. */
uint64_t continuation_locked_object(struct jvm *jvm, uint64_t thread, unsigned index)
{
	uint64_t chunk = top_chunk(jvm, thread);

	if (index >= object_integer(jvm, chunk, CHUNK_CLASS, "lockStackSize", 1))
		return 0;
	uint64_t slot = object_end(jvm, chunk) + index * WORD;
	uint64_t flags = object_integer(jvm, chunk, CHUNK_CLASS, "flags", 1);

	return flags & (jvm->layout.zgc ? CHUNK_IS_COLLECTED : CHUNK_HAS_BITMAP)
		       ? object_load(jvm, slot)
		       : jvm_word(jvm, slot);
}

/* The thread's pointer to its entry is not exported, but only Continuation.run makes one. */
bool continuation_find_carrier(struct jvm *jvm, struct walk *walk, uint64_t sp,
			       struct java_frame *out)
{
	for (int i = 0; i < CARRIER_SEARCH_WORDS; i++) {
		struct walk trial = *walk;
		struct frame_view view;

		sp += WORD;
		*out = (struct java_frame){ stack_slot(walk, sp, -1), sp,
					    stack_slot(walk, sp, -2) };
		if (frame_read(jvm, &trial, *out, &view) && !view.approximate &&
		    strcmp(view.location->function, CONTINUATION_CLASS ".run") == 0 &&
		    frame_chain_holds(jvm, walk, *out))
			return true;
	}
	return false;
}
