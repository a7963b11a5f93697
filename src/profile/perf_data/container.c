/* The two layouts of a perf.data, and its compressed records. */
#include "profile/perf_data/container.h"

#include "base/duration.h"
#include "targets/sparse_file.h"
#include "targets/pages.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define MAGIC "PERFILE2"
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define FEATURE_COUNT 256
#define SECTION_BYTES_MAX (64U << 20)
#define RECORD_BYTES_MAX 65536
/* Mapped pages count as memory in use, so those this far behind are given back. */
#define MAPPED_BEHIND_BYTES (16U << 20)
#define MAPPED_STEP_BYTES (2U << 20)
#define RECORDS_FETCHED_AHEAD 6
/* The fields after a sample's copy of the stack, and those before it. */
#define SAMPLE_TAIL_BYTES 16
#define SAMPLE_HEAD_BYTES 320
#define RECORD_HEADER_SIZE sizeof(struct perf_event_header)

struct container {
	FILE *stream;
	FILE *copy; /* of a whole file that came through a pipe */
	struct warnings *warnings;
	off_t origin;           /* where the file starts in the stream; negative in a pipe */
	uint64_t position, end; /* of the records; end is UINT64_MAX if no header gives it */
	bool was_interrupted;
	uint8_t record[RECORD_BYTES_MAX];

	/* Most of a file is copies of stacks, of which little is read, so it is read in place. */
	struct cursor mapped; /* the whole file; empty if it can't be mapped */
	uint64_t given_back;  /* up to this offset in it */

	/* One zstd stream runs through all compressed records, and a record may straddle two. */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	bool zstd_holds_more;
	struct cursor unpacked;
	uint8_t unpacked_bytes[4 * RECORD_BYTES_MAX];
};

struct section {
	uint64_t offset, size;
};

void container_close(struct container *container)
{
	if (container->mapped.at)
		munmap((void *)container->mapped.at, container->mapped.left);
	if (container->copy)
		fclose(container->copy);
	ZSTD_freeDStream(container->zstd);
	free(container);
}

/* A first Ctrl-C reaches the recorder at the other end of a pipe too, which sends what is left. */
static size_t read_bytes(struct container *container, void *buffer, size_t size)
{
	FILE *stream = container->stream;
	size_t got = fread(buffer, 1, size, stream);

	if (got < size && ferror(stream) && errno == EINTR && interrupted == SIGINT &&
	    !container->was_interrupted) {
		container->was_interrupted = true;
		interrupted = 0;
		clearerr(stream);
		got += fread((char *)buffer + got, 1, size - got, stream);
	}
	container->position += got;
	return got;
}

static bool seek(struct container *container, uint64_t position)
{
	container->position = position;
	return position < INT64_MAX / 2 &&
	       fseeko(container->stream, container->origin + (off_t)position, SEEK_SET) == 0;
}

static struct section take_section(struct cursor *c)
{
	uint64_t offset = cursor_u64(c);

	return (struct section){ offset, cursor_u64(c) };
}

/* The caller frees it. NULL if it isn't all there. */
static void *read_section(struct container *container, struct section section)
{
	if (section.size > SECTION_BYTES_MAX || !seek(container, section.offset))
		return NULL;

	SCOPED(memory_drop) void *bytes = xmalloc(section.size);

	return read_bytes(container, bytes, section.size) == section.size ? TAKE(bytes) : NULL;
}

/* The build ids come last, and are needed first. */
static struct error *copy_from_pipe(struct container *container, size_t already_read)
{
	SCOPED(sparse_file_release) struct sparse_file file;
	struct error *err = sparse_file_create_scratch(&file);

	for (size_t size = already_read; !err && size > 0;
	     size = read_bytes(container, container->record, sizeof(container->record)))
		err = sparse_file_write(&file, file.size, container->record, size);
	err = err ?: sparse_file_settle(&file) ?: sparse_file_take_stream(&file, &container->copy);
	if (err)
		return error_wrap(err, "keeping a copy of the pipe");
	container->stream = container->copy;
	container->origin = 0;
	return NULL;
}

static struct error *read_events(struct container *container, struct section section,
				 uint64_t entry_size, struct description *description)
{
	SCOPED(memory_drop) void *bytes = read_section(container, section);
	struct cursor entries = cursor_over(bytes, section.size);
	struct error *err = NULL;

	if (!bytes || section.size == 0)
		return error_new(ERROR_CORRUPT, "its list of events is missing: record it again");
	while (!err && entries.left) {
		struct cursor attr = cursor_slice(&entries, entry_size - sizeof(struct section));
		struct section id_section = take_section(&entries);
		SCOPED(memory_drop) void *ids = read_section(container, id_section);

		err = description_add_event(description, attr,
					    cursor_over(ids, ids ? id_section.size : 0));
	}
	return err;
}

/* False if some are missing. */
static bool read_features(struct container *container, const uint8_t *bits,
			  struct description *description)
{
	uint64_t entry = container->end;

	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!(bits[feature / 8] >> feature % 8 & 1))
			continue;

		struct section place = { entry, sizeof(struct section) };
		SCOPED(memory_drop) void *raw = read_section(container, place);
		struct cursor c = cursor_over(raw, place.size);
		struct section section = take_section(&c);

		entry += place.size;
		if (!description_wants_feature(feature))
			continue;

		SCOPED(memory_drop) void *bytes = raw ? read_section(container, section) : NULL;

		if (!bytes)
			return false;
		description_add_feature(description, feature, cursor_over(bytes, section.size));
	}
	return true;
}

static void warn_of_lost_ending(struct container *container, struct section data)
{
	const char *loss = "its build ids are lost, so files are taken as they are now";
	struct stat status;
	uint64_t size = fstat(fileno(container->stream), &status) == 0
				? (uint64_t)(status.st_size - container->origin)
				: 0;

	if (data.size == 0)
		warnings_add(container->warnings, WARNING_TRUNCATED_PERF_DATA,
			     "perf did not finish writing the file; %s", loss);
	else
		warnings_add(container->warnings, WARNING_TRUNCATED_PERF_DATA,
			     "the file is truncated: it has %" PRIu64 " of over %" PRIu64
			     " bytes; %s",
			     size, container->end, loss);
}

static struct error *read_file_header(struct container *container, struct description *description)
{
	SCOPED(memory_drop)
	void *header = read_section(container, (struct section){ 0, FILE_HEADER_SIZE });

	if (!header)
		return error_new(ERROR_CORRUPT, "it ends within its header: record it again");

	struct cursor c = cursor_at(cursor_over(header, FILE_HEADER_SIZE), PIPE_HEADER_SIZE);
	uint64_t entry_size = cursor_u64(&c);
	struct section events = take_section(&c), data = take_section(&c);
	struct error *err = read_events(container, events, entry_size, description);

	if (err)
		return err;
	take_section(&c);
	/* perf fills in the size as it ends. */
	container->end = data.size ? data.offset + data.size : UINT64_MAX;
	if (!data.size || !read_features(container, c.at, description))
		warn_of_lost_ending(container, data);
	if (description->is_one_of_many_files)
		return error_new(ERROR_UNSUPPORTED,
				 "its records are in other files: record without "
				 "perf's --threads");
	return seek(container, data.offset) ? NULL
					    : error_new(ERROR_CORRUPT, "its header is damaged");
}

static void map_file(struct container *container)
{
	int fd = fileno(container->stream);
	struct stat status;

	if (container->origin < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return;

	void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes != MAP_FAILED)
		container->mapped = cursor_over(bytes, (size_t)status.st_size);
}

struct error *container_open(FILE *stream, struct description *description,
			     struct warnings *warnings, struct container **out)
{
	struct container *container = xcalloc(1, sizeof(*container));

	*out = container;
	container->stream = stream;
	container->warnings = warnings;
	container->origin = ftello(stream);
	container->end = UINT64_MAX;

	size_t got = read_bytes(container, container->record, PIPE_HEADER_SIZE);
	struct cursor c = cursor_over(container->record, got);
	uint64_t magic = cursor_u64(&c), size = cursor_u64(&c);

	if (memcmp(&(uint64_t){ htobe64(magic) }, MAGIC, sizeof(magic)) == 0)
		return error_new(ERROR_UNSUPPORTED, "it is a big-endian machine's perf.data, which "
						    "sonde can't read: use perf");
	if (c.failed || memcmp(container->record, MAGIC, sizeof(magic)) != 0)
		return error_new(ERROR_UNSUPPORTED,
				 "it is neither a recording nor a perf.data: "
				 "make one with `sonde sample -o FILE` or `perf record`");
	if (size == PIPE_HEADER_SIZE)
		return NULL;

	struct error *err = container->origin < 0 ? copy_from_pipe(container, got) : NULL;

	map_file(container);
	return err ?: read_file_header(container, description);
}

static bool give_up(struct container *container, uint64_t position, const char *reason)
{
	warnings_add(container->warnings, WARNING_DAMAGED_PERF_DATA,
		     "the file is damaged at byte %" PRIu64 " (%s); the rest is left out", position,
		     reason);
	return false;
}

static bool ended_early(struct container *container)
{
	if (interrupted || container->was_interrupted)
		return false;
	if (ferror(container->stream))
		return give_up(container, container->position, strerror(errno));
	/* A file that has lost its end has had its warning. */
	if (container->end == UINT64_MAX)
		warnings_add(container->warnings, WARNING_TRUNCATED_PERF_DATA,
			     "the file is truncated: it ends within a record, at byte %" PRIu64,
			     container->position);
	return false;
}

/* Two kinds of record are followed by bytes that their size leaves out. */
static uint64_t payload_size(struct perf_record record)
{
	return record.type == RECORD_TRACING_DATA ? cursor_u32(&record.body)
	       : record.type == RECORD_AUXTRACE   ? cursor_u64(&record.body)
						  : 0;
}

static bool skip_payload(struct container *container, uint64_t size)
{
	char ignored[BUFSIZ];

	for (size_t got = 1; size && got; size -= got)
		got = read_bytes(container, ignored, MIN(size, sizeof(ignored)));
	return size == 0 || ended_early(container);
}

/* False for a record that is not simply and wholly there, which is left to the stream. */
static bool next_mapped(struct container *container, struct perf_record *out)
{
	uint64_t offset = (uint64_t)container->origin + container->position;
	struct cursor rest = cursor_at(container->mapped, offset);

	if (!perf_record_next(&rest, out) || payload_size(*out))
		return false;

	size_t size = RECORD_HEADER_SIZE + out->body.left;

	out->is_lasting = true;
	container->position += size;
	/* Each header leads to the next, a page or two on, and samples mostly have one size. */
	cursor_prefetch(cursor_at(rest, RECORDS_FETCHED_AHEAD * size - SAMPLE_TAIL_BYTES),
			SAMPLE_TAIL_BYTES + SAMPLE_HEAD_BYTES);
	if (offset > container->given_back + MAPPED_BEHIND_BYTES + MAPPED_STEP_BYTES) {
		container->given_back = PAGE_DOWN(offset - MAPPED_BEHIND_BYTES);
		madvise((void *)container->mapped.at, container->given_back, MADV_DONTNEED);
	}
	return true;
}

static bool next_stored(struct container *container, struct perf_record *out)
{
	uint64_t start = container->position;

	if (start >= container->end || (interrupted && container->origin >= 0))
		return false;
	if (container->mapped.at && next_mapped(container, out))
		return true;
	if (container->mapped.at && !seek(container, start))
		return false;

	size_t got = read_bytes(container, container->record, RECORD_HEADER_SIZE);
	struct cursor c = cursor_over(container->record, got);
	size_t size = cursor_u64(&c) >> 48;

	if (c.failed)
		return (got || ferror(container->stream)) && ended_early(container);
	if (size < RECORD_HEADER_SIZE)
		return give_up(container, start, "a record has no size");
	got += read_bytes(container, container->record + got, size - got);
	c = cursor_over(container->record, got);
	return perf_record_next(&c, out) ? skip_payload(container, payload_size(*out))
					 : ended_early(container);
}

/* NULL, or what is wrong. */
static const char *unpack_more(struct container *container)
{
	ZSTD_outBuffer room = { container->unpacked_bytes, sizeof(container->unpacked_bytes),
				container->unpacked.left };

	if (room.pos >= RECORD_BYTES_MAX)
		return "a compressed record has no size";
	if (room.pos)
		memmove(room.dst, container->unpacked.at, room.pos);
	container->zstd = container->zstd ?: ZSTD_createDStream();

	size_t result = ZSTD_decompressStream(container->zstd, &room, &container->packed);

	container->zstd_holds_more = room.pos == room.size;
	container->unpacked = cursor_over(room.dst, room.pos);
	return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

bool container_next(struct container *container, struct perf_record *out)
{
	for (;;) {
		struct cursor rest = container->unpacked;

		if (perf_record_next(&rest, out)) {
			container->unpacked = rest;
			return true;
		}
		if (container->packed.pos < container->packed.size || container->zstd_holds_more) {
			const char *problem = unpack_more(container);

			if (problem)
				return give_up(container, container->position, problem);
			continue;
		}
		if (!next_stored(container, out))
			return false;
		if (out->type == RECORD_COMPRESSED_ALIGNED)
			out->body = cursor_slice(&out->body, cursor_u64(&out->body));
		else if (out->type != RECORD_COMPRESSED)
			return true;
		container->packed = (ZSTD_inBuffer){ out->body.at, out->body.left, 0 };
	}
}
