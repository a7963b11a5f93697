/* Opening and reading files whose names or contents are untrusted. */
#pragma once

#include "base/error.h"

#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>
#include <unistd.h>

/*
 * Ends the program, naming the cause, if that errno says that descriptors or the kernel's memory
 * have run out. Callers take a file that won't open for an ended thread or a missing library, so
 * going on would give wrong answers. Every function here that opens a file calls it.
 */
void file_check_shortage(int number);

/* openat with O_CLOEXEC, and opendir. */
int file_open(int dir, const char *path, int flags);
DIR *file_open_directory(int dir, const char *path);

/*
 * Opens path, relative to dir or AT_FDCWD, for reading only if it is a regular file: a device or a
 * FIFO is never opened. Gives the descriptor, or -1 with errno (EINVAL or EISDIR if not regular).
 */
int file_open_regular(int dir, const char *path);

/*
 * A whole regular file, /proc's included, with a NUL after it. The caller frees it. NULL with
 * errno on failure, which is EFBIG past limit bytes. size may be NULL.
 */
char *file_read_all(int dir, const char *path, size_t limit, size_t *size);
/* The same for a file that is open already. */
char *file_read_rest(int fd, size_t limit, size_t *size);

/* A short /proc file in one read, NUL-terminated. Gives its length, or -1 with errno. */
ssize_t file_read_short(int dir, const char *path, char *buffer, size_t capacity);

/* The same for a file that is open already, from its start. fd may be -1, which keeps errno. */
ssize_t file_reread_short(int fd, char *buffer, size_t capacity);

/* Opens "NUMBER/NAME" for reading, as in a process's task directory. name is a short constant. */
int file_open_numbered(int dir, uint32_t number, const char *name);

/* A symbolic link's text, which the caller frees, or NULL with errno. */
char *file_read_link(int dir, const char *path);

static inline void fd_drop(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void stream_drop(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}
