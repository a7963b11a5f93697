/*
 * Allocation and scope cleanup.
 *
 * The x* allocators (libiberty's) end the program when memory runs out, which is safe for a
 * target: the kernel resumes whatever sonde held. So a size that comes from a target must be
 * checked against a limit before it gets here.
 */
#pragma once

#include "base/portable.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define SCOPED(fn) __attribute__((cleanup(fn)))
#define UNUSED __attribute__((unused))
#define PRINTF(fmt, args) __attribute__((format(printf, fmt, args)))

/* For `SCOPED(memory_drop) char *text = ...`. */
static inline void memory_drop(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

/* Moves a pointer out of a SCOPED variable. */
#define TAKE(pointer)                               \
	({                                          \
		typeof(pointer) taken_ = (pointer); \
		(pointer) = NULL;                   \
		taken_;                             \
	})

/*
 * Under `ulimit -v`, a stack that can't grow is a segmentation fault, and libdw takes much of it.
 * This grows the main thread's ahead, so that a shortage shows in an allocation.
 */
void memory_reserve_stack(void);

/* A hint that all of an allocation will be used, which saves page faults in a large one. */
void memory_expect_use(void *room, size_t bytes);

/* A hint that this thread will allocate about so much in small pieces, which saves page faults. */
void memory_expect(size_t bytes);
