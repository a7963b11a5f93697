/* Parsing /proc/PID/maps. */
#include "targets/live/process.h"

/* strtoull would be a third of the parsing, for a process with thousands of stacks. */
static uint64_t take_number(char **at, unsigned base)
{
	uint64_t value = 0;

	for (;; ++*at) {
		unsigned digit = (unsigned char)**at;

		if (digit >= '0' && digit <= '9')
			value = value * base + digit - '0';
		else if (base == 16 && digit >= 'a' && digit <= 'f')
			value = value * base + digit - 'a' + 10;
		else
			break;
	}
	*at += **at != '\0';
	return value;
}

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
	mapping->start = take_number(&at, 16);
	mapping->end = take_number(&at, 16);
	if (strnlen(at, 5) < 5)
		return false;
	mapping->protection = (at[0] == 'r' ? PROT_READ : 0) | (at[1] == 'w' ? PROT_WRITE : 0) |
			      (at[2] == 'x' ? PROT_EXEC : 0);
	mapping->shared = at[3] == 's';
	at += 5;
	mapping->offset = take_number(&at, 16);
	take_number(&at, 16);
	take_number(&at, 16);
	mapping->inode = take_number(&at, 10);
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
