/* Source text, from a cache of files. */
#include "symbols/files/paths.h"
#include "base/utf8.h"
#include "symbols/store.h"

#include <fcntl.h>

#define SOURCE_MAX (32 << 20)

struct source {
	char *text; /* NULL if the file cannot be had */
	size_t size;
	time_t modified;
	VECTOR(const char *) lines;
};

static bool read_source(const char *root, const char *path, struct source *out)
{
	SCOPED(fd_drop) int fd = path_open_in_root(root, path);
	SCOPED(memory_drop) char *again = xasprintf("/proc/self/fd/%d", fd);
	struct stat status;

	/* The files of /proc pass for regular, and reading one may drain it; they have no size. */
	if (fd < 0 || fstat(fd, &status) != 0 || !status.st_size || status.st_size > SOURCE_MAX)
		return false;
	out->text = file_read_all(AT_FDCWD, again, SOURCE_MAX, &out->size);
	out->modified = out->text ? status.st_mtime : 0;
	return out->text;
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

static bool find_source(const struct module_search *search, const char *file, struct source *out)
{
	for (const char *const *map = search->source_maps; *map; map++) {
		SCOPED(memory_drop) char *mapped = apply_map(*map, file);

		if (mapped && read_source(NULL, mapped, out))
			return true;
	}
	return (search->sysroot && read_source(search->sysroot, file, out)) ||
	       read_source(NULL, file, out);
}

static void split_lines(struct source *source)
{
	char *line = source->text, *end = line + source->size;

	line += utf8_mark_length(line);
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

static const struct source *obtain_source(struct module_store *store, const char *file)
{
	bool added;
	struct source *source =
		map_obtain(&store->sources, file, strlen(file), sizeof(*source), &added);

	if (added && find_source(&store->search, file, source))
		split_lines(source);
	return source;
}

const char *source_line(struct module_store *store, const char *file, uint32_t line)
{
	const struct source *source = file && line ? obtain_source(store, file) : NULL;

	return source && line <= source->lines.count ? source->lines.items[line - 1] : NULL;
}

time_t source_modified(struct module_store *store, const char *file)
{
	return file ? obtain_source(store, file)->modified : 0;
}

void source_cache_free(struct map *sources)
{
	map_each(struct source, source, sources) {
		free(source->text);
		vector_free(&source->lines);
	}
	map_free(sources);
}
