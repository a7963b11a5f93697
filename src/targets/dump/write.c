/* Writing an ELF core: headers, notes, then memory. */
#include "targets/dump/write.h"

#include "base/duration.h"
#include "base/file.h"
#include "targets/dump/encode.h"
#include "targets/dump/format.h"
#include "targets/dump/regions.h"

#include <errno.h>

#define CHUNK_BYTES (256 << 10)
#define PROGRESS_BYTES (8 << 20)

/* Unreadable pages split a region into several segments, which the table must have room for. */
#define SPARE_SEGMENTS 4096

/* libelf makes section 0 only along with another. */
#define SECTIONS_MAX 2

struct writer {
	struct page_log *log;
	const struct target_context *context;
	struct sparse_file *file;
	int pagemap;
	VECTOR(uint64_t) logged; /* the logged pages' addresses, ascending */
	size_t next_logged;
	struct region_list regions;
	VECTOR(GElf_Phdr) segments;
	size_t spare_segments;
	uint64_t offset; /* of the next byte in the file */
	uint64_t reported;
	uint8_t chunk[CHUNK_BYTES];
};

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int compare_regions(const void *a, const void *b)
{
	return COMPARE(((const struct region *)a)->start, ((const struct region *)b)->start);
}

/* Adds regions for the logged pages that lie in none. */
static void cover_logged_pages(struct writer *w)
{
	const struct address_space *space = w->log->target.space;
	SCOPED(vector_drop) struct region_list added = { 0 };

	map_each(struct logged_page, page, &w->log->pages)
		vector_push(&w->logged, page->address);
	vector_sort(&w->logged, compare_addresses);
	vector_each(address, &w->logged) {
		const struct region *region = vector_floor(&w->regions, start, *address);
		const struct mapping *mapping = address_space_mapping_at(space, *address);

		if (region && *address < region->end)
			continue;
		if (!added.count || vector_last(&added)->end != *address ||
		    (mapping && mapping->start == *address))
			vector_push(&added, (struct region){ .start = *address });
		vector_last(&added)->end = *address + PAGE_BYTES;
	}
	vector_each(region, &added)
		vector_push(&w->regions, *region);
	vector_sort(&w->regions, compare_regions);
}

/* A stretch of memory: read into bytes, or all zeros if bytes is NULL. */
struct piece {
	const uint8_t *bytes;
	uint64_t size; /* 0 if the memory can't be read */
};

/* A logged page is preferred to the process's own, since it goes with the threads' registers. */
static struct piece fetch(struct writer *w, const struct region *region, uint64_t address)
{
	uint64_t size = region->end - address;
	bool touched = true;

	while (w->next_logged < w->logged.count && w->logged.items[w->next_logged] < address)
		w->next_logged++;
	if (w->next_logged < w->logged.count)
		size = MIN(size, w->logged.items[w->next_logged] - address);
	if (!size) {
		const struct logged_page *page = map_find_u64(&w->log->pages, address);

		return (struct piece){ page->bytes, PAGE_BYTES };
	}
	if (region->zero_until_touched)
		size = regions_measure(w->pagemap, address, size, &touched);
	if (!touched)
		return (struct piece){ NULL, size };
	size = target_read_some(w->log->live, address, w->chunk, MIN(size, CHUNK_BYTES));
	return (struct piece){ w->chunk, PAGE_DOWN(size) };
}

static void begin_segment(struct writer *w, uint64_t address)
{
	const struct mapping *mapping = address_space_mapping_at(w->log->target.space, address);
	int protection = mapping ? mapping->protection : PROT_READ | PROT_WRITE;

	vector_push(&w->segments, (GElf_Phdr){ .p_type = PT_LOAD,
					       .p_flags = elf_protection_flags(protection),
					       .p_offset = w->offset,
					       .p_vaddr = address,
					       .p_align = PAGE_BYTES });
}

static void report_progress(struct writer *w, uint64_t bytes)
{
	w->reported = bytes;
	if (w->context->progress)
		w->context->progress(w->context->progress_context, bytes);
}

static struct error *write_piece(struct writer *w, struct piece piece)
{
	GElf_Phdr *segment = vector_last(&w->segments);
	uint64_t offset = w->offset;

	segment->p_memsz = segment->p_filesz += piece.size;
	w->offset += piece.size;
	if (w->offset - w->reported >= PROGRESS_BYTES)
		report_progress(w, w->offset);
	return piece.bytes ? sparse_file_write(w->file, offset, piece.bytes, piece.size) : NULL;
}

static struct error *write_region(struct writer *w, const struct region *region)
{
	bool in_segment = false;

	w->spare_segments++;
	for (uint64_t address = region->start; address < region->end;) {
		if (deadline_passed(w->context->deadline))
			return error_new(ERROR_TIMEOUT, "%s",
					 interrupted ? "interrupted"
						     : "time ran out; raise --timeout");
		struct piece piece = fetch(w, region, address);

		if (piece.size && !in_segment) {
			if (!w->spare_segments)
				return error_new(ERROR_LIMIT, "the process's memory has too many "
							      "unreadable gaps; leave out --full");
			w->spare_segments--;
			begin_segment(w, address);
		}
		struct error *err = piece.size ? write_piece(w, piece) : NULL;

		if (err)
			return err;
		in_segment = piece.size;
		address += piece.size ?: PAGE_BYTES;
	}
	return NULL;
}

static struct error *write_file(struct writer *w, const struct logged_file *file)
{
	struct error *err = NULL;

	vector_push(&w->segments, (GElf_Phdr){ .p_type = DUMP_SEGMENT_FILE,
					       .p_offset = w->offset,
					       .p_vaddr = file->start,
					       .p_filesz = file->size });
	for (uint64_t done = 0; !err && done < file->size; done += CHUNK_BYTES) {
		size_t size = MIN(file->size - done, CHUNK_BYTES);
		ssize_t got = pread(file->fd, w->chunk, size, (off_t)done);

		err = got == (ssize_t)size
			      ? sparse_file_write(w->file, w->offset + done, w->chunk, size)
			      : error_from_errno(got < 0 ? errno : EIO,
						 "reading a deleted file of the process");
	}
	w->offset += PAGE_UP(file->size);
	return err;
}

static void elf_drop(Elf **elf)
{
	elf_end(*elf);
}

/* In the target's class, with a count too large for the file header kept in section 0. */
static bool encode_headers(const struct writer *w, int fd)
{
	const struct arch *arch = w->log->target.info.arch;
	SCOPED(elf_drop)
	Elf *elf = elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_WRITE, NULL) : NULL;
	GElf_Ehdr header;

	if (!elf || !gelf_newehdr(elf, arch->word_size == 4 ? ELFCLASS32 : ELFCLASS64) ||
	    (w->segments.count >= PN_XNUM && !elf_newscn(elf)) ||
	    !gelf_newphdr(elf, w->segments.count) || !gelf_getehdr(elf, &header))
		return false;
	header.e_ident[EI_DATA] = ELFDATA2LSB;
	header.e_type = ET_CORE;
	header.e_machine = arch->elf_machine;
	header.e_version = EV_CURRENT;
	for (size_t i = 0; i < w->segments.count; i++)
		if (!gelf_update_phdr(elf, (int)i, &w->segments.items[i]))
			return false;
	return gelf_update_ehdr(elf, &header) && elf_update(elf, ELF_C_WRITE) >= 0;
}

/* libelf cuts a file down to what it wrote itself, so it is given one of its own. */
static struct error *write_headers(struct writer *w)
{
	SCOPED(fd_drop) int fd = memfd_create("headers", MFD_CLOEXEC);
	struct error *err = NULL;
	ssize_t got;

	if (fd < 0)
		return error_from_errno(errno, "writing the headers");
	if (!encode_headers(w, fd))
		return error_new(ERROR_OS, "writing the headers: %s", elf_errmsg(-1));
	for (off_t at = 0; !err && (got = pread(fd, w->chunk, CHUNK_BYTES, at)) > 0; at += got)
		err = sparse_file_write(w->file, (uint64_t)at, w->chunk, (size_t)got);
	return err;
}

static struct error *write_notes(struct writer *w)
{
	SCOPED(vector_drop) struct note_bytes notes = dump_encode_notes(w->log);
	size_t segments_max = 1 + w->regions.count + w->log->files.count + w->spare_segments;
	uint64_t offset = sizeof(Elf64_Ehdr) + segments_max * sizeof(Elf64_Phdr) +
			  SECTIONS_MAX * sizeof(Elf64_Shdr);

	vector_push(&w->segments, (GElf_Phdr){ .p_type = PT_NOTE,
					       .p_offset = offset,
					       .p_filesz = notes.count,
					       .p_align = 4 });
	w->offset = PAGE_UP(offset + notes.count);
	return sparse_file_write(w->file, offset, notes.items, notes.count);
}

/* The main thread's /proc files are empty once it has exited. */
static pid_t living_thread(const struct page_log *log)
{
	map_each(struct logged_thread, thread, &log->threads)
		if (thread->snapshot.state != THREAD_ZOMBIE)
			return thread->snapshot.tid;
	return log->target.info.pid;
}

static struct error *write_all(struct writer *w, bool full)
{
	struct error *err = NULL;

	if (full) {
		w->pagemap = regions_open_pagemap(living_thread(w->log));
		w->spare_segments = SPARE_SEGMENTS;
		err = regions_list(living_thread(w->log), &w->regions);
	}
	cover_logged_pages(w);
	err = err ?: write_notes(w);
	for (size_t i = 0; !err && i < w->regions.count; i++)
		err = write_region(w, &w->regions.items[i]);
	vector_each(file, &w->log->files)
		err = err ?: write_file(w, file);
	w->file->size = w->offset;
	err = err ?: write_headers(w);
	return err ?: sparse_file_settle(w->file);
}

struct error *dump_write(struct page_log *log, bool full, const struct target_context *context,
			 struct sparse_file *file)
{
	SCOPED(memory_drop) struct writer *w = xcalloc(1, sizeof(*w));

	w->log = log;
	w->context = context;
	w->file = file;
	w->pagemap = -1;
	struct error *err = write_all(w, full);

	if (w->reported)
		report_progress(w, 0);
	fd_drop(&w->pagemap);
	vector_free(&w->logged);
	vector_free(&w->regions);
	vector_free(&w->segments);
	return err;
}
