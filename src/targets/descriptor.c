/* Describing a live process's descriptors through /proc, without opening what they refer to. */
#include "targets/descriptor.h"

#include "base/file.h"
#include "targets/live/turns.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

struct descriptor_path {
	char text[48];
};

static struct descriptor_path path_of(pid_t tid, int fd)
{
	struct descriptor_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/fd/%d", tid, fd);
	return path;
}

bool file_identify(int dir, const char *path, struct file_identity *out)
{
	struct statx status;

	/* A dead NFS or FUSE server may be the very reason that the target hangs. */
	if (statx(dir, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status))
		return false;
	*out = (struct file_identity){
		.device = makedev(status.stx_dev_major, status.stx_dev_minor),
		.inode = status.stx_ino,
		.type = status.stx_mode & S_IFMT,
	};
	return true;
}

bool descriptor_identify(pid_t tid, int fd, struct file_identity *out)
{
	return file_identify(AT_FDCWD, path_of(tid, fd).text, out);
}

bool descriptor_describe(struct socket_table *sockets, pid_t tid, int fd, struct descriptor *out)
{
	char *name = file_read_link(AT_FDCWD, path_of(tid, fd).text);
	struct file_identity file = { 0 };

	if (!name)
		return false;
	descriptor_identify(tid, fd, &file);
	*out = (struct descriptor){
		.kind = name[0] == '/' ? DESCRIPTOR_FILE : DESCRIPTOR_OTHER,
		.inode = file.inode,
		.name = name,
	};
	if (S_ISFIFO(file.type))
		out->kind = DESCRIPTOR_PIPE;
	if (S_ISSOCK(file.type)) {
		struct socket_entry socket = socket_table_find(sockets, tid, fd, file.inode);

		out->kind = DESCRIPTOR_SOCKET;
		out->role = socket.role;
		out->queues = socket.queues;
		out->spoke_last =
			socket.role == SOCKET_CLIENT && socket_spoke_last(&socket.ends, file.inode);
		if (socket.name[0]) {
			free(name);
			out->name = xstrdup(socket.name);
		}
	}
	return true;
}
