/* Telling a recording from a perf.data, by the one byte that a pipe lets us put back. */
#include "profile/readers.h"

#include "base/file.h"
#include "profile/model.h"
#include "profile/zstd_stream.h"

#include <errno.h>

#define ZSTD_FIRST_BYTE 0x28

static struct error *read_by_kind(struct profile *profile, FILE *stream)
{
	int first = getc(stream);

	if (first == EOF && ferror(stream))
		return error_from_errno(errno, "reading it");
	if (first == EOF)
		return error_new(
			ERROR_CORRUPT,
			"it is empty: record with `sonde sample -o FILE` or `perf record`");
	ungetc(first, stream);
	switch (first) {
	case 'P':
	case '2': /* the magic number of a big-endian machine */
		return perf_data_read(profile, stream);
	case '{':
	case ' ':
	case '\t':
	case '\r':
	case '\n':
	case 0xef: /* a byte order mark */
		return recording_read(profile, stream);
	case 0x7f:
		return error_new(ERROR_UNSUPPORTED,
				 "it looks like an ELF file, not a recording or a perf.data: "
				 "for a core use `sonde stacks`");
	case 0x1f:
	case ZSTD_FIRST_BYTE:
	case 0xfd:
		return error_new(ERROR_UNSUPPORTED, "it looks compressed, and not just by zstd: "
						    "unpack it, or pipe it in and give - as FILE");
	default:
		return error_new(ERROR_UNSUPPORTED,
				 "it is neither a recording nor a perf.data: "
				 "make one with `sonde sample -o FILE` or `perf record`");
	}
}

struct error *profile_read(struct profile *profile, FILE *stream)
{
	bool is_packed = ungetc(getc(stream), stream) == ZSTD_FIRST_BYTE;
	SCOPED(stream_drop)
	FILE *unpacked = is_packed ? zstd_stream_open(stream, profile->warnings) : NULL;

	if (is_packed && !unpacked)
		return error_from_errno(errno, "unpacking it");
	return read_by_kind(profile, unpacked ?: stream) ?: profile_finish(profile);
}
