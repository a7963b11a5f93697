/* Lists of names that end with NULL. Many spell an enum's values in order. */
#pragma once

#include <ctype.h>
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

/* fnmatch is slow, and most texts fail for lack of a glob's first or last letter. */
static inline bool glob_may_match(const char *glob, const char *text)
{
	size_t length = strlen(glob), text_length = strlen(text);

	if (!length || !text_length)
		return true;
	return (!isalpha((unsigned char)glob[0]) || glob[0] == text[0]) &&
	       (!isalpha((unsigned char)glob[length - 1]) ||
		glob[length - 1] == text[text_length - 1]);
}

static inline bool matches_any(const char *text, const char *const *globs)
{
	for (; text && *globs; globs++)
		if (glob_may_match(*globs, text) && fnmatch(*globs, text, 0) == 0)
			return true;
	return false;
}
