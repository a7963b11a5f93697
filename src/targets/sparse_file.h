/* Files that have no name while they are written, and in which pages of zeros take no room. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

struct sparse_file {
	int fd;
	uint64_t size;
	uint64_t unchecked; /* bytes written since the free space was last looked at */
	char *stand_in;     /* its name for now, on a file system that has no unnamed files */
};

/* Makes a file of mode 0600 in directory. Release it whether or not this succeeds. */
struct error *sparse_file_create(const char *directory, struct sparse_file *out);

/* The same in the temporary folder, for a file that will never be published. */
struct error *sparse_file_create_scratch(struct sparse_file *out);

/* Turns such a file into a stream, which the caller closes. */
struct error *sparse_file_take_stream(struct sparse_file *file, FILE **out);

/* Writes where nothing was written before. Fails rather than take the last of the disk. */
struct error *sparse_file_write(struct sparse_file *file, uint64_t offset, const void *bytes,
				size_t size);

/* Gives the file its full size, which it lacks if it ends in zeros. */
struct error *sparse_file_settle(struct sparse_file *file);

/* Gives the file a name in its directory, in one step, replacing any file of that name. */
struct error *sparse_file_publish(struct sparse_file *file, const char *path);

void sparse_file_release(struct sparse_file *file);
