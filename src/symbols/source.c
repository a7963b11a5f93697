/* Source text, from a cache of files. */
#include "symbols/paths.h"
#include "symbols/store.h"

#include <fcntl.h>

#define SOURCE_MAX (32 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct source {
	char *text; /* NULL if the file cannot be had */
	VECTOR(const char *) lines;
};

static char *read_source(const char *root, const char *path, size_t *size)
{
	SCOPED(fd_drop) int fd = path_open_in_root(root, path);
	SCOPED(memory_drop) char *again = xasprintf("/proc/self/fd/%d", fd);
	struct stat status;

	/* The files of /proc pass for regular, and reading some consumes them; they have no size.
	 */
	if (fd < 0 || fstat(fd, &status) != 0 || !status.st_size || status.st_size > SOURCE_MAX)
		return NULL;
	return file_read_all(AT_FDCWD, again, SOURCE_MAX, size);
}

/* file with OLD replaced by NEW, if OLD is the whole of it or of its leading directories. */
static char *apply_map(const char *map, const char *file)
{
	size_t length = strcspn(map, "=");
	const char *replacement = map + length + 1;

	if (!map[length])
		return NULL;
	while (length && map[length - 1] == '/')
		length--;
	if (length == 1 && map[0] == '.' && file[0] != '/')
		return path_join(replacement, file);
	if (strncmp(file, map, length) != 0)
		return NULL;
	if (!file[length])
		return xstrdup(replacement);
	return file[length] == '/' ? path_join(replacement, file + length + 1) : NULL;
}

static char *find_source(const struct module_store *store, const char *file, size_t *size)
{
	char *text = NULL;

	for (const char *const *map = store->search.source_maps; !text && *map; map++) {
		SCOPED(memory_drop) char *mapped = apply_map(*map, file);

		text = mapped ? read_source(NULL, mapped, size) : NULL;
	}
	if (!text && store->search.sysroot)
		text = read_source(store->search.sysroot, file, size);
	return text ? text : read_source(NULL, file, size);
}

static void split_lines(struct source *source, size_t size)
{
	char *line = source->text, *end = line + size;

	if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);
	/* As compilers count lines: each ends with LF, CR LF or CR. */
	for (char *at = line; at < end; at++) {
		if (*at != '\n' && *at != '\r')
			continue;
		if (at[0] == '\r' && at[1] == '\n')
			*at++ = '\0';
		*at = '\0';
		vector_push(&source->lines, line);
		line = at + 1;
	}
	if (line < end)
		vector_push(&source->lines, line);
}

const char *source_line(struct module_store *store, const char *file, uint32_t line)
{
	bool added;
	size_t size;

	if (!file || !line)
		return NULL;

	struct source *source =
		map_obtain(&store->sources, file, strlen(file), sizeof(*source), &added);

	if (added) {
		source->text = find_source(store, file, &size);
		if (source->text)
			split_lines(source, size);
	}
	return line <= source->lines.count ? source->lines.items[line - 1] : NULL;
}

void source_cache_free(struct map *sources)
{
	map_each(struct source, source, sources) {
		free(source->text);
		vector_free(&source->lines);
	}
	map_free(sources);
}
