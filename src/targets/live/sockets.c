/* Sockets: IP ones from /proc, Unix ones from sock_diag, which alone knows their peers. */
#include "targets/live/sockets.h"

#include "base/duration.h"
#include "base/file.h"
#include "base/vector.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/xattr.h>

/* A socket that no list shows, such as an unbound one, must not cost a reading each time. */
#define REREAD_AFTER_NS (200 * NS_PER_MS)
#define ENDPOINT_SIZE 56

static const struct protocol {
	const char *kernel_name;
	enum socket_protocol protocol;
} protocols[] = {
	{ "UNIX", SOCKET_UNIX }, { "UNIX-STREAM", SOCKET_UNIX }, { "TCP", SOCKET_TCP },
	{ "TCPv6", SOCKET_TCP }, { "MPTCP", SOCKET_TCP },        { "MPTCPv6", SOCKET_TCP },
	{ "UDP", SOCKET_UDP },   { "UDPv6", SOCKET_UDP },
};

/* A line of /proc/net/tcp or its like. An endpoint with no port is empty. */
struct ip_socket {
	struct ends {
		char local[ENDPOINT_SIZE], remote[ENDPOINT_SIZE];
	} ends;
	struct socket_ends addresses;
	uint64_t inode; /* 0 for a connection that has not been accepted, or has been closed */
	unsigned state, unsent, received;
};

struct ip_sockets {
	struct ip_socket *items;
	size_t count, capacity;
};

static const struct protocol *protocol_of(pid_t tid, int fd)
{
	char path[64], name[32] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
	if (getxattr(path, "system.sockprotoname", name, sizeof(name) - 1) < 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (strcmp(protocols[i].kernel_name, name) == 0)
			return &protocols[i];
	return NULL;
}

/* endpoint is as /proc prints it: each 32-bit word of the address in hex, a colon, the port. */
static struct socket_address read_endpoint(const char *endpoint, char name[ENDPOINT_SIZE])
{
	size_t digits = strcspn(endpoint, ":");
	uint16_t port = endpoint[digits] ? (uint16_t)strtoul(endpoint + digits + 1, NULL, 16) : 0;
	struct in6_addr address = { 0 };
	char text[INET6_ADDRSTRLEN];

	if (!port || (digits != 8 && digits != 32))
		return (struct socket_address){ 0 };
	for (size_t i = 0; i < digits / 8; i++) {
		char word[9] = "";

		memcpy(word, endpoint + 8 * i, 8);
		address.s6_addr32[i] = (uint32_t)strtoul(word, NULL, 16);
	}
	if (digits == 8 || IN6_IS_ADDR_V4MAPPED(&address)) {
		inet_ntop(AF_INET, &address.s6_addr32[digits / 8 - 1], text, sizeof(text));
		snprintf(name, ENDPOINT_SIZE, "%s:%u", text, port);
	} else {
		inet_ntop(AF_INET6, &address, text, sizeof(text));
		snprintf(name, ENDPOINT_SIZE, "[%s]:%u", text, port);
	}

	struct socket_address raw = { .port = port, .is_v6 = digits == 32 };

	memcpy(raw.words, &address, sizeof(raw.words));
	return raw;
}

static void read_ip_list(struct ip_sockets *sockets, pid_t tid, const char *list)
{
	char path[64], line[512], local[48], remote[48], state[4], unsent[12], received[12],
		inode[24];

	snprintf(path, sizeof(path), "/proc/%d/net/%s", tid, list);
	SCOPED(stream_drop) FILE *stream = fopen(path, "re");

	if (!stream)
		file_check_shortage(errno);
	while (stream && fgets(line, sizeof(line), stream)) {
		if (sscanf(line, "%*s %47s %47s %3s %11[^:]:%11s %*s %*s %*s %*s %23s", local,
			   remote, state, unsent, received, inode) != 6)
			continue;
		struct ip_socket *socket = vector_append(sockets);

		socket->addresses.local = read_endpoint(local, socket->ends.local);
		socket->addresses.remote = read_endpoint(remote, socket->ends.remote);
		socket->inode = strtoull(inode, NULL, 10);
		socket->state = (unsigned)strtoul(state, NULL, 16);
		socket->unsent = (unsigned)strtoul(unsent, NULL, 16);
		socket->received = (unsigned)strtoul(received, NULL, 16);
	}
}

static struct socket_entry *add_ip_socket(struct map *entries, const struct ip_socket *socket)
{
	struct socket_entry *entry = map_obtain_u64(entries, socket->inode, sizeof(*entry), NULL);

	memcpy(entry->name, socket->ends.remote[0] ? socket->ends.remote : socket->ends.local,
	       ENDPOINT_SIZE);
	entry->ends = socket->addresses;
	return entry;
}

static uint64_t port_of(const char *endpoint)
{
	return strtoull((strrchr(endpoint, ':') ?: ":") + 1, NULL, 10);
}

/* One that listens at the endpoint's own address, or else any that has its port. */
static const struct ip_socket *find_listener(const struct map *listeners, const char *endpoint)
{
	const struct ip_socket **found = map_find(listeners, endpoint, strlen(endpoint))
						 ?: map_find_u64(listeners, port_of(endpoint));

	return found ? *found : NULL;
}

static void index_by(struct map *index, const void *key, size_t size,
		     const struct ip_socket *socket)
{
	*(const struct ip_socket **)map_obtain(index, key, size, sizeof(socket), NULL) = socket;
}

/* Under SO_REUSEPORT several share a port, and a connection waits at one that has a backlog. */
static void index_listener(struct map *index, const void *key, size_t size,
			   const struct ip_socket *socket)
{
	const struct ip_socket **known = map_find(index, key, size);

	if (!known || socket->received > (*known)->received)
		index_by(index, key, size, socket);
}

static bool is_unaccepted(const struct ip_socket *socket)
{
	return !socket->inode &&
	       (socket->state == TCP_ESTABLISHED || socket->state == TCP_CLOSE_WAIT);
}

static void join_tcp_ends(struct socket_entry *entry, const struct ip_socket *socket,
			  const struct map *by_ends, const struct map *listeners)
{
	struct ends reversed;

	memcpy(reversed.local, socket->ends.remote, ENDPOINT_SIZE);
	memcpy(reversed.remote, socket->ends.local, ENDPOINT_SIZE);

	const struct ip_socket **peer = map_find(by_ends, &reversed, sizeof(reversed));
	const struct ip_socket *listener =
		peer && is_unaccepted(*peer) ? find_listener(listeners, reversed.local) : NULL;

	entry->role =
		find_listener(listeners, socket->ends.local) ? SOCKET_ACCEPTED : SOCKET_CLIENT;
	entry->peer_inode = listener ? listener->inode : peer ? (*peer)->inode : 0;
	entry->queues = (struct socket_queues){ .unread = peer ? (*peer)->received : 0,
						.unsent = socket->unsent,
						.backlog = listener ? listener->received : 0 };
}

static void read_tcp_sockets(struct socket_table *table, pid_t tid)
{
	struct map *entries = &table->by_inode[SOCKET_TCP];
	SCOPED(vector_drop) struct ip_sockets sockets = { 0 };
	SCOPED(map_free) struct map by_ends = { 0 };
	SCOPED(map_free) struct map listeners = { 0 };

	read_ip_list(&sockets, tid, "tcp");
	read_ip_list(&sockets, tid, "tcp6");
	map_free(&table->unaccepted);
	vector_each(socket, &sockets) {
		if (socket->state != TCP_LISTEN) {
			index_by(&by_ends, &socket->ends, sizeof(socket->ends), socket);
			continue;
		}
		struct socket_entry *entry = add_ip_socket(entries, socket);

		entry->role = SOCKET_LISTENING;
		entry->queues.backlog = socket->received;
		index_listener(&listeners, socket->ends.local, strlen(socket->ends.local), socket);
		index_listener(&listeners, &(uint64_t){ port_of(socket->ends.local) },
			       sizeof(uint64_t), socket);
	}
	vector_each(socket, &sockets) {
		const struct ip_socket *listener =
			is_unaccepted(socket) ? find_listener(&listeners, socket->ends.local)
					      : NULL;

		if (listener) {
			uint64_t key =
				port_of(socket->ends.local) << 16 | port_of(socket->ends.remote);

			add_ip_socket(entries, listener)->oldest_waiting = key;
			map_obtain_u64(&table->unaccepted, key, 0, NULL);
		} else if (socket->inode && socket->state != TCP_LISTEN) {
			join_tcp_ends(add_ip_socket(entries, socket), socket, &by_ends, &listeners);
		}
	}
}

static void read_udp_sockets(struct map *entries, pid_t tid)
{
	SCOPED(vector_drop) struct ip_sockets sockets = { 0 };

	read_ip_list(&sockets, tid, "udp");
	read_ip_list(&sockets, tid, "udp6");
	vector_each(socket, &sockets)
		add_ip_socket(entries, socket);
}

bool socket_next_attribute(struct cursor *message, unsigned *type, struct cursor *value)
{
	if (!message->left)
		return false;

	size_t size = cursor_u16(message);

	*type = cursor_u16(message);
	*value = cursor_slice(message, size - sizeof(struct nlattr));
	cursor_take(message, -size % NLA_ALIGNTO);
	return true;
}

static void add_unix_socket(struct map *sockets, struct cursor message)
{
	const struct unix_diag_msg *head = cursor_take(&message, sizeof(*head));

	if (!head)
		return;
	struct socket_entry *entry = map_obtain_u64(sockets, head->udiag_ino, sizeof(*entry), NULL);

	if (head->udiag_state == TCP_LISTEN)
		entry->role = SOCKET_LISTENING;
	else if (head->udiag_state == TCP_ESTABLISHED && head->udiag_type != SOCK_DGRAM)
		entry->role = SOCKET_CLIENT;
	struct cursor value;

	for (unsigned type; socket_next_attribute(&message, &type, &value);) {
		if (type == UNIX_DIAG_PEER)
			entry->peer_inode = cursor_u32(&value);
		if (type == UNIX_DIAG_RQLEN)
			entry->received = cursor_u32(&value);
		if (type == UNIX_DIAG_NAME && value.left) {
			memcpy(entry->name, value.at, MIN(value.left, sizeof(entry->name) - 1));
			if (!entry->name[0])
				entry->name[0] = '@'; /* the abstract namespace */
		}
	}
}

/* sock_diag answers for sonde's own network namespace only. */
static void read_unix_sockets(struct map *sockets)
{
	SCOPED(fd_drop) int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = {
		{ .nlmsg_len = sizeof(request),
		  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		{ .sdiag_family = AF_UNIX,
		  .udiag_states = UINT32_MAX,
		  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN },
	};
	struct nlmsghdr reply[2048];
	ssize_t size;

	if (fd < 0)
		file_check_shortage(errno);
	if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0)
		return;
	while ((size = recv(fd, reply, sizeof(reply), 0)) > 0) {
		for (struct nlmsghdr *part = reply; NLMSG_OK(part, size);
		     part = NLMSG_NEXT(part, size)) {
			if (part->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return;
			add_unix_socket(sockets,
					cursor_over(NLMSG_DATA(part), NLMSG_PAYLOAD(part, 0)));
		}
	}
}

/* An accepted socket has its listener's name. A pair has none, and is no client of anything. */
static void join_unix_ends(struct map *entries)
{
	SCOPED(map_free) struct map listeners = { 0 };

	map_each(struct socket_entry, entry, entries)
		if (entry->role == SOCKET_LISTENING) {
			map_intern(&listeners, entry->name);
			entry->queues.backlog = entry->received;
		}
	map_each(struct socket_entry, entry, entries) {
		const struct socket_entry *peer = map_find_u64(entries, entry->peer_inode);

		entry->queues.unread = peer && entry->role == SOCKET_CLIENT ? peer->received : 0;
		if (entry->role == SOCKET_CLIENT &&
		    map_find(&listeners, entry->name, strlen(entry->name)))
			entry->role = SOCKET_ACCEPTED;
		else if (entry->role == SOCKET_CLIENT && peer && !peer->name[0])
			entry->role = SOCKET_OTHER;
	}
}

static const struct socket_entry *find_entry(struct socket_table *table, pid_t tid,
					     enum socket_protocol protocol, uint64_t inode)
{
	struct map *entries = &table->by_inode[protocol];

	if (map_find_u64(entries, inode) ||
	    clock_now() - table->read_at[protocol] <= REREAD_AFTER_NS)
		return map_find_u64(entries, inode);
	map_free(entries);
	if (protocol == SOCKET_TCP) {
		read_tcp_sockets(table, tid);
	} else if (protocol == SOCKET_UDP) {
		read_udp_sockets(entries, tid);
	} else {
		read_unix_sockets(entries);
		join_unix_ends(entries);
	}
	table->read_at[protocol] = clock_now();
	return map_find_u64(entries, inode);
}

struct socket_entry socket_table_find(struct socket_table *table, pid_t tid, int fd, uint64_t inode)
{
	const struct protocol *protocol = protocol_of(tid, fd);
	const struct socket_entry *own =
		protocol ? find_entry(table, tid, protocol->protocol, inode) : NULL;
	struct socket_entry found = own ? *own : (struct socket_entry){ 0 };
	const struct socket_entry *peer =
		found.peer_inode ? map_find_u64(&table->by_inode[SOCKET_UNIX], found.peer_inode)
				 : NULL;

	if (peer && peer->name[0])
		memcpy(found.name, peer->name, sizeof(found.name));
	return found;
}

uint32_t socket_table_backlog(struct socket_table *table, pid_t tid, uint64_t inode, uint64_t key)
{
	const struct socket_entry *entry = find_entry(table, tid, SOCKET_TCP, inode)
						   ?: find_entry(table, tid, SOCKET_UNIX, inode);

	return entry && (!key || map_find_u64(&table->unaccepted, key)) ? entry->queues.backlog : 0;
}

void socket_table_release(struct socket_table *table)
{
	for (size_t i = 0; i < SOCKET_PROTOCOL_COUNT; i++)
		map_free(&table->by_inode[i]);
	map_free(&table->unaccepted);
	*table = (struct socket_table){ 0 };
}
