/* Parsing /proc/PID/maps. */
#include "targets/live/process.h"

#include "base/digits.h"

static void take_path(char *path, struct mapping *mapping)
{
	mapping->deleted = path_cut_deleted(path);
	/* The kernel escapes line ends, and nothing else. */
	for (char *escape = path; (escape = strstr(escape, "\\012")); *escape++ = '\n')
		memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
	mapping->path = *path ? path : NULL;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static bool parse_line(char *at, struct mapping *mapping)
{
	mapping->start = digits_take(&at, 16);
	mapping->end = digits_take(&at, 16);
	if (strnlen(at, 5) < 5)
		return false;
	mapping->protection = (at[0] == 'r' ? PROT_READ : 0) | (at[1] == 'w' ? PROT_WRITE : 0) |
			      (at[2] == 'x' ? PROT_EXEC : 0);
	mapping->shared = at[3] == 's';
	at += 5;
	mapping->offset = digits_take(&at, 16);
	digits_take(&at, 16);
	digits_take(&at, 16);
	mapping->inode = digits_take(&at, 10);
	if (*at)
		take_path(at + strspn(at, " "), mapping);
	return true;
}

void process_parse_maps(struct address_space *space, char *text)
{
	address_space_clear(space);
	for (char *end; (end = strchr(text, '\n')); text = end + 1) {
		struct mapping mapping = { 0 };

		*end = '\0';
		if (parse_line(text, &mapping))
			address_space_add(space, &mapping);
	}
}
