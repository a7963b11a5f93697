/* Allocating: what libiberty lacks, and xasprintf in place of its own, which crashes on "%zu %s".
 */
#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

#define HUGE_PAGE (2U << 20)
#define EXPECTED_MAX (24U << 20)

void memory_expect(size_t bytes)
{
	if (bytes < HUGE_PAGE)
		return;
	bytes = MIN(bytes + HUGE_PAGE, EXPECTED_MAX);
	/* So that the room comes from this thread's heap, and stays there once it is freed. */
	mallopt(M_MMAP_THRESHOLD, EXPECTED_MAX + HUGE_PAGE);
	mallopt(M_TRIM_THRESHOLD, 2 * EXPECTED_MAX);

	SCOPED(memory_drop) char *room = xmalloc(bytes);
	size_t unaligned = -(uintptr_t)room % HUGE_PAGE;

	madvise(room + unaligned, bytes - unaligned, MADV_HUGEPAGE);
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
