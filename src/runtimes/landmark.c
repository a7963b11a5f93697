/* Finding landmarks by name or by address. */
#include "base/names.h"
#include "runtimes/runtime.h"

#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>

/* A parameter list, a version or a clone's suffix may follow. Most names fail before any star. */
static bool matches(const char *pattern, const char *name)
{
	while (*pattern && *pattern == *name)
		pattern++, name++;
	if (*pattern == '*')
		return fnmatch(pattern, name, 0) == 0;
	return !*pattern && strchr("(@.", *name);
}

static const char *without_alias_prefixes(const char *name)
{
	static const char *const prefixes[] = { "GI_", "libc_", "new_" };

	name += *name == '<'; /* Rust's "<Type>::method" */
	if (strncmp(name, "void ", 5) == 0 || strncmp(name, "bool ", 5) == 0)
		name += 5; /* a template's name starts with what it returns */
	for (size_t i = 0; i < ARRAY_SIZE(prefixes) && *name == '_'; i++) {
		const char *bare = name + strspn(name, "_");
		size_t length = strlen(prefixes[i]);

		if (strncmp(bare, prefixes[i], length) == 0)
			name = bare + length;
	}
	return name + strspn(name, "_");
}

static bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* The native ones by their first byte, since every symbol of a large program may be tried. */
static VECTOR(const struct landmark *) native_index[UCHAR_MAX + 1];

static void index_native_landmarks(void)
{
	runtimes_each(runtime)
		for (const struct landmark *row = runtime->native_landmarks; row && row->pattern;
		     row++)
			vector_push(&native_index[(uint8_t)row->pattern[0]], row);
}

static const struct landmark *native_landmark_named(const char *name)
{
	static pthread_once_t indexed = PTHREAD_ONCE_INIT;

	pthread_once(&indexed, index_native_landmarks);
	if (!is_mangled(name))
		name = without_alias_prefixes(name);
	vector_each(row, &native_index[(uint8_t)name[0]])
		if (matches((*row)->pattern, name))
			return *row;
	return NULL;
}

static bool is_in_file(const struct landmark *row, const char *path)
{
	size_t length = path ? strlen(path) : 0;

	return !row->file || (path && length >= strlen(row->file) &&
			      strcmp(path + length - strlen(row->file), row->file) == 0);
}

static const struct landmark *landmark_of_location(const struct location *location)
{
	const struct runtime *runtime = runtime_of(location);
	const char *name = location->function;

	if (!name || !runtime)
		return name ? native_landmark_named(name) : NULL;
	for (const struct landmark *row = runtime->landmarks; row && row->pattern; row++)
		if (matches(row->pattern, name) && is_in_file(row, location->file))
			return row;
	return NULL;
}

const struct landmark *landmark_named(const struct language *language, const char *name)
{
	return landmark_of_location(&(struct location){ .function = name, .language = language });
}

static const void *classify(const char *function)
{
	return landmark_named(NULL, function);
}

static const struct landmark *landmark_by_address(const struct frame *frame)
{
	return module_anchor_class(frame->module, frame_lookup_offset(frame), classify);
}

const struct landmark *landmark_of_call(struct landmarks *landmarks, const struct frame *frame,
					const struct location *location)
{
	if (!location || !location->function)
		return landmarks && frame->module ? landmark_by_address(frame) : NULL;
	if (!landmarks)
		return landmark_of_location(location);
	bool added;
	const struct landmark **known =
		map_obtain_u64(&landmarks->frames, (uintptr_t)location, sizeof(*known), &added);

	if (added)
		*known = landmark_of_location(location);
	return *known;
}

const struct landmark *landmark_at(struct landmarks *landmarks, const struct frame *frame)
{
	const struct location *location = frame->location;
	const struct landmark *landmark;

	do
		landmark = landmark_of_call(landmarks, frame, location);
	while (!landmark && location && (location = location->caller));
	return landmark;
}

void landmarks_release(struct landmarks *landmarks)
{
	map_free(&landmarks->frames);
}

enum libc_flavour libc_flavour(const struct module *module)
{
	static const char *const glibc[] = { "libc.so.6", "libc-2.", "libpthread",
					     "ld-linux",  "ld-2.",   NULL };
	const char *name = module_file_name(module);

	/* Debian's ld-musl is a link to a file that is just called libc.so. */
	if (strstr(name, "musl") || strcmp(name, "libc.so") == 0)
		return LIBC_MUSL;
	return starts_with_any(name, glibc) ? LIBC_GLIBC : LIBC_NONE;
}
