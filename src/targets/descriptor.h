/* What a file descriptor of a process refers to. */
#pragma once

#include "targets/live/sockets.h"

enum descriptor_kind { DESCRIPTOR_FILE, DESCRIPTOR_PIPE, DESCRIPTOR_SOCKET, DESCRIPTOR_OTHER };

struct descriptor {
	enum descriptor_kind kind;
	uint64_t inode;
	char *name; /* the caller frees it: a path, "pipe:[41]", or a socket's peer */
	enum socket_role role;
	struct socket_queues queues;
	bool spoke_last; /* of a client: it has sent something since it last heard from its peer */
};

/* Describes descriptor fd of the live thread tid. False if it is closed or can't be read. */
bool descriptor_describe(struct socket_table *sockets, pid_t tid, int fd, struct descriptor *out);

/* The file behind a descriptor. Descriptors of any two processes compare by this. */
struct file_identity {
	uint64_t device, inode;
	unsigned type; /* S_IFIFO and the like; 0 for an anonymous inode */
};

/* Of the file that path, relative to dir, leads to. Never waits for a file system's server. */
bool file_identify(int dir, const char *path, struct file_identity *out);
bool descriptor_identify(pid_t tid, int fd, struct file_identity *out);
