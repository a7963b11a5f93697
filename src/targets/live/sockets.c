/* Socket addresses: IP ones from /proc, Unix ones from sock_diag, which alone knows their peers. */
#include "targets/live/sockets.h"

#include "base/cursor.h"
#include "base/duration.h"
#include "base/file.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/xattr.h>

/* A socket that no list shows, such as an unbound one, must not cost a reading each time. */
#define REREAD_AFTER_NS (200 * NS_PER_MS)

static const struct protocol {
	const char *kernel_name;
	enum socket_protocol protocol;
	const char *list;
} protocols[] = {
	{ "UNIX", SOCKET_UNIX, NULL },  { "UNIX-STREAM", SOCKET_UNIX, NULL },
	{ "TCP", SOCKET_TCP, "tcp" },   { "TCPv6", SOCKET_TCP6, "tcp6" },
	{ "MPTCP", SOCKET_TCP, "tcp" }, { "MPTCPv6", SOCKET_TCP6, "tcp6" },
	{ "UDP", SOCKET_UDP, "udp" },   { "UDPv6", SOCKET_UDP6, "udp6" },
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
static void format_endpoint(const char *endpoint, char name[SOCKET_NAME_SIZE])
{
	size_t digits = strcspn(endpoint, ":");
	unsigned long port = endpoint[digits] ? strtoul(endpoint + digits + 1, NULL, 16) : 0;
	struct in6_addr address = { 0 };
	char text[INET6_ADDRSTRLEN];

	if (!port || (digits != 8 && digits != 32))
		return;
	for (size_t i = 0; i < digits / 8; i++) {
		char word[9] = "";

		memcpy(word, endpoint + 8 * i, 8);
		address.s6_addr32[i] = (uint32_t)strtoul(word, NULL, 16);
	}
	if (digits == 8 || IN6_IS_ADDR_V4MAPPED(&address)) {
		inet_ntop(AF_INET, &address.s6_addr32[digits / 8 - 1], text, sizeof(text));
		snprintf(name, SOCKET_NAME_SIZE, "%s:%lu", text, port);
	} else {
		inet_ntop(AF_INET6, &address, text, sizeof(text));
		snprintf(name, SOCKET_NAME_SIZE, "[%s]:%lu", text, port);
	}
}

static void read_ip_sockets(struct map *sockets, pid_t tid, const char *list)
{
	char path[64], line[512], local[48], remote[48], inode[24];

	snprintf(path, sizeof(path), "/proc/%d/net/%s", tid, list);
	SCOPED(stream_drop) FILE *stream = fopen(path, "re");

	if (!stream)
		file_check_shortage(errno);
	while (stream && fgets(line, sizeof(line), stream)) {
		if (sscanf(line, "%*s %47s %47s %*s %*s %*s %*s %*s %*s %23s", local, remote,
			   inode) != 3)
			continue;
		struct socket_entry *entry =
			map_obtain_u64(sockets, strtoull(inode, NULL, 10), sizeof(*entry), NULL);

		format_endpoint(local, entry->name);
		format_endpoint(remote, entry->name);
	}
}

static void add_unix_socket(struct map *sockets, struct cursor message)
{
	const struct unix_diag_msg *head = cursor_take(&message, sizeof(*head));

	if (!head)
		return;
	struct socket_entry *entry = map_obtain_u64(sockets, head->udiag_ino, sizeof(*entry), NULL);

	while (message.left) {
		size_t size = cursor_u16(&message);
		unsigned type = cursor_u16(&message);
		struct cursor value = cursor_slice(&message, size - sizeof(struct nlattr));

		if (type == UNIX_DIAG_PEER)
			entry->peer_inode = cursor_u32(&value);
		if (type == UNIX_DIAG_NAME && value.left) {
			memcpy(entry->name, value.at, MIN(value.left, sizeof(entry->name) - 1));
			if (!entry->name[0])
				entry->name[0] = '@'; /* the abstract namespace */
		}
		cursor_take(&message, -size % NLA_ALIGNTO);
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
		  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER },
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

struct socket_entry socket_table_find(struct socket_table *table, pid_t tid, int fd, uint64_t inode)
{
	const struct protocol *protocol = protocol_of(tid, fd);

	if (!protocol)
		return (struct socket_entry){ 0 };
	struct map *sockets = &table->by_inode[protocol->protocol];
	uint64_t *read_at = &table->read_at[protocol->protocol];

	if (!map_find_u64(sockets, inode) && clock_now() - *read_at > REREAD_AFTER_NS) {
		map_free(sockets);
		if (protocol->list)
			read_ip_sockets(sockets, tid, protocol->list);
		else
			read_unix_sockets(sockets);
		*read_at = clock_now();
	}

	const struct socket_entry *own = map_find_u64(sockets, inode);
	struct socket_entry found = own ? *own : (struct socket_entry){ 0 };
	const struct socket_entry *peer =
		found.peer_inode ? map_find_u64(sockets, found.peer_inode) : NULL;

	if (peer && peer->name[0])
		memcpy(found.name, peer->name, sizeof(found.name));
	return found;
}

void socket_table_release(struct socket_table *table)
{
	for (size_t i = 0; i < SOCKET_PROTOCOL_COUNT; i++)
		map_free(&table->by_inode[i]);
	*table = (struct socket_table){ 0 };
}
