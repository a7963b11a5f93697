/* Lists of names that end with NULL. Many spell an enum's values in order. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

/* The position of name, or -1 if it is absent or NULL. */
static inline int names_find(const char *const *names, const char *name)
{
	for (int i = 0; name && names[i]; i++)
		if (strcmp(names[i], name) == 0)
			return i;
	return -1;
}

/* Both are false for NULL. */
static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; text && *prefixes; prefixes++)
		if (text[0] == **prefixes && strncmp(text, *prefixes, strlen(*prefixes)) == 0)
			return true;
	return false;
}

static inline bool matches_any(const char *text, const char *const *globs)
{
	for (; text && *globs; globs++)
		if (fnmatch(*globs, text, 0) == 0)
			return true;
	return false;
}
