/* Unnamed, sparse files. */
#include "targets/sparse_file.h"

#include "base/duration.h"
#include "base/file.h"
#include "targets/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/statvfs.h>

/* A full disk would harm whatever else runs on the machine. */
#define SPACE_TO_LEAVE (UINT64_C(64) << 20)
#define SPACE_CHECK_INTERVAL (UINT64_C(16) << 20)

struct error *sparse_file_create(const char *directory, struct sparse_file *out)
{
	*out = (struct sparse_file){ .fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) };
	if (out->fd < 0 && errno == EOPNOTSUPP) {
		SCOPED(memory_drop) char *name = xasprintf("%s/.sonde-XXXXXX", directory);

		out->fd = mkostemp(name, O_CLOEXEC);
		if (out->fd >= 0)
			out->stand_in = TAKE(name);
	}
	return out->fd < 0 ? error_from_errno(errno, "making a file in %s", directory) : NULL;
}

static void remove_stand_in(struct sparse_file *file)
{
	if (file->stand_in)
		unlink(file->stand_in);
	free(TAKE(file->stand_in));
}

struct error *sparse_file_create_scratch(struct sparse_file *out)
{
	const char *directory = getenv("TMPDIR");

	/* /tmp is often held in memory, which a large core would exhaust. */
	if (!directory || !*directory)
		directory = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
	struct error *err = sparse_file_create(directory, out);

	remove_stand_in(out);
	return err;
}

struct error *sparse_file_take_stream(struct sparse_file *file, FILE **out)
{
	*out = fdopen(file->fd, "r+");
	if (!*out)
		return error_from_errno(errno, "opening it");
	file->fd = -1;
	return NULL;
}

static bool disk_is_nearly_full(struct sparse_file *file)
{
	struct statvfs disk;

	if (file->unchecked < SPACE_CHECK_INTERVAL)
		return false;
	file->unchecked = 0;
	return fstatvfs(file->fd, &disk) == 0 && disk.f_blocks &&
	       (uint64_t)disk.f_bavail * disk.f_frsize < SPACE_TO_LEAVE;
}

/* The length of the run of pages at the start that are all zeros, or of those that are not. */
static size_t run_length(const uint8_t *bytes, size_t size, bool of_zeros)
{
	static const uint8_t zeros[PAGE_BYTES];
	size_t length = 0;

	while (length < size) {
		size_t step = MIN(PAGE_BYTES, size - length);

		if ((memcmp(bytes + length, zeros, step) == 0) != of_zeros)
			break;
		length += step;
	}
	return length;
}

struct error *sparse_file_write(struct sparse_file *file, uint64_t offset, const void *bytes,
				size_t size)
{
	const uint8_t *data = bytes;

	for (size_t done = run_length(data, size, true); done < size;
	     done += run_length(data + done, size - done, true)) {
		if (disk_is_nearly_full(file))
			return error_new(ERROR_LIMIT, "the disk is nearly full");
		size_t length = run_length(data + done, size - done, false);
		ssize_t written = TEMP_FAILURE_RETRY(
			pwrite(file->fd, data + done, length, (off_t)(offset + done)));

		if (written <= 0)
			return error_from_errno(written ? errno : ENOSPC, "writing");
		done += (size_t)written;
		file->unchecked += (size_t)written;
	}
	file->size = MAX(file->size, offset + size);
	return NULL;
}

struct error *sparse_file_settle(struct sparse_file *file)
{
	return ftruncate(file->fd, (off_t)file->size) ? error_from_errno(errno, "writing") : NULL;
}

struct error *sparse_file_publish(struct sparse_file *file, const char *path)
{
	if (fdatasync(file->fd) != 0)
		return error_from_errno(errno, "writing");
	if (!file->stand_in) {
		SCOPED(memory_drop) char *self = xasprintf("/proc/self/fd/%d", file->fd);

		if (linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
			return NULL;
		/* A link can't replace a file; a rename can. */
		SCOPED(memory_drop) char *name = xasprintf("%s.%" PRIx64, path, clock_now());

		if (errno != EEXIST || linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW))
			return error_from_errno(errno, "naming the file");
		file->stand_in = TAKE(name);
	}
	if (rename(file->stand_in, path) != 0)
		return error_from_errno(errno, "naming the file");
	free(TAKE(file->stand_in));
	return NULL;
}

void sparse_file_release(struct sparse_file *file)
{
	remove_stand_in(file);
	fd_drop(&file->fd);
	file->fd = -1;
}
