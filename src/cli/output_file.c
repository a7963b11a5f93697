/* Writing a file under no name, and naming it once it is whole. */
#include "cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

bool path_is_open_file(const char *path, int fd)
{
	struct stat named, open;

	return stat(path, &named) == 0 && fstat(fd, &open) == 0 && named.st_dev == open.st_dev &&
	       named.st_ino == open.st_ino;
}

static mode_t new_file_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

struct error *output_file_open(const char *path, struct output_file *out)
{
	struct stat old;
	bool exists = stat(path, &old) == 0;

	if (exists && !S_ISREG(old.st_mode)) {
		out->stream = fopen(path, "we");
		return out->stream ? NULL : error_from_errno(errno, "opening it");
	}
	out->path = realpath(path, NULL) ?: xstrdup(path);
	SCOPED(memory_drop) char *copy = xstrdup(out->path);
	struct error *err = sparse_file_create(dirname(copy), &out->unnamed);

	if (err)
		return err;
	/* Some file systems have no modes, which is no reason to fail. */
	fchmod(out->unnamed.fd, exists ? old.st_mode & 0777 : new_file_mode());
	out->stream = fdopen(fcntl(out->unnamed.fd, F_DUPFD_CLOEXEC, 0), "w");
	return out->stream ? NULL : error_from_errno(errno, "opening it");
}

struct error *output_file_commit(struct output_file *file)
{
	bool failed = ferror(file->stream);

	if (fclose(TAKE(file->stream)) != 0 || failed)
		return error_from_errno(errno, "writing");
	return file->path ? sparse_file_publish(&file->unnamed, file->path) : NULL;
}

void output_file_release(struct output_file *file)
{
	if (file->stream)
		fclose(file->stream);
	if (file->path)
		sparse_file_release(&file->unnamed);
	free(file->path);
}
