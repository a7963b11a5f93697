/* Joining paths, and opening them inside another root. */
#include "symbols/files/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

char *path_join(const char *directory, const char *name)
{
	char *path = directory && *directory ? concat(directory, "/", name, NULL) : xstrdup(name);
	char *to = path;

	for (const char *from = path; *from;) {
		if (from[0] == '/' && from[1] == '/')
			from++;
		else if (from[0] == '/' && from[1] == '.' && from[2] == '/')
			from += 2;
		else
			*to++ = *from++;
	}
	*to = '\0';
	return path;
}

char *path_directory(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? xstrndup(path, MAX((size_t)(slash - path), 1)) : xstrdup(".");
}

int path_open_in_root(const char *root, const char *path)
{
	if (!root)
		return file_open_regular(AT_FDCWD, path);

	SCOPED(fd_drop) int top = file_open(AT_FDCWD, root, O_PATH | O_DIRECTORY);
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	if (top < 0)
		return -1;

	SCOPED(fd_drop) int pinned = (int)syscall(SYS_openat2, top, path, &how, sizeof(how));

	/* Before Linux 5.6, and under some seccomp filters, absolute links lead out of the root. */
	if (pinned < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		return file_open_regular(top, path + strspn(path, "/"));
	if (pinned < 0) {
		file_check_shortage(errno);
		return -1;
	}

	SCOPED(memory_drop) char *again = xasprintf("/proc/self/fd/%d", pinned);

	return file_open_regular(AT_FDCWD, again);
}
