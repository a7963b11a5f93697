/* Whom a live process's sockets talk to, and what lies in their queues. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"

#include <sys/types.h>

enum socket_protocol { SOCKET_UNIX, SOCKET_TCP, SOCKET_UDP, SOCKET_PROTOCOL_COUNT };

/* Room for a Unix socket's path, which is longer than any IP address with its port. */
#define SOCKET_NAME_SIZE 112

/* Of a stream. Dumps keep these numbers. */
enum socket_role { SOCKET_OTHER, SOCKET_LISTENING, SOCKET_ACCEPTED, SOCKET_CLIENT };

struct socket_queues {
	uint32_t unread; /* bytes that a local peer has been given and has not read */
	uint32_t unsent; /* bytes that the peer has not been given, or has not acknowledged */
	uint32_t
		backlog; /* of a listener, or of the local one that has yet to accept this socket */
};

/* As the kernel has it, in network order but for the port. */
struct socket_address {
	uint32_t words[4];
	uint16_t port;
	bool is_v6;
};

struct socket_ends {
	struct socket_address local, remote;
};

struct socket_entry {
	struct socket_ends ends;     /* of an IP socket */
	char name[SOCKET_NAME_SIZE]; /* the peer's address, else its own; empty if it has none */
	uint64_t peer_inode; /* of a local peer, or of the listener that has yet to accept it; or 0
			      */
	enum socket_role role;
	struct socket_queues queues;
	uint32_t received;       /* bytes that it has not read itself */
	uint64_t oldest_waiting; /* of a TCP listener: a key for one connection of its backlog */
};

/* The kernel's lists of sockets, each read when first needed. A zeroed table is empty. */
struct socket_table {
	struct map by_inode[SOCKET_PROTOCOL_COUNT];
	uint64_t read_at[SOCKET_PROTOCOL_COUNT];
	struct map unaccepted; /* TCP connections, by their keys */
};

/* What is known of the socket that is descriptor fd of thread tid. */
struct socket_entry socket_table_find(struct socket_table *table, pid_t tid, int fd,
				      uint64_t inode);

/* A listener's backlog; but 0 if the connection with that key, unless 0, has left it. */
uint32_t socket_table_backlog(struct socket_table *table, pid_t tid, uint64_t inode, uint64_t key);

void socket_table_release(struct socket_table *table);

/* Steps through the attributes of a message from sock_diag. False after the last. */
bool socket_next_attribute(struct cursor *message, unsigned *type, struct cursor *value);
