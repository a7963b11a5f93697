/* Where -o sends a command's output: a file that appears whole or not at all. */
#pragma once

#include "targets/sparse_file.h"

#include <stdbool.h>
#include <stdio.h>

struct output_file {
	FILE *stream;
	char *path; /* with links followed; NULL for a pipe or a device, which is written directly
		     */
	struct sparse_file unnamed;
};

/* Whether path is the file that fd has open, by whatever name. */
bool path_is_open_file(const char *path, int fd);

/* out is zeroed, and is to be released whatever the result. */
struct error *output_file_open(const char *path, struct output_file *out);

/* Fails if any write has; else gives the file its name. */
struct error *output_file_commit(struct output_file *file);

/* Discards a file that was not committed. */
void output_file_release(struct output_file *file);
