/* Shortening a command line. */
#include "output/command_line.h"

#include "base/memory.h"

char *command_line_shorten(const char *command, size_t limit)
{
	static const char gap[] = "...";

	if (command[0] == '/')
		command = (const char *)memrchr(command, '/', strcspn(command, " ")) + 1;

	size_t length = strlen(command), kept = MAX(limit, sizeof(gap)) - strlen(gap);

	if (length <= MAX(limit, sizeof(gap)))
		return xstrdup(command);

	size_t head = kept / 2, tail = length - (kept - head);

	while (head > 0 && (command[head] & 0xc0) == 0x80)
		head--;
	while ((command[tail] & 0xc0) == 0x80)
		tail++;
	return xasprintf("%.*s%s%s", (int)head, command, gap, command + tail);
}
