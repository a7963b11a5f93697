/* The bytes of a core: opening its file or stream, and reading through a cache. */
#include "targets/core/file.h"

#include "base/file.h"
#include "targets/core/unpack.h"
#include "targets/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define CACHED_PAGES 61 /* a prime, since threads' stacks lie at regular intervals */
#define UNPACKED_BYTES_MAX (UINT64_C(1) << 40)

/* Reading a little past the end lets a checksum be checked and a pipe's writer finish. */
#define TRAILER_BYTES (1 << 20)

struct cached_page {
	uint64_t offset;
	size_t size; /* 0 if the slot is unused */
	uint8_t bytes[PAGE_BYTES];
};

struct core_file {
	int input;
	uint64_t input_size;
	struct sparse_file unpacked; /* its fd is -1 if the input is read in place */
	struct unpacker *unpacker;   /* NULL once finished */
	char *damage;
	struct cached_page cache[CACHED_PAGES];
};

/* A shell's <(...), or /dev/stdin in a pipeline. Unlike a named FIFO, it has its writer. */
static bool is_unnamed_pipe(const char *path)
{
	struct statfs system;

	return statfs(path, &system) == 0 && system.f_type == PIPEFS_MAGIC;
}

static struct error *open_failure(int number)
{
	switch (number) {
	case ENOENT:
		return error_new(ERROR_NOT_FOUND, "no such file; give a core file or a process id");
	case EISDIR:
		return error_new(ERROR_UNSUPPORTED, "it is a directory; give a core file in it");
	case EINVAL:
		return error_new(ERROR_UNSUPPORTED,
				 "it is not a regular file; to read a core from a stream, "
				 "give - and send it to standard input");
	case EACCES:
		return error_new(ERROR_PERMISSION,
				 "permission denied; run as the file's owner, or with sudo");
	default:
		return error_from_errno(number, "can't open it");
	}
}

static struct error *open_input(const char *path, int *fd)
{
	if (strcmp(path, "-") != 0)
		*fd = is_unnamed_pipe(path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
					    : file_open_regular(AT_FDCWD, path);
	else if (isatty(STDIN_FILENO))
		return error_new(ERROR_UNSUPPORTED,
				 "standard input is a terminal; pipe a core in, or name its file");
	else
		*fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	return *fd < 0 ? open_failure(errno) : NULL;
}

static struct error *prepare(struct core_file *file, const struct target_context *context)
{
	struct stat status;
	char magic[SELFMAG];

	if (fstat(file->input, &status) != 0)
		return open_failure(errno);
	if (S_ISREG(status.st_mode) && (pread(file->input, magic, SELFMAG, 0) < SELFMAG ||
					memcmp(magic, ELFMAG, SELFMAG) == 0)) {
		file->input_size = (uint64_t)status.st_size;
		return NULL;
	}
	return unpacker_open(file->input, context, &file->unpacked, &file->unpacker);
}

struct error *core_file_open(const char *path, const struct target_context *context,
			     struct core_file **out)
{
	struct core_file *file = xcalloc(1, sizeof(*file));

	file->input = file->unpacked.fd = -1;
	struct error *err = open_input(path, &file->input) ?: prepare(file, context);

	if (err)
		core_file_close(file);
	else
		*out = file;
	return err;
}

void core_file_close(struct core_file *file)
{
	if (!file)
		return;
	unpacker_close(file->unpacker);
	sparse_file_release(&file->unpacked);
	fd_drop(&file->input);
	free(file->damage);
	free(file);
}

struct error *core_file_reach(struct core_file *file, uint64_t size)
{
	if (!file->unpacker)
		return NULL;
	if (size > UNPACKED_BYTES_MAX)
		return error_new(ERROR_LIMIT,
				 "it would unpack to %" PRIu64 " bytes, over the limit of 1 TiB; "
				 "unpack it yourself and give that file",
				 size);
	struct error *err = unpacker_advance(file->unpacker, size);

	if (!file->damage && unpacker_damage(file->unpacker))
		file->damage = xstrdup(unpacker_damage(file->unpacker));
	return err;
}

struct error *core_file_finish(struct core_file *file, uint64_t size)
{
	struct error *err =
		core_file_reach(file, size)
			?: core_file_reach(file, MIN(size + TRAILER_BYTES, UNPACKED_BYTES_MAX));

	unpacker_close(TAKE(file->unpacker));
	return err;
}

uint64_t core_file_size(const struct core_file *file)
{
	return file->unpacked.fd < 0 ? file->input_size : file->unpacked.size;
}

const char *core_file_damage(const struct core_file *file)
{
	return file->damage;
}

static size_t read_uncached(const struct core_file *file, uint64_t offset, void *buffer,
			    size_t size)
{
	int fd = file->unpacked.fd < 0 ? file->input : file->unpacked.fd;
	ssize_t got = TEMP_FAILURE_RETRY(pread(fd, buffer, size, (off_t)offset));

	return got < 0 ? 0 : (size_t)got;
}

size_t core_file_read(struct core_file *file, uint64_t offset, void *buffer, size_t size)
{
	size_t done = 0;

	if (offset >= core_file_size(file))
		return 0;
	if (size >= PAGE_BYTES)
		return read_uncached(file, offset, buffer, size);
	while (done < size) {
		uint64_t start = PAGE_DOWN(offset + done);
		size_t skip = offset + done - start;
		struct cached_page *page = &file->cache[start / PAGE_BYTES % CACHED_PAGES];

		if (page->offset != start || page->size <= skip) {
			page->offset = start;
			page->size = read_uncached(file, start, page->bytes, PAGE_BYTES);
		}
		if (page->size <= skip)
			break;
		size_t count = MIN(size - done, page->size - skip);

		memcpy((uint8_t *)buffer + done, page->bytes + skip, count);
		done += count;
	}
	return done;
}
