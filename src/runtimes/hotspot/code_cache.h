/* The code cache: which of the JVM's pieces of generated code holds a pc. */
#pragma once

#include "runtimes/hotspot/jvm.h"

enum blob_kind {
	BLOB_INTERPRETER,
	BLOB_COMPILED,       /* by C1, C2 or Graal */
	BLOB_NATIVE_WRAPPER, /* the frame of a native method */
	BLOB_UPCALL_STUB,
	BLOB_CONTINUATION_STUBS,
	BLOB_ROUTINES, /* many in one, such as those that copy arrays */
	BLOB_STUB,
};

struct blob {
	uint64_t address, code, end;
	enum blob_kind kind;
	const char *name;
	uint64_t frame_size;     /* in bytes, with the return address; 0 if it isn't fixed */
	uint64_t frame_complete; /* the pc at which the prologue ends; 0 if none is recorded */
};

bool code_cache_holds(const struct jvm *jvm, uint64_t pc);

/* NULL if pc is in no live blob. Valid for this look. */
const struct blob *code_cache_blob_at(struct jvm *jvm, uint64_t pc);

/* For a blob that is no method. */
const char *code_cache_stub_name(struct jvm *jvm, const struct blob *blob, uint64_t pc);

/* A place in a blob, from a field that was a pointer in JDK 9 to 22, and is otherwise an offset. */
static inline uint64_t blob_place(const struct jvm *jvm, uint64_t base, uint64_t field)
{
	return jvm->layout.jdk >= 23 || jvm->layout.jdk == 8 ? base + field : field;
}
