/* Whom a live process's sockets talk to. */
#pragma once

#include "base/map.h"

#include <sys/types.h>

enum socket_protocol {
	SOCKET_UNIX,
	SOCKET_TCP,
	SOCKET_TCP6,
	SOCKET_UDP,
	SOCKET_UDP6,
	SOCKET_PROTOCOL_COUNT,
};

/* Room for a Unix socket's path, which is longer than any IP address with its port. */
#define SOCKET_NAME_SIZE 112

struct socket_entry {
	char name[SOCKET_NAME_SIZE]; /* the peer's address, else its own; empty if it has none */
	uint64_t peer_inode;         /* of a connected Unix socket, else 0 */
};

/* The kernel's lists of sockets, each read when first needed. A zeroed table is empty. */
struct socket_table {
	struct map by_inode[SOCKET_PROTOCOL_COUNT];
	uint64_t read_at[SOCKET_PROTOCOL_COUNT];
};

/* What is known of the socket that is descriptor fd of thread tid. */
struct socket_entry socket_table_find(struct socket_table *table, pid_t tid, int fd,
				      uint64_t inode);

void socket_table_release(struct socket_table *table);
