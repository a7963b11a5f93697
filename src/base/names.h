/* Lists of names, which spell an enum's values in order and end with NULL. */
#pragma once

#include <string.h>

/* The position of name, or -1 if it is absent or NULL. */
static inline int names_find(const char *const *names, const char *name)
{
	for (int i = 0; name && names[i]; i++)
		if (strcmp(names[i], name) == 0)
			return i;
	return -1;
}
