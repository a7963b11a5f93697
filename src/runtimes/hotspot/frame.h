/* Complete frames of the JVM's generated code, on x86-64: what each is, and where its caller is. */
#pragma once

#include "runtimes/hotspot/code_cache.h"
#include "frames/walker.h"

/* By DWARF number. */
enum { RAX = 0, RBX = 3, RBP = 6, RSP = 7, R12 = 12, R13 = 13, R14 = 14, R15 = 15 };

/* An interpreted frame's slots, in words from its fp. A call stub's start in the same way. */
enum {
	SLOT_RETURN_ADDRESS = 1,
	SLOT_CALLER_FP = 0,
	SLOT_CALLER_SP = -1,
	SLOT_METHOD = -3,
	SLOT_LOCALS = -7,
};

/* JDK 9 added a slot above this one. One more follows it, and is the last that every frame has. */
static inline int slot_bytecode(const struct jvm *jvm)
{
	return jvm->layout.jdk == 8 ? -7 : -8;
}

struct java_frame {
	uint64_t pc, sp;
	uint64_t fp; /* 0 if unknown; compiled code keeps anything there */
};

enum java_role {
	ROLE_METHOD,
	ROLE_STUB,
	ROLE_ENTRY, /* native code called into Java here: a call stub, or an upcall stub */
};

struct frame_view {
	enum java_role role;
	const struct location *location;
	bool approximate; /* compiled code, at a pc that the compiler did not describe */
	struct java_frame caller;
	/* For an entry: the Java frame beyond the native ones. Its sp is 0 if there is none. */
	struct java_frame anchor;
};

/* A word of the stack, or 0. */
static inline uint64_t stack_slot(struct walk *walk, uint64_t base, int64_t index)
{
	uint64_t word;

	return walk_read_word(walk, base + (uint64_t)index * WORD, &word) ? word : 0;
}

/* Reads a frame that is fully built. False if it does not add up. */
bool frame_read(struct jvm *jvm, struct walk *walk, struct java_frame frame,
		struct frame_view *out);

/* Whether the frame and its next several callers all add up, as a stray address's would not. */
bool frame_chain_holds(struct jvm *jvm, const struct walk *walk, struct java_frame frame);

/* The frame that a JavaFrameAnchor names. An anchor leaves out a pc that is on the stack. */
struct java_frame frame_of_anchor(struct walk *walk, struct java_frame anchor);

/* Where a method is, given the interpreter's pointer into its bytecode; NULL if it is not there. */
const struct location *frame_locate_bytecode(struct jvm *jvm, uint64_t method, uint64_t bytecode);

const struct location *frame_locate_stub(struct jvm *jvm, const char *name);

/* Whether a Java frame returns to the stub that fetches more of a virtual thread's frames. */
bool frame_is_return_barrier(struct jvm *jvm, uint64_t pc);
