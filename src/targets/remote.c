/* Reading a target through a cache of pages. */
#include "targets/remote.h"

#define PAGES_MAX 8192
/* A sweep seldom comes back to a page, so a larger cache would only cost page faults. */
#define SWEEP_PAGES_MAX 1024
/* Room is allocated in blocks, and reading ahead stays inside one aligned block of the target. */
#define BLOCK_PAGES 16
#define BLOCK_BYTES (BLOCK_PAGES * PAGE_BYTES)

static void drop_pages(struct remote *remote)
{
	if (map_count(&remote->pages))
		memset(remote->recent, 0, sizeof(remote->recent));
	map_free(&remote->pages);
	remote->pages_taken = 0;
}

/* Room for that many pages in a row. A full cache is emptied, and its room is used again. */
static uint8_t *take_room(struct remote *remote, size_t count)
{
	if (remote->pages_taken % BLOCK_PAGES + count > BLOCK_PAGES)
		remote->pages_taken = roundup(remote->pages_taken, BLOCK_PAGES);
	if (remote->pages_taken >= (remote->is_sweeping ? SWEEP_PAGES_MAX : PAGES_MAX))
		drop_pages(remote);

	size_t first = remote->pages_taken;

	if (first / BLOCK_PAGES == remote->blocks.count)
		vector_push(&remote->blocks, xmalloc(BLOCK_BYTES));
	remote->pages_taken += count;
	return remote->blocks.items[first / BLOCK_PAGES] + first % BLOCK_PAGES * PAGE_BYTES;
}

static void keep_page(struct remote *remote, struct remote_page page)
{
	*(struct remote_page *)map_obtain_u64(&remote->pages, page.start, sizeof(page), NULL) =
		page;
}

/* Where the last two pages in one direction were wanted, the rest of the block will be too. */
static uint64_t last_wanted(const struct remote *remote, uint64_t start, uint64_t step)
{
	uint64_t last = start;

	if (!map_find_u64(&remote->pages, start - step) ||
	    !map_find_u64(&remote->pages, start - 2 * step))
		return start;
	while ((last + step) / BLOCK_BYTES == start / BLOCK_BYTES &&
	       !map_find_u64(&remote->pages, last + step))
		last += step;
	return last;
}

/* False unless the page and some of its neighbours were read, in one call. */
static bool read_ahead(struct remote *remote, uint64_t start)
{
	uint64_t first = last_wanted(remote, start, -PAGE_BYTES);
	size_t size = last_wanted(remote, start, PAGE_BYTES) - first + PAGE_BYTES;

	if (size == PAGE_BYTES)
		return false;

	uint8_t *room = take_room(remote, size / PAGE_BYTES);

	if (!target_read(remote->target, first, room, size))
		return false;
	for (size_t at = 0; at < size; at += PAGE_BYTES)
		keep_page(remote, (struct remote_page){ first + at, PAGE_BYTES, room + at });
	return true;
}

static const struct remote_page *load_page(struct remote *remote, uint64_t start)
{
	const struct remote_page *page = map_find_u64(&remote->pages, start);

	if (page)
		return page;
	if (!remote->is_sweeping || !read_ahead(remote, start)) {
		uint8_t *room = take_room(remote, 1);
		size_t size = target_read_some(remote->target, start, room, PAGE_BYTES);

		keep_page(remote, (struct remote_page){ start, size, room });
	}
	return map_find_u64(&remote->pages, start);
}

static const struct remote_page *page_at(struct remote *remote, uint64_t start)
{
	struct remote_page *recent = remote_recent(remote, start);

	if (!recent->bytes || recent->start != start)
		*recent = *load_page(remote, start);
	return recent;
}

bool remote_read(struct remote *remote, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t within = (address + done) % PAGE_BYTES;
		size_t part = MIN(size - done, PAGE_BYTES - within);
		const struct remote_page *page = page_at(remote, address + done - within);
		char *to = (char *)buffer + done;

		/* A recorded stack may start in mid-page, so a short page is not the last word. */
		if (within + part <= page->size) {
			memcpy(to, page->bytes + within, part);
		} else if (!target_read(remote->target, address + done, to, part)) {
			memset(buffer, 0, size);
			remote->failed = true;
			return false;
		}
		done += part;
	}
	return true;
}

uint64_t remote_load_uint(struct remote *remote, uint64_t address, size_t size)
{
	uint64_t value = 0;

	if (size > sizeof(value))
		remote->failed = true;
	else
		remote_read(remote, address, &value, size);
	return le64toh(value);
}

void remote_forget(struct remote *remote)
{
	drop_pages(remote);
	vector_each(block, &remote->blocks)
		free(*block);
	vector_free(&remote->blocks);
	remote->failed = false;
}
