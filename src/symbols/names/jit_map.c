/* Parsing perf maps and jitdump files as they grow, and finding the entry for an address. */
#include "symbols/names/jit_map.h"

#include "base/cursor.h"
#include "base/utf8.h"
#include "base/vector.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define FILE_SIZE_MAX (UINT64_C(1) << 30)
#define ENTRIES_MAX 4000000 /* of code and of lines, each */
#define NAME_SIZE_MAX 4096
#define WINDOW_SIZE (1 << 20)
#define UNSORTED_MAX 256

#define DUMP_MAGIC 0x4a695444
#define DUMP_HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
enum record_id { RECORD_LOAD, RECORD_MOVE, RECORD_DEBUG_INFO };

/* A line holds from its address, as it was when the code was loaded, up to the next one's. */
struct jit_line {
	uint64_t address;
	const char *file;
	uint32_t line;
};

struct jit_entry {
	uint64_t start, end, time;
	uint64_t reach;  /* the highest end of this entry and those sorted before it */
	uint64_t loaded; /* its start before any move */
	const char *name;
	uint32_t order; /* in the file */
	uint32_t first_line, line_count;
};

struct jit_map {
	enum jit_format format;
	uint64_t offset; /* of the first byte that is yet to be parsed */
	bool stopped;
	/* Sorted by start up to `sorted`, so that a growing file costs no sort for each line. */
	VECTOR(struct jit_entry) entries;
	size_t sorted;
	VECTOR(struct jit_line) lines;
	struct jit_entry described; /* the start and lines of code that is about to be loaded */
	struct map strings;
};

struct jit_map *jit_map_new(enum jit_format format)
{
	struct jit_map *map = xcalloc(1, sizeof(*map));

	map->format = format;
	return map;
}

void jit_map_free(struct jit_map *map)
{
	if (!map)
		return;
	vector_free(&map->entries);
	vector_free(&map->lines);
	map_free(&map->strings);
	free(map);
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct jit_entry *)a)->start, ((const struct jit_entry *)b)->start);
}

static void sort_entries(struct jit_map *map)
{
	uint64_t reach = 0;

	vector_sort(&map->entries, compare_starts);
	vector_each(entry, &map->entries)
		entry->reach = reach = MAX(reach, entry->end);
	map->sorted = map->entries.count;
}

static const struct jit_entry *find_entry(const struct jit_map *map, uint64_t address,
					  uint64_t time)
{
	const struct jit_entry *entries = map->entries.items, *best = NULL;
	const struct jit_entry *floor = vector_floor_item(
		entries, map->sorted, sizeof(*entries), offsetof(struct jit_entry, start), address);

	for (size_t i = map->entries.count; i > 0;) {
		if (i == map->sorted && !(i = floor ? (size_t)(floor - entries) + 1 : 0))
			break;

		const struct jit_entry *entry = &entries[--i];

		if (i < map->sorted && entry->reach <= address)
			break;
		if (entry->start <= address && address < entry->end && entry->time <= time &&
		    (!best || entry->order > best->order))
			best = entry;
	}
	return best;
}

static const char *intern(struct jit_map *map, const char *text, size_t size)
{
	return map_key(map_obtain(&map->strings, text, MIN(size, NAME_SIZE_MAX), 0, NULL), NULL);
}

static void add_entry(struct jit_map *map, struct jit_entry entry, uint64_t size)
{
	entry.end = entry.start + size;
	entry.order = (uint32_t)map->entries.count;
	if (entry.end > entry.start && *entry.name)
		vector_push(&map->entries, entry);
}

/* Reads a hex number and the blanks after it. */
static bool parse_hex(char **text, uint64_t *out)
{
	if (!isxdigit((uint8_t) * *text))
		return false;
	*out = strtoull(*text, text, 16);

	size_t blanks = strspn(*text, " \t");

	*text += blanks;
	return blanks > 0;
}

/* "START SIZE NAME". A line of any other form is passed over. */
static void parse_line(struct jit_map *map, char *text)
{
	struct jit_entry entry = { 0 };
	uint64_t size;

	text += utf8_mark_length(text);
	text += strspn(text, " \t");
	if (!parse_hex(&text, &entry.start) || !parse_hex(&text, &size))
		return;

	size_t length = strlen(text);

	while (length && isspace((uint8_t)text[length - 1]))
		length--;
	entry.name = intern(map, text, length);
	add_entry(map, entry, size);
}

/* Each parser gives the count of bytes that it is done with, which may reach past the window. */
static uint64_t parse_lines(struct jit_map *map, char *window, size_t size)
{
	char *line = window;

	for (char *end; (end = memchr(line, '\n', size - (size_t)(line - window)));
	     line = end + 1) {
		*end = '\0';
		parse_line(map, line);
	}
	return line == window && size == WINDOW_SIZE ? size : (uint64_t)(line - window);
}

static void parse_load(struct jit_map *map, struct cursor body, uint64_t time)
{
	struct jit_entry entry = { .time = time };

	cursor_take(&body, 16); /* pid, tid and vma */
	entry.start = entry.loaded = cursor_u64(&body);

	uint64_t size = cursor_u64(&body);

	cursor_u64(&body); /* a serial number */

	const char *name = cursor_string(&body);

	if (map->described.start == entry.start) {
		entry.first_line = map->described.first_line;
		entry.line_count = map->described.line_count;
	}
	map->described = (struct jit_entry){ 0 };
	if (name) {
		entry.name = intern(map, name, strlen(name));
		add_entry(map, entry, size);
	}
}

static void parse_move(struct jit_map *map, struct cursor body, uint64_t time)
{
	cursor_take(&body, 16); /* pid, tid and vma */

	uint64_t from = cursor_u64(&body), to = cursor_u64(&body), size = cursor_u64(&body);

	/* A move costs a search of the unsorted entries, so they mustn't outgrow the rest. */
	if (map->entries.count - map->sorted > UNSORTED_MAX + map->sorted / 64)
		sort_entries(map);

	const struct jit_entry *old = find_entry(map, from, JIT_TIME_LATEST);

	if (old && old->start == from && !body.failed) {
		struct jit_entry entry = *old;

		entry.start = to;
		entry.time = time;
		add_entry(map, entry, size);
	}
}

static void parse_debug_info(struct jit_map *map, struct cursor body)
{
	const char *file = NULL;

	map->described = (struct jit_entry){ .start = cursor_u64(&body),
					     .first_line = (uint32_t)map->lines.count };
	for (uint64_t count = cursor_u64(&body); count > 0; count--) {
		struct jit_line line = { .address = cursor_u64(&body) };

		line.line = cursor_u32(&body);
		cursor_u32(&body); /* the column */

		const char *name = cursor_string(&body);

		if (!name || map->lines.count >= ENTRIES_MAX)
			return;
		if (strcmp(name, "\xff") != 0) /* which stands for the file before */
			file = intern(map, name, strlen(name));
		line.file = file;
		vector_push(&map->lines, line);
		map->described.line_count++;
	}
}

static uint64_t parse_records(struct jit_map *map, struct cursor window, struct error **err)
{
	uint64_t done = 0;

	while (done + RECORD_HEADER_SIZE <= window.left) {
		struct cursor record = cursor_at(window, done);
		uint32_t id = cursor_u32(&record), size = cursor_u32(&record);
		uint64_t time = cursor_u64(&record);

		if (size < RECORD_HEADER_SIZE) {
			*err = error_new(ERROR_CORRUPT, "the record at byte %" PRIu64 " is damaged",
					 map->offset + done);
			break;
		}
		/* Of a record too large for the window, the start is enough: the rest is code. */
		if (done + MIN(size, WINDOW_SIZE) > window.left)
			break;
		record.left = MIN(record.left, size - RECORD_HEADER_SIZE);
		if (id == RECORD_LOAD)
			parse_load(map, record, time);
		else if (id == RECORD_MOVE)
			parse_move(map, record, time);
		else if (id == RECORD_DEBUG_INFO)
			parse_debug_info(map, record);
		done += size;
	}
	return done;
}

static uint64_t parse_dump_header(struct cursor window, struct error **err)
{
	if (window.left < DUMP_HEADER_SIZE)
		return 0;

	uint32_t magic = cursor_u32(&window), version = cursor_u32(&window);
	uint32_t size = cursor_u32(&window);

	if (magic == DUMP_MAGIC && version <= 2 && size >= DUMP_HEADER_SIZE)
		return size;
	*err = error_new(ERROR_UNSUPPORTED, "it is no jitdump of a known version");
	return 0;
}

/* Parses the next window of the file, and gives the count of bytes that it is done with. */
static uint64_t parse_window(struct jit_map *map, int fd, char *window, struct error **err)
{
	ssize_t size = pread(fd, window, WINDOW_SIZE, (off_t)map->offset);

	if (size < 0)
		*err = error_from_errno(errno, "reading it");
	if (size <= 0)
		return 0;
	if (map->offset >= FILE_SIZE_MAX || map->entries.count >= ENTRIES_MAX) {
		*err = error_new(ERROR_LIMIT, "only its first 1 GiB and %d entries are read",
				 ENTRIES_MAX);
		return 0;
	}
	if (map->format == JIT_PERF_MAP)
		return parse_lines(map, window, (size_t)size);
	if (map->offset == 0)
		return parse_dump_header(cursor_over(window, (size_t)size), err);
	return parse_records(map, cursor_over(window, (size_t)size), err);
}

struct error *jit_map_update(struct jit_map *map, int fd)
{
	SCOPED(memory_drop) char *window = xmalloc(WINDOW_SIZE);
	struct error *err = NULL;

	for (uint64_t done = 1; done && !map->stopped; map->stopped = err) {
		done = parse_window(map, fd, window, &err);
		map->offset += done;
	}
	if (map->entries.count - map->sorted > UNSORTED_MAX)
		sort_entries(map);
	return err;
}

const struct location *jit_map_find(const struct jit_map *map, uint64_t address, uint64_t time,
				    struct location_pool *pool)
{
	const struct jit_entry *entry = find_entry(map, address, time);

	if (!entry)
		return NULL;

	struct location location = { .function = entry->name };
	const struct jit_line *line = NULL;

	if (entry->line_count)
		line = vector_floor_item(map->lines.items + entry->first_line, entry->line_count,
					 sizeof(*line), offsetof(struct jit_line, address),
					 address - entry->start + entry->loaded);
	if (line) {
		location.file = line->file;
		location.line = line->line;
	}
	return location_intern(pool, location);
}
