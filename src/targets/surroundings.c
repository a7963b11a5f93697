/* Reading a live process's handlers and listeners from /proc. */
#include "targets/surroundings.h"

#include "base/file.h"
#include "base/vector.h"
#include "targets/live/proc_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* Only a thread that runs earns these, and the last three are the C libraries' own. */
#define SIGNALS_FROM_WITHIN                                                                     \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL) |   \
	 SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGPIPE) | \
	 SIGNAL_BIT(32) | SIGNAL_BIT(33) | SIGNAL_BIT(34))

enum handlers handlers_read(pid_t pid)
{
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/status", pid);
	SCOPED(memory_drop) char *status = proc_read(AT_FDCWD, path);
	const char *caught = proc_status_field(status, "SigCgt");

	if (!*caught)
		return HANDLERS_UNKNOWN;
	return strtoull(caught, NULL, 16) & ~SIGNALS_FROM_WITHIN ? HANDLERS_SOME : HANDLERS_NONE;
}

void networks_release(struct networks *networks)
{
	map_each(struct socket_table, table, &networks->tables)
		socket_table_release(table);
	map_free(&networks->tables);
}

static struct socket_table *table_of(struct networks *networks, pid_t pid)
{
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/ns/net", pid);
	struct stat status = { 0 };

	stat(path, &status);
	return map_obtain_u64(&networks->tables, status.st_ino, sizeof(struct socket_table), NULL);
}

static void add_listener(struct listeners *listeners, const struct socket_entry *socket,
			 uint64_t inode)
{
	struct listener listener = { .backlog = socket->queues.backlog,
				     .inode = inode,
				     .oldest = socket->oldest_waiting };

	for (size_t i = 0; i < listeners->count; i++)
		if (listeners->items[i].inode == inode)
			return;
	memcpy(listener.name, socket->name, sizeof(listener.name));
	if (listener.backlog) {
		listeners->count = MIN(listeners->count, LISTENERS_MAX - 1);
		memmove(listeners->items + 1, listeners->items,
			listeners->count++ * sizeof(listener));
		listeners->items[0] = listener;
	} else if (listeners->count < LISTENERS_MAX) {
		listeners->items[listeners->count++] = listener;
	}
}

void listeners_read(struct networks *networks, pid_t pid, struct listeners *out)
{
	static const char prefix[] = "socket:[";
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/fd", pid);
	struct socket_table *table = NULL;
	DIR *dir = opendir(path);

	out->count = 0;
	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		char link[32] = "";

		if (readlinkat(dirfd(dir), entry->d_name, link, sizeof(link) - 1) < 0 ||
		    strncmp(link, prefix, strlen(prefix)) != 0)
			continue;
		table = table ?: table_of(networks, pid);

		uint64_t inode = strtoull(link + strlen(prefix), NULL, 10);
		struct socket_entry socket =
			socket_table_find(table, pid, (int)strtol(entry->d_name, NULL, 10), inode);

		if (socket.role == SOCKET_LISTENING)
			add_listener(out, &socket, inode);
	}
	if (dir)
		closedir(dir);
}

void listeners_keep_stalled(struct networks *networks, pid_t pid, struct listeners *listeners)
{
	for (struct listener *was = listeners->items; was < listeners->items + listeners->count;
	     was++) {
		if (!was->backlog)
			continue;

		uint32_t backlog =
			socket_table_backlog(table_of(networks, pid), pid, was->inode, was->oldest);

		was->backlog = backlog >= was->backlog ? backlog : 0;
	}
}

const struct listener *listeners_find_backlog(const struct listeners *listeners)
{
	for (size_t i = 0; i < listeners->count; i++)
		if (listeners->items[i].backlog)
			return &listeners->items[i];
	return NULL;
}
