/* Reading a recording line by line. */
#include "profile/recording_lines.h"

#include <errno.h>

#define LINE_BYTES_MAX (16U << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct error *recording_lines_open(struct recording_lines *lines, FILE *stream)
{
	*lines = (struct recording_lines){ .stream = stream, .start = ftello(stream) };
	if (lines->start >= 0)
		return NULL;
	lines->start = 0;
	lines->copy = tmpfile();
	return lines->copy ? NULL : error_from_errno(errno, "making a temporary copy of a pipe");
}

void recording_lines_close(struct recording_lines *lines)
{
	if (lines->copy)
		fclose(lines->copy);
	free(lines->text);
}

bool recording_lines_next(struct recording_lines *lines)
{
	ssize_t length;

	while ((length = getline(&lines->text, &lines->capacity, lines->stream)) > 0) {
		lines->length = (size_t)length;
		lines->number++;
		if (lines->copy && lines->copy != lines->stream)
			fwrite(lines->text, 1, lines->length, lines->copy);
		if (lines->number == 1 && strncmp(lines->text, BYTE_ORDER_MARK, 3) == 0)
			memset(lines->text, ' ', 3);
		if (strspn(lines->text, " \t\r\n") < lines->length)
			return true;
	}
	return false;
}

json_t *recording_lines_parse(const struct recording_lines *lines)
{
	json_t *value = lines->length <= LINE_BYTES_MAX
				? json_loadb(lines->text, lines->length, 0, NULL)
				: NULL;

	if (json_is_object(value))
		return value;
	json_decref(value);
	return NULL;
}

bool recording_lines_is_partial(const struct recording_lines *lines)
{
	return lines->text[lines->length - 1] != '\n';
}

struct error *recording_lines_rewind(struct recording_lines *lines)
{
	if (ferror(lines->stream))
		return error_from_errno(errno, "reading");
	if (lines->copy)
		lines->stream = lines->copy;
	lines->number = 0;
	if (ferror(lines->stream) || fseeko(lines->stream, lines->start, SEEK_SET) != 0)
		return error_from_errno(errno, "going back to the start");
	return NULL;
}
