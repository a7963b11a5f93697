/* What the test programs share to keep their call chains as written. */
#pragma once

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noinline, noclone))
#endif
#define INLINED inline __attribute__((always_inline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
