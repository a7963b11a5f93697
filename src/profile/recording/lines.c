/* Reading a recording line by line. */
#include "profile/recording/lines.h"

#include "base/duration.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "targets/sparse_file.h"

#include <errno.h>

#define LINE_BYTES_MAX (16U << 20)
#define BLOCK_BYTES (256U << 10)

struct error *recording_lines_open(struct recording_lines *lines, FILE *stream)
{
	*lines = (struct recording_lines){ .stream = stream, .start = ftello(stream) };
	/* Only the part that the longest line touches takes memory. */
	lines->text = lines->buffer = xcalloc(LINE_BYTES_MAX + BLOCK_BYTES + 1, 1);
	if (lines->start >= 0)
		return NULL;
	lines->start = 0;

	SCOPED(sparse_file_release) struct sparse_file file;
	struct error *err =
		sparse_file_create_scratch(&file) ?: sparse_file_take_stream(&file, &lines->copy);

	return error_wrap(err, "making a temporary copy of a pipe");
}

void recording_lines_close(struct recording_lines *lines)
{
	if (lines->copy)
		fclose(lines->copy);
	free(lines->buffer);
}

/* Moves the unread text to the buffer's start, and adds to it. False if there is no more. */
static bool fill(struct recording_lines *lines)
{
	char *room = (char *)memmove(lines->buffer, lines->text, lines->unread) + lines->unread;
	size_t got = ferror(lines->stream) ? 0 : fread(room, 1, BLOCK_BYTES, lines->stream);

	/* Ctrl-C also ends the sampler at a pipe's other end, whose last lines are worth the wait.
	 */
	if (ferror(lines->stream) && errno == EINTR && !lines->was_interrupted) {
		lines->was_interrupted = true;
		if (interrupted == SIGINT)
			interrupted = 0;
		clearerr(lines->stream);
		got += fread(room + got, 1, BLOCK_BYTES - got, lines->stream);
	}
	if (lines->copy && lines->copy != lines->stream)
		fwrite(room, 1, got, lines->copy);
	room[got] = '\0';
	lines->text = lines->buffer;
	lines->unread += got;
	return got > 0;
}

/* Of a line that is too long, reads just enough to show that. */
static bool read_line(struct recording_lines *lines)
{
	const char *newline;

	lines->text += lines->length;
	while (!(newline = memchr(lines->text, '\n', lines->unread)) &&
	       lines->unread <= LINE_BYTES_MAX && fill(lines))
		;
	lines->length = newline ? (size_t)(newline + 1 - lines->text) : lines->unread;
	lines->unread -= lines->length;
	return lines->length > 0;
}

bool recording_lines_next(struct recording_lines *lines)
{
	while (read_line(lines)) {
		if (++lines->number == 1)
			memset(lines->text, ' ', utf8_mark_length(lines->text));
		if (lines->text[0] == '{' || strspn(lines->text, " \t\r") + 1 < lines->length)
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
	lines->number = lines->length = lines->unread = 0;
	if (ferror(lines->stream) || fseeko(lines->stream, lines->start, SEEK_SET) != 0)
		return error_from_errno(errno, "going back to the start");
	return NULL;
}
