/* Unpacking a compressed or piped core, through libarchive's raw format. */
#include "targets/core/unpack.h"

#include "base/duration.h"
#include "base/library.h"

#include <archive.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define INPUT_BYTES (128 << 10)
#define OUTPUT_BYTES (64 << 10)
#define PROGRESS_BYTES (8 << 20)
#define POLL_MS 100

/* clang-format off */
#define ARCHIVE_FUNCTIONS(F) \
	F(archive_read_new) F(archive_read_free) F(archive_read_open) F(archive_error_string) \
	F(archive_read_next_header) F(archive_read_data) \
	F(archive_read_support_format_raw) F(archive_read_support_format_empty) \
	F(archive_read_support_filter_zstd) F(archive_read_support_filter_lz4) \
	F(archive_read_support_filter_xz) F(archive_read_support_filter_gzip) \
	F(archive_read_support_filter_bzip2)
/* clang-format on */

struct unpacker {
	struct {
		ARCHIVE_FUNCTIONS(LIBRARY_POINTER)
	} api;
	struct archive *archive;
	struct target_context context;
	int input;
	struct sparse_file *output;
	bool ended;
	const char *damage;
	uint64_t reported; /* the size last given as progress */
	uint8_t packed[INPUT_BYTES], unpacked[OUTPUT_BYTES];
};

/* libarchive's own reader would wait on a silent pipe past any deadline. */
static la_ssize_t read_input(UNUSED struct archive *archive, void *context, const void **bytes)
{
	struct unpacker *unpacker = context;
	struct pollfd input = { .fd = unpacker->input, .events = POLLIN };

	*bytes = unpacker->packed;
	while (!deadline_passed(unpacker->context.deadline)) {
		if (poll(&input, 1, POLL_MS) <= 0)
			continue;
		ssize_t got = read(input.fd, unpacker->packed, sizeof(unpacker->packed));

		if (got >= 0 || (errno != EINTR && errno != EAGAIN))
			return got;
	}
	return -1;
}

static void note_end(struct unpacker *unpacker, bool damaged)
{
	unpacker->ended = true;
	if (damaged)
		unpacker->damage = unpacker->api.archive_error_string(unpacker->archive)
					   ?: "the data ends early";
}

static void start_reading(struct unpacker *unpacker)
{
	const typeof(unpacker->api) *api = &unpacker->api;
	struct archive *archive = unpacker->archive;
	struct archive_entry *entry;

	api->archive_read_support_format_raw(archive);
	api->archive_read_support_format_empty(archive);
	api->archive_read_support_filter_zstd(archive);
	api->archive_read_support_filter_lz4(archive);
	api->archive_read_support_filter_xz(archive);
	api->archive_read_support_filter_gzip(archive);
	api->archive_read_support_filter_bzip2(archive);
	int status = api->archive_read_open(archive, unpacker, NULL, read_input, NULL);

	if (status == ARCHIVE_OK)
		status = api->archive_read_next_header(archive, &entry);
	if (status != ARCHIVE_OK)
		note_end(unpacker, status != ARCHIVE_EOF);
}

static struct error *with_remedy(struct error *err)
{
	return error_advise(error_wrap(err, "can't unpack it"),
			    "set TMPDIR to a folder with room for it");
}

struct error *unpacker_open(int input, const struct target_context *context,
			    struct sparse_file *output, struct unpacker **out)
{
	SCOPED(memory_drop) struct unpacker *unpacker = xcalloc(1, sizeof(*unpacker));
	struct error *err = LIBRARY_LOAD(ARCHIVE_SONAME, ARCHIVE_FUNCTIONS, &unpacker->api)
				    ?: with_remedy(sparse_file_create_scratch(output));

	if (err)
		return err;
	unpacker->archive = unpacker->api.archive_read_new();
	if (!unpacker->archive)
		return error_from_errno(ENOMEM, "can't unpack it");
	unpacker->context = *context;
	unpacker->input = input;
	unpacker->output = output;
	start_reading(unpacker);
	*out = TAKE(unpacker);
	return NULL;
}

static void report_progress(struct unpacker *unpacker, uint64_t bytes)
{
	unpacker->reported = bytes;
	if (unpacker->context.progress)
		unpacker->context.progress(unpacker->context.progress_context, bytes);
}

struct error *unpacker_advance(struct unpacker *unpacker, uint64_t size)
{
	struct sparse_file *output = unpacker->output;
	uint64_t size_before = output->size;

	while (output->size < size && !unpacker->ended) {
		la_ssize_t got = unpacker->api.archive_read_data(
			unpacker->archive, unpacker->unpacked, sizeof(unpacker->unpacked));

		if (got <= 0 || deadline_passed(unpacker->context.deadline)) {
			note_end(unpacker, got != 0);
			break;
		}
		struct error *err =
			sparse_file_write(output, output->size, unpacker->unpacked, (size_t)got);

		if (err)
			return with_remedy(err);
		if (output->size - unpacker->reported >= PROGRESS_BYTES)
			report_progress(unpacker, output->size);
	}
	if (unpacker->damage && deadline_passed(unpacker->context.deadline))
		return error_new(ERROR_TIMEOUT, "%s",
				 interrupted ? "interrupted while unpacking it"
					     : "time ran out while unpacking it; raise --timeout");
	return output->size == size_before ? NULL : with_remedy(sparse_file_settle(output));
}

const char *unpacker_damage(const struct unpacker *unpacker)
{
	return unpacker->damage;
}

void unpacker_close(struct unpacker *unpacker)
{
	if (!unpacker)
		return;
	if (unpacker->reported)
		report_progress(unpacker, 0);
	unpacker->api.archive_read_free(unpacker->archive);
	free(unpacker);
}
