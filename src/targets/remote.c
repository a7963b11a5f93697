/* Reading a target through a cache of pages. */
#include "targets/remote.h"

#include "targets/pages.h"

#define PAGES_MAX 8192

struct page {
	uint64_t start;
	size_t size; /* how much could be read */
	uint8_t bytes[PAGE_BYTES];
};

static void drop_pages(struct remote *remote)
{
	map_free(&remote->pages);
	memset(remote->recent, 0, sizeof(remote->recent));
}

static const struct page *load_page(struct remote *remote, uint64_t start)
{
	bool added;

	if (map_count(&remote->pages) >= PAGES_MAX)
		drop_pages(remote);

	struct page *page = map_obtain_u64(&remote->pages, start, sizeof(*page), &added);

	if (added) {
		page->start = start;
		page->size = target_read_some(remote->target, start, page->bytes, PAGE_BYTES);
	}
	return page;
}

static inline const struct page *page_at(struct remote *remote, uint64_t start)
{
	const struct page **recent = &remote->recent[start / PAGE_BYTES % REMOTE_RECENT_PAGES];

	if (!*recent || (*recent)->start != start)
		*recent = load_page(remote, start);
	return *recent;
}

bool remote_read(struct remote *remote, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t within = (address + done) % PAGE_BYTES;
		size_t part = MIN(size - done, PAGE_BYTES - within);
		const struct page *page = page_at(remote, address + done - within);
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

uint64_t remote_uint(struct remote *remote, uint64_t address, size_t size)
{
	size_t within = address % PAGE_BYTES;
	uint64_t value = 0;

	if (size - 1 < sizeof(value)) {
		const struct page *page = page_at(remote, address - within);

		if (within + sizeof(value) <= page->size) {
			memcpy(&value, page->bytes + within, sizeof(value));
			return le64toh(value) & UINT64_MAX >> 8 * (sizeof(value) - size);
		}
	}
	if (size > sizeof(value))
		remote->failed = true;
	else
		remote_read(remote, address, &value, size);
	return le64toh(value);
}

void remote_forget(struct remote *remote)
{
	drop_pages(remote);
	remote->failed = false;
}
