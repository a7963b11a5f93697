/* Decompressing a stream as it is read. */
#include "profile/zstd_stream.h"

#include <zstd.h>

struct unpacking {
	FILE *packed;
	struct warnings *warnings;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer input;
	bool is_damaged;
	char bytes[64 << 10];
};

static ssize_t unpack(void *cookie, char *buffer, size_t size)
{
	struct unpacking *state = cookie;
	ZSTD_outBuffer output = { buffer, size, 0 };

	while (!state->is_damaged) {
		size_t result = ZSTD_decompressStream(state->zstd, &output, &state->input);

		if (ZSTD_isError(result)) {
			state->is_damaged = true;
			warnings_add(state->warnings, WARNING_DAMAGED_RECORDING,
				     "the compressed data is damaged (zstd: %s), so the rest is "
				     "left out",
				     ZSTD_getErrorName(result));
		}
		if (output.pos)
			break;
		if (state->input.pos < state->input.size)
			continue;
		state->input = (ZSTD_inBuffer){
			state->bytes, fread(state->bytes, 1, sizeof(state->bytes), state->packed), 0
		};
		if (state->input.size == 0)
			return ferror(state->packed) ? -1 : 0;
	}
	return (ssize_t)output.pos;
}

static int finish(void *cookie)
{
	struct unpacking *state = cookie;

	ZSTD_freeDStream(state->zstd);
	free(state);
	return 0;
}

FILE *zstd_stream_open(FILE *packed, struct warnings *warnings)
{
	struct unpacking *state = xcalloc(1, sizeof(*state));
	FILE *stream = NULL;

	state->packed = packed;
	state->warnings = warnings;
	state->zstd = ZSTD_createDStream();
	if (state->zstd)
		stream = fopencookie(state, "r",
				     (cookie_io_functions_t){ .read = unpack, .close = finish });
	if (!stream)
		finish(state);
	return stream;
}
