/* Walking a virtual thread's stack chunks, and finding the way back to its carrier. */
#include "runtimes/hotspot/continuation.h"

#include "runtimes/hotspot/nmethod.h"
#include "runtimes/hotspot/object.h"
#include "runtimes/hotspot/threads.h"

#define CONTINUATION_CLASS "jdk.internal.vm.Continuation"
#define CHUNK_CLASS "jdk.internal.vm.StackChunk"
#define CHUNKS_MAX 4096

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
				     jvm_word(jvm, fp + (uint64_t)SLOT_BYTECODE * WORD));
}

static const struct location *step_sized(struct jvm *jvm, const struct blob *blob, uint64_t pc,
					 struct chunk_place *place)
{
	uint64_t sp = place->own_sp, offset;

	place->sp = place->own_sp = sp + blob->frame_size;
	if (blob->kind == BLOB_NATIVE_WRAPPER)
		return nmethod_itself(jvm, blob);
	if (blob->kind != BLOB_COMPILED)
		return frame_locate_stub(jvm, blob->name);
	if (nmethod_is_deoptimised(jvm, blob, pc, &offset))
		pc = jvm_word(jvm, sp + offset);
	struct site site = nmethod_site(jvm, blob, pc);

	return site.exact ? site.location : NULL;
}

static uint64_t chunk_field(struct jvm *jvm, uint64_t chunk, const char *name)
{
	return object_integer(jvm, chunk, CHUNK_CLASS, name, 4);
}

static bool add_chunk(struct jvm *jvm, struct walk *walk, uint64_t chunk, bool guessed)
{
	uint64_t words = object_end(jvm, chunk);
	uint64_t bottom = jvm->layout.jdk >= 23 ? chunk_field(jvm, chunk, "bottom")
						: chunk_field(jvm, chunk, "size") -
							  chunk_field(jvm, chunk, "argsize");
	struct chunk_place place = { .end = words + bottom * WORD };

	place.sp = place.own_sp = words + chunk_field(jvm, chunk, "sp") * WORD;
	while (place.sp + 2 * WORD < place.end) {
		struct frame frame = {
			.pc = jvm_word(jvm, place.sp - WORD),
			.sp = place.sp,
			.walker = walk->walker,
			.guessed = guessed,
			.is_caller = true,
			.named_by_runtime = true,
		};
		const struct blob *blob = code_cache_blob_at(jvm, frame.pc);

		if (!blob)
			return false;
		frame.location = blob->kind == BLOB_INTERPRETER
					 ? step_interpreted(jvm, &place)
					 : step_sized(jvm, blob, frame.pc, &place);
		if (!frame.location || place.sp <= frame.sp)
			return false;
		if (!walk_insert_frame(walk, walk->trace->frames.count, frame))
			break;
	}
	return true;
}

bool continuation_add_frames(struct jvm *jvm, struct walk *walk, uint64_t thread)
{
	uint64_t continuation = object_reference(jvm, java_thread_current_object(jvm, thread),
						 VIRTUAL_THREAD_CLASS, "cont");
	uint64_t chunk = object_reference(jvm, continuation, CONTINUATION_CLASS, "tail");
	size_t before = walk->trace->frames.count;
	/* The heap is read later than the stack was copied, and may be another thread's by now. */
	bool guessed = target_has_run(walk->target, walk->thread);

	for (int i = 0; chunk && i < CHUNKS_MAX; i++) {
		if (!add_chunk(jvm, walk, chunk, guessed))
			return false;
		chunk = object_reference(jvm, chunk, CHUNK_CLASS, "parent");
	}
	return walk->trace->frames.count > before || before >= walk->max_frames;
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
