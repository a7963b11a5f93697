/* Opening the file that a recording goes to. */
#include "cli/profiling/destination.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

void destination_release(struct destination *destination)
{
	stream_drop(&destination->file);
}

bool destination_is_standard_output(const struct destination *destination)
{
	return destination->path && strcmp(destination->path, "-") == 0;
}

static int open_unnamed(void)
{
	int fd = open(getenv("TMPDIR") ?: P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	/* A container may have nowhere to write. */
	return fd >= 0 ? fd : memfd_create("recording", MFD_CLOEXEC);
}

struct error *destination_open(struct destination *destination)
{
	const char *path = destination->path;
	int fd;

	if (!path) {
		fd = open_unnamed();
	} else if (destination_is_standard_output(destination)) {
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else {
		fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		destination->created = fd >= 0;
		if (fd < 0 && errno == EEXIST)
			fd = open(path, O_WRONLY | O_CLOEXEC);
	}
	destination->file = fd < 0 ? NULL : fdopen(fd, path ? "w" : "w+");
	return destination->file
		       ? NULL
		       : error_from_errno(errno, "cannot write %s", path ?: "a temporary file");
}

struct error *destination_empty(const struct destination *destination)
{
	int fd = fileno(destination->file);
	struct stat status;

	if (!destination_is_standard_output(destination) && fstat(fd, &status) == 0 &&
	    status.st_size && S_ISREG(status.st_mode) && ftruncate(fd, 0) != 0)
		return error_from_errno(errno, "cannot write %s", destination->path);
	return NULL;
}
