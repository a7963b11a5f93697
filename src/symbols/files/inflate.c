/* Inflating sections with libdeflate, which is about three times as fast as zlib, or libzstd. */
#include "symbols/files/inflate.h"

#include "base/helper.h"

#include <elf.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

/* Deflate can do no better than this, and debug info never comes close. */
#define RATIO_MAX 1032
#define SECTION_MAX (UINT64_C(16) << 30)
#define WORTH_A_THREAD (256 << 10)
#define HUGE_PAGE (UINT64_C(2) << 20)

/*
 * Page faults cost half as much as the inflating, so a large section gets whole huge pages. libdw
 * checks that strings end while the section is still zeros, so one zero stays beyond it.
 */
static size_t space_size(const struct packed *packed)
{
	size_t size = packed->size + 1;

	return size < HUGE_PAGE / 2 ? size : roundup(size, HUGE_PAGE);
}

void *inflation_add(struct inflation *inflation, struct packed packed, const char **problem)
{
	if (packed.format != ELFCOMPRESS_ZLIB && packed.format != ELFCOMPRESS_ZSTD) {
		*problem = "a section is compressed in an unknown format";
		return NULL;
	}
	if (!packed.size)
		return NULL;
	if (packed.size > SECTION_MAX || packed.size / RATIO_MAX > packed.bytes.left) {
		*problem = "a compressed section claims an impossible size";
		return NULL;
	}
	packed.space = mmap(NULL, space_size(&packed), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (packed.space == MAP_FAILED) {
		*problem = "there is not enough memory to inflate it";
		return NULL;
	}
	madvise(packed.space, space_size(&packed), MADV_HUGEPAGE);
	vector_push(&inflation->sections, packed);
	return packed.space;
}

static bool inflate_section(const struct packed *packed)
{
	if (packed->format == ELFCOMPRESS_ZSTD)
		return ZSTD_decompress(packed->space, packed->size, packed->bytes.at,
				       packed->bytes.left) == packed->size;

	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	bool inflated = state && libdeflate_zlib_decompress(
					 state, packed->bytes.at, packed->bytes.left, packed->space,
					 packed->size, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(state);
	return inflated;
}

static void *work(void *context)
{
	struct inflation *inflation = context;

	for (size_t i; (i = inflation->next++) < inflation->sections.count;) {
		const struct packed *packed = &inflation->sections.items[i];

		if (!inflate_section(packed)) {
			/* Back to zeros, so that no name comes from half-inflated bytes. */
			madvise(packed->space, packed->size, MADV_DONTNEED);
			inflation->failed = true;
		}
	}
	return NULL;
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE(((const struct packed *)b)->size, ((const struct packed *)a)->size);
}

void inflation_start(struct inflation *inflation)
{
	if (inflation->is_started || !inflation->sections.count)
		return;
	inflation->is_started = true;
	vector_sort(&inflation->sections, largest_first);
	inflation->has_helper = inflation->sections.items[0].size >= WORTH_A_THREAD &&
				helper_start(&inflation->helper, work, inflation);
}

static void join_helper(struct inflation *inflation)
{
	if (inflation->has_helper)
		helper_join(inflation->helper);
	inflation->has_helper = false;
}

bool inflation_finish(struct inflation *inflation)
{
	inflation_start(inflation);
	work(inflation);
	join_helper(inflation);
	return !inflation->failed;
}

void inflation_free(struct inflation *inflation)
{
	inflation->next = inflation->sections.count;
	join_helper(inflation);
	vector_each(packed, &inflation->sections)
		munmap(packed->space, space_size(packed));
	vector_free(&inflation->sections);
}
