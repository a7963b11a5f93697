/* Finding and classifying code blobs. */
#include "runtimes/hotspot/code_cache.h"

#include <fnmatch.h>

#define SEGMENT_FREE 0xff
#define SEGMENT_HOPS_MAX 65536
#define ROUTINES_MAX 4096
#define FRAME_WORDS_MAX (1 << 20)

/* Names tell the kinds apart in every release; a field for the kind came only with JDK 25. */
static const struct {
	const char *pattern;
	enum blob_kind kind;
	const char *shown_as;
} known_blobs[] = {
	{ "nmethod", BLOB_COMPILED, "compiled_method" },
	{ "Interpreter", BLOB_INTERPRETER, "interpreter" },
	{ "native nmethod", BLOB_NATIVE_WRAPPER, "native_wrapper" },
	{ "*upcall_stub*", BLOB_UPCALL_STUB, "upcall_stub" },
	{ "nep_invoker_blob", BLOB_STUB, "downcall_stub" },
	{ "StubRoutines*[cC]ontinuation*", BLOB_CONTINUATION_STUBS, "continuation_stub" },
	{ "StubRoutines*", BLOB_ROUTINES, "stub_routine" },
};

static const struct code_heap *heap_at(const struct jvm *jvm, uint64_t pc)
{
	for (size_t i = 0; i < jvm->code_heap_count; i++)
		if (pc >= jvm->code_heaps[i].start && pc < jvm->code_heaps[i].end)
			return &jvm->code_heaps[i];
	return NULL;
}

bool code_cache_holds(const struct jvm *jvm, uint64_t pc)
{
	return heap_at(jvm, pc) != NULL;
}

/* The segment map has a byte for each segment: how far back to go for the start of its block. */
static uint64_t find_block(struct jvm *jvm, const struct code_heap *heap, uint64_t pc)
{
	uint64_t segment = (pc - heap->start) >> heap->segment_shift;

	for (int hops = 0; hops < SEGMENT_HOPS_MAX; hops++) {
		uint8_t back;

		if (!remote_read(&jvm->remote, heap->segment_map + segment, &back, 1) ||
		    back == SEGMENT_FREE || back > segment)
			break;
		if (back == 0)
			return heap->start + (segment << heap->segment_shift);
		segment -= back;
	}
	return 0;
}

static void read_blob(struct jvm *jvm, uint64_t address, struct blob *out)
{
	uint64_t frame_words = jvm_field(jvm, address, blob_frame_size);
	int64_t complete = sign_extend(jvm_field(jvm, address, blob_frame_complete),
				       jvm->layout.blob_frame_complete.size);
	char name[VM_NAME_SIZE];

	if (!vm_name_read(&jvm->remote, jvm_field(jvm, address, blob_name), name))
		return;
	out->address = address;
	out->code = blob_place(jvm, address, jvm_field(jvm, address, blob_code));
	out->end = address + jvm_field(jvm, address, blob_size);
	out->frame_size = frame_words < FRAME_WORDS_MAX ? frame_words * WORD : 0;
	out->frame_complete = complete >= 0 ? out->code + (uint64_t)complete : 0;
	for (size_t i = 0; i < ARRAY_SIZE(known_blobs); i++) {
		if (fnmatch(known_blobs[i].pattern, name, 0) == 0) {
			out->kind = known_blobs[i].kind;
			out->name = known_blobs[i].shown_as;
			return;
		}
	}
	out->kind = BLOB_STUB;
	out->name = map_intern(&jvm->locations->strings, name);
}

static const struct blob *find_blob(struct jvm *jvm, const struct code_heap *heap, uint64_t pc)
{
	uint64_t block = find_block(jvm, heap, pc);
	bool added;

	if (!block || !jvm_field(jvm, block, block_used))
		return NULL;
	struct blob *blob = map_obtain_u64(&jvm->blobs, block, sizeof(*blob), &added);

	if (added)
		read_blob(jvm, block + jvm->layout.block_size, blob);
	return pc >= blob->code && pc < blob->end ? blob : NULL;
}

/* Neither the list of routines nor its layout is exported, so an entry must fit its blob. */
static const char *find_routine(struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	enum { NEXT = 0, NAME = 16, BEGIN = 24, END = 32 };
	char name[VM_NAME_SIZE];

	uint64_t entry = jvm_word(jvm, jvm_symbol(jvm, "_ZN12StubCodeDesc5_listE"));

	for (int i = 0; entry && i < ROUTINES_MAX; i++, entry = jvm_word(jvm, entry + NEXT)) {
		uint64_t begin = jvm_word(jvm, entry + BEGIN), end = jvm_word(jvm, entry + END);

		if (blob->address <= begin && begin <= pc && pc < end && end <= blob->end &&
		    vm_name_read(&jvm->remote, jvm_word(jvm, entry + NAME), name))
			return map_intern(&jvm->locations->strings, name);
	}
	return blob->name;
}

const char *code_cache_stub_name(struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	if (blob->kind != BLOB_ROUTINES)
		return blob->name;
	/* These are never freed. */
	const char **name = map_obtain_u64(&jvm->routine_names, pc, sizeof(*name), NULL);

	if (!*name)
		*name = find_routine(jvm, blob, pc);
	return *name;
}

static const struct blob *blob_at(struct jvm *jvm, uint64_t pc)
{
	const struct code_heap *heap = heap_at(jvm, pc);
	bool added;

	if (!heap)
		return NULL;
	const struct blob **blob = map_obtain_u64(&jvm->blob_at_pc, pc, sizeof(*blob), &added);

	if (added)
		*blob = find_blob(jvm, heap, pc);
	return *blob;
}

const struct blob *code_cache_blob_at(struct jvm *jvm, uint64_t pc)
{
	return jvm_remembered(jvm, pc, 0, __func__, blob_at(jvm, pc));
}
