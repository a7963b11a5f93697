/* Asking sock_diag for one connection's tcp_info. */
#include "targets/live/turns.h"

#include "base/cursor.h"
#include "base/file.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>

static bool read_info(const struct socket_ends *ends, uint64_t inode, struct tcp_info *info)
{
	SCOPED(fd_drop) int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{ .nlmsg_len = sizeof(request),
		  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		  .nlmsg_flags = NLM_F_REQUEST },
		{ .sdiag_family = ends->local.is_v6 ? AF_INET6 : AF_INET,
		  .sdiag_protocol = IPPROTO_TCP,
		  .idiag_ext = 1 << (INET_DIAG_INFO - 1),
		  .id = { .idiag_sport = htons(ends->local.port),
			  .idiag_dport = htons(ends->remote.port),
			  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	struct nlmsghdr reply[256];

	memcpy(request.body.id.idiag_src, ends->local.words, sizeof(ends->local.words));
	memcpy(request.body.id.idiag_dst, ends->remote.words, sizeof(ends->remote.words));

	ssize_t size = fd < 0 || send(fd, &request, sizeof(request), 0) < 0
			       ? -1
			       : recv(fd, reply, sizeof(reply), 0);

	if (size < 0 || !NLMSG_OK(reply, size) || reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return false;

	struct cursor message = cursor_over(NLMSG_DATA(reply), NLMSG_PAYLOAD(reply, 0));
	const struct inet_diag_msg *head = cursor_take(&message, sizeof(*head));
	struct cursor value;

	for (unsigned type;
	     head && head->idiag_inode == inode && socket_next_attribute(&message, &type, &value);)
		if (type == INET_DIAG_INFO && value.left) {
			memcpy(info, value.at, MIN(value.left, sizeof(*info)));
			return true;
		}
	return false;
}

bool socket_spoke_last(const struct socket_ends *ends, uint64_t inode)
{
	struct tcp_info info = { 0 };

	/* The handshake counts as one byte sent. */
	if (!ends->remote.port || !read_info(ends, inode, &info) || info.tcpi_bytes_acked <= 1)
		return false;
	return !info.tcpi_bytes_received || info.tcpi_last_data_sent < info.tcpi_last_data_recv;
}
