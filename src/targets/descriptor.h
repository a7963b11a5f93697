/* What a file descriptor of a process refers to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum descriptor_kind { DESCRIPTOR_FILE, DESCRIPTOR_PIPE, DESCRIPTOR_SOCKET, DESCRIPTOR_OTHER };

struct descriptor {
	enum descriptor_kind kind;
	uint64_t inode;
	char *name; /* the caller frees it: a path, "pipe:[41]", or a socket's peer */
};

/* Describes descriptor fd of the live thread tid. False if it is closed or can't be read. */
bool descriptor_describe(pid_t tid, int fd, struct descriptor *out);
