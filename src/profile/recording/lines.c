/* Reading a recording line by line. */
#include "profile/recording/lines.h"
#include "base/utf8.h"

#include "base/memory.h"

#include "base/duration.h"

#include <errno.h>

#define LINE_BYTES_MAX (16U << 20)

struct error *recording_lines_open(struct recording_lines *lines, FILE *stream)
{
	*lines = (struct recording_lines){ .stream = stream, .start = ftello(stream) };
	/* Only the part that the longest line touches takes memory. */
	lines->text = xcalloc(LINE_BYTES_MAX + 2, 1);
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

/* Ctrl-C also ends the sampler at a pipe's other end, whose last lines are worth waiting for. */
static int next_byte(struct recording_lines *lines)
{
	int byte = getc_unlocked(lines->stream);

	if (byte != EOF || !ferror(lines->stream) || errno != EINTR || lines->was_interrupted)
		return byte;
	lines->was_interrupted = true;
	if (interrupted == SIGINT)
		interrupted = 0;
	clearerr(lines->stream);
	return getc_unlocked(lines->stream);
}

/* Of a line that is too long, reads just enough to show that. */
static bool read_line(struct recording_lines *lines)
{
	size_t length = 0;
	int byte = 0;

	while (byte != '\n' && length <= LINE_BYTES_MAX && (byte = next_byte(lines)) != EOF)
		lines->text[length++] = (char)byte;
	if (length == 0)
		return false;
	lines->text[length] = '\0';
	lines->length = length;
	return true;
}

bool recording_lines_next(struct recording_lines *lines)
{
	while (read_line(lines)) {
		lines->number++;
		if (lines->copy && lines->copy != lines->stream)
			fwrite(lines->text, 1, lines->length, lines->copy);
		if (lines->number == 1)
			memset(lines->text, ' ', utf8_mark_length(lines->text));
		if (strspn(lines->text, " \t\r\n") < lines->length)
			return true;
	}
	return false;
}

bool recording_lines_is_too_long(const struct recording_lines *lines)
{
	return lines->length > LINE_BYTES_MAX;
}

json_t *recording_lines_parse(const struct recording_lines *lines)
{
	json_t *value = recording_lines_is_too_long(lines)
				? NULL
				: json_loadb(lines->text, lines->length, 0, NULL);

	if (json_is_object(value))
		return value;
	json_decref(value);
	return NULL;
}

bool recording_lines_is_partial(const struct recording_lines *lines)
{
	return !recording_lines_is_too_long(lines) && lines->text[lines->length - 1] != '\n';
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
