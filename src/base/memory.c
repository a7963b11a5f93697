/* Allocation helpers. xasprintf replaces libiberty's, which crashes on "%zu %s". */
#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define HUGE_PAGE (2U << 20)
#define EXPECTED_MAX (24U << 20)
#define STACK_RESERVE ((size_t)1 << 20)

__attribute__((noinline)) static void touch_stack(void)
{
	UNUSED volatile char room[STACK_RESERVE];

	room[0] = 0;
}

void memory_reserve_stack(void)
{
	struct rlimit space, stack;

	if (getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur == RLIM_INFINITY ||
	    getrlimit(RLIMIT_STACK, &stack) != 0 || stack.rlim_cur < 2 * STACK_RESERVE)
		return;

	void *trial = mmap(NULL, STACK_RESERVE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (trial == MAP_FAILED)
		xmalloc_failed(STACK_RESERVE);
	munmap(trial, STACK_RESERVE);
	touch_stack();
}

void memory_expect_use(void *room, size_t bytes)
{
	size_t unaligned = -(uintptr_t)room % HUGE_PAGE;

	if (bytes >= unaligned + HUGE_PAGE)
		madvise((char *)room + unaligned, bytes - unaligned, MADV_HUGEPAGE);
}

void memory_expect(size_t bytes)
{
	if (bytes < HUGE_PAGE)
		return;
	bytes = MIN(bytes + HUGE_PAGE, EXPECTED_MAX);
	/* So that the room comes from this thread's heap, and stays there once it is freed. */
	mallopt(M_MMAP_THRESHOLD, EXPECTED_MAX + HUGE_PAGE);
	mallopt(M_TRIM_THRESHOLD, 2 * EXPECTED_MAX);

	SCOPED(memory_drop) char *room = xmalloc(bytes);

	memory_expect_use(room, bytes);
}

char *xvasprintf(const char *fmt, va_list args)
{
	char *text;

	if (vasprintf(&text, fmt, args) < 0)
		xmalloc_failed(strlen(fmt));
	return text;
}

char *xasprintf(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	char *text = xvasprintf(fmt, args);
	va_end(args);
	return text;
}
