/* Choosing the memory of a full dump, from /proc's smaps and pagemap. */
#include "targets/dump/regions.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#define PAGEMAP_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)
#define PAGEMAP_BATCH 512
#define FLAGS_LABEL "VmFlags:"

static bool has_flag(const char *line, const char *flag)
{
	return strstr(line + strlen(FLAGS_LABEL), flag);
}

struct error *regions_list(pid_t tid, struct region_list *out)
{
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/smaps", tid);
	SCOPED(stream_drop) FILE *smaps = fopen(path, "re");
	SCOPED(memory_drop) char *line = NULL;
	size_t capacity = 0;
	uint64_t start = 0, end = 0, inode = 0;

	if (!smaps)
		return error_from_errno(errno, "reading %s", path);
	while (getline(&line, &capacity, smaps) > 0) {
		uint64_t from, to;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %*s %*s %" SCNu64, &from, &to,
			   &inode) == 3) {
			start = from;
			end = to;
		}
		/* "dd" is MADV_DONTDUMP. "io" and "pf" are device memory, which a read can act on.
		 */
		if (strncmp(line, FLAGS_LABEL, strlen(FLAGS_LABEL)) != 0 || !has_flag(line, "rd") ||
		    has_flag(line, "dd") || has_flag(line, "io") || has_flag(line, "pf"))
			continue;
		/* "de" marks the kernel's own mappings, and "um" those that userfaultfd fills. */
		bool plain = !inode && !has_flag(line, "sh") && !has_flag(line, "de") &&
			     !has_flag(line, "um");

		vector_push(out, (struct region){ start, end, plain });
	}
	return NULL;
}

int regions_open_pagemap(pid_t tid)
{
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/pagemap", tid);

	return open(path, O_RDONLY | O_CLOEXEC);
}

uint64_t regions_measure(int pagemap, uint64_t address, uint64_t size, bool *touched)
{
	uint64_t page_size = (uint64_t)getpagesize();
	uint64_t entries[PAGEMAP_BATCH];
	size_t wanted = MIN(howmany(size, page_size), PAGEMAP_BATCH), alike = 1;
	ssize_t got = pread(pagemap, entries, wanted * sizeof(*entries),
			    (off_t)(address / page_size * sizeof(*entries)));

	*touched = true;
	if (got < (ssize_t)sizeof(*entries))
		return size;
	*touched = entries[0] & PAGEMAP_PRESENT_OR_SWAPPED;
	while (alike < (size_t)got / sizeof(*entries) &&
	       (bool)(entries[alike] & PAGEMAP_PRESENT_OR_SWAPPED) == *touched)
		alike++;
	return MIN(size, alike * page_size - address % page_size);
}
