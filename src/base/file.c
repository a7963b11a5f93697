/* Opening and reading files. */
#include "base/file.h"

#include "base/digits.h"
#include "base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define READ_CHUNK 16384

void file_check_shortage(int number)
{
	struct rlimit limit = { 0 };

	if (number != EMFILE && number != ENFILE && number != ENOMEM)
		return;
	/* Never unlocked, so that only one thread says it. */
	flockfile(stderr);
	getrlimit(RLIMIT_NOFILE, &limit);
	if (number == EMFILE)
		fprintf(stderr,
			"sonde: out of file descriptors, at the limit of %ju; raise `ulimit -n`\n",
			(uintmax_t)limit.rlim_cur);
	else if (number == ENFILE)
		fputs("sonde: the whole system is out of file descriptors; raise fs.file-max\n",
		      stderr);
	else
		fputs("sonde: out of memory, in opening a file; free some, or raise the cgroup's "
		      "limit\n",
		      stderr);
	exit(EXIT_FAILURE);
}

int file_open(int dir, const char *path, int flags)
{
	int fd = openat(dir, path, flags | O_CLOEXEC);

	if (fd < 0)
		file_check_shortage(errno);
	return fd;
}

DIR *file_open_directory(int dir, const char *path)
{
	int fd = file_open(dir, path, O_RDONLY | O_DIRECTORY);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	if (fd >= 0 && !directory) {
		file_check_shortage(errno);
		close(fd);
	}
	return directory;
}

int file_open_regular(int dir, const char *path)
{
	/* Merely opening a device can act on it. O_PATH pins the file without opening it. */
	SCOPED(fd_drop) int pinned = file_open(dir, path, O_PATH);
	struct stat status;
	char again[32];

	if (pinned < 0 || fstat(pinned, &status) != 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	snprintf(again, sizeof(again), "/proc/self/fd/%d", pinned);
	return file_open(AT_FDCWD, again, O_RDONLY | O_NONBLOCK);
}

char *file_read_all(int dir, const char *path, size_t limit, size_t *size)
{
	SCOPED(fd_drop) int fd = file_open_regular(dir, path);

	return fd < 0 ? NULL : file_read_rest(fd, limit, size);
}

char *file_read_rest(int fd, size_t limit, size_t *size)
{
	SCOPED(vector_drop) VECTOR(char) text = { 0 };

	for (ssize_t got = 1; got > 0; text.count += (size_t)got) {
		if (text.count > limit) {
			errno = EFBIG;
			return NULL;
		}
		vector_reserve(&text, text.count ? READ_CHUNK / 4 : READ_CHUNK);
		got = TEMP_FAILURE_RETRY(
			read(fd, text.items + text.count, text.capacity - text.count - 1));
		if (got < 0)
			return NULL;
	}
	text.items[text.count] = '\0';
	if (size)
		*size = text.count;
	return TAKE(text.items);
}

ssize_t file_read_short(int dir, const char *path, char *buffer, size_t capacity)
{
	SCOPED(fd_drop) int fd = file_open(dir, path, O_RDONLY);
	ssize_t length = fd < 0 ? -1 : read(fd, buffer, capacity - 1);

	buffer[MAX(length, 0)] = '\0';
	return length;
}

ssize_t file_reread_short(int fd, char *buffer, size_t capacity)
{
	ssize_t length = fd < 0 ? -1 : pread(fd, buffer, capacity - 1, 0);

	buffer[MAX(length, 0)] = '\0';
	return length;
}

int file_open_numbered(int dir, uint32_t number, const char *name)
{
	char path[DIGITS_MAX + 1 + NAME_MAX + 1];

	path[DIGITS_MAX] = '/';
	memcpy(path + DIGITS_MAX + 1, name, strlen(name) + 1);
	return file_open(dir, digits_put_before(path + DIGITS_MAX, number), O_RDONLY);
}

char *file_read_link(int dir, const char *path)
{
	char text[PATH_MAX];
	ssize_t length = readlinkat(dir, path, text, sizeof(text));

	return length < 0 ? NULL : xmemdup(text, (size_t)length, (size_t)length + 1);
}
