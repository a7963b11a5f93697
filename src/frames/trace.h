/* A thread's unwound stack: plain data that outlives its target, though not the module store. */
#pragma once

#include "arch/registers.h"
#include "symbols/module.h"

#include <sys/types.h>

/* How a frame was found. */
enum walker_id {
	WALKER_REGISTERS,
	WALKER_CFI,
	WALKER_PROLOGUE,
	WALKER_LIBUNWIND,
	WALKER_FP,
	WALKER_SCAN,
	WALKER_RUNTIME, /* plus the row of the runtime */
};
extern const char *const native_walker_names[];

/* Why a stack ends. */
enum trace_end {
	END_OUTERMOST,
	END_NO_UNWIND_INFO,
	END_UNREADABLE_MEMORY,
	END_CORRUPT_STACK,
	END_FRAME_LIMIT,
	END_NO_REGISTERS,
	END_MOVED, /* a task would not hold still to be read */
};
extern const char *const trace_end_names[];

/* One machine frame, or one frame of an interpreter. */
struct frame {
	uint64_t pc, sp;
	struct module *module; /* NULL outside any ELF image */
	uint64_t offset;       /* pc as an address in the module's file */
	/* A runtime's frames get this during the walk, the others when named. NULL if nameless. */
	const struct location *location;
	uint8_t walker; /* enum walker_id */
	bool guessed;   /* found by a search, or after one; or approximate in a runtime */
	bool is_caller; /* pc is a return address, so the call is at pc - 1 */
	bool is_signal; /* the kernel's signal trampoline: the next frame was interrupted */
	bool named_by_runtime;
	bool knows_fp; /* the walk had a value for the frame pointer here */
};

/* All that tells one frame from another when it is shown. It has no padding, so it can be a key. */
struct frame_identity {
	uint64_t pc;
	const struct location *location;
	const struct module *module;
	uint64_t flags;
};

static inline struct frame_identity frame_identity(const struct frame *frame)
{
	return (struct frame_identity){
		.pc = frame->pc,
		.location = frame->location,
		.module = frame->module,
		.flags = frame->walker | frame->guessed << 8 | frame->is_caller << 9 |
			 frame->is_signal << 10 | frame->named_by_runtime << 11,
	};
}

struct trace {
	VECTOR(struct frame) frames; /* innermost first */
	/* One per frame if the walk was asked to keep them, else empty. */
	VECTOR(struct registers) registers;
	enum trace_end end;
	struct frame created_by; /* the call that started a task, where its runtime keeps that */
};

static inline bool trace_has_creator(const struct trace *trace)
{
	return trace->created_by.pc || trace->created_by.location;
}

void trace_release(struct trace *trace);

/* Names the frames that no runtime has named. */
void trace_name(struct trace *trace, enum symbol_level level);

/* The address in the module's file of the instruction that the frame is executing. */
static inline uint64_t frame_lookup_offset(const struct frame *frame)
{
	return frame->offset - frame->is_caller;
}

/* The innermost function's name, or NULL. */
static inline const char *frame_function(const struct frame *frame)
{
	return frame->location ? frame->location->function : NULL;
}
