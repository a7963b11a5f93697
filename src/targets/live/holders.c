/* Searching other processes' descriptors for the holders of pipes, sockets and file locks. */
#include "targets/live/holders.h"

#include "base/file.h"
#include "targets/live/family.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* A search among relatives is part of every look, so it must stay cheap. */
#define RELATIVES_MAX 32
#define RELATIVE_FILES_MAX 256
#define FDINFO_MAX ((size_t)1 << 20)

struct open_file {
	uint64_t inode, device;
	int fd;
};

/* Sorted by inode. */
struct open_files {
	struct open_file *items;
	size_t count, capacity;
};

struct holding {
	pid_t pid;
	int fd;
};

struct holdings {
	struct holding *items;
	size_t count, capacity;
};

void holders_release(struct holders *holders)
{
	map_each(struct open_files, files, &holders->processes)
		vector_free(files);
	map_free(&holders->processes);
	vector_free(&holders->all_pids);
	socket_table_release(&holders->sockets);
}

static int compare_inodes(const void *a, const void *b)
{
	return COMPARE(((const struct open_file *)a)->inode, ((const struct open_file *)b)->inode);
}

static const struct open_files *files_of(struct holders *holders, pid_t pid)
{
	bool added;
	struct open_files *files = map_obtain_u64(&holders->processes, pid, sizeof(*files), &added);
	char path[32];

	if (!added)
		return files;
	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	DIR *dir = file_open_directory(AT_FDCWD, path);

	if (!dir)
		return files;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		struct file_identity file;

		if (!holders->everywhere && files->count == RELATIVE_FILES_MAX)
			break;
		if (entry->d_name[0] != '.' && file_identify(dirfd(dir), entry->d_name, &file))
			vector_push(files,
				    (struct open_file){ file.inode, file.device,
							(int)strtol(entry->d_name, NULL, 10) });
	}
	closedir(dir);
	vector_sort(files, compare_inodes);
	return files;
}

static void list_relatives(struct descriptor_user waiter, struct tid_list *pids)
{
	struct kinship kin;

	vector_push(pids, waiter.pid);
	family_children_of_thread(waiter.tid, pids);
	if (waiter.tid != waiter.pid)
		family_children_of_thread(waiter.pid, pids);
	if (family_read(waiter.pid, &kin) && kin.parent > 1) {
		vector_push(pids, kin.parent);
		family_children_of_thread(kin.parent, pids);
	}
	pids->count = MIN(pids->count, RELATIVES_MAX);
}

static void find_holdings(struct holders *holders, struct descriptor_user waiter, bool everywhere,
			  const struct file_identity *file, struct holdings *out)
{
	SCOPED(vector_drop) struct tid_list relatives = { 0 };

	if (!everywhere)
		list_relatives(waiter, &relatives);
	else if (!holders->all_pids.count)
		family_all_processes(&holders->all_pids);
	vector_each(pid, everywhere ? &holders->all_pids : &relatives) {
		if (*pid == getpid()) /* what sonde inherited, it holds only for a moment */
			continue;
		const struct open_files *files = files_of(holders, *pid);
		const struct open_file *last = vector_floor(files, inode, file->inode);

		for (size_t i = last ? (size_t)(last - files->items) + 1 : 0;
		     i-- && files->items[i].inode == file->inode;)
			if (files->items[i].device == file->device)
				vector_push(out, (struct holding){ *pid, files->items[i].fd });
	}
}

static void add_once(struct tid_list *pids, pid_t pid)
{
	if (!tid_list_has(pids, pid))
		vector_push(pids, pid);
}

/* The permissions of a descriptor's link in /proc tell which ways it is open. */
static bool is_open_for(struct holding holding, mode_t access)
{
	char path[48];
	struct stat link;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", holding.pid, holding.fd);
	return lstat(path, &link) == 0 && (link.st_mode & access);
}

void holders_of_other_end(struct holders *holders, struct descriptor_user waiter, bool writing,
			  struct tid_list *pids)
{
	SCOPED(vector_drop) struct holdings holdings = { 0 };
	struct file_identity file;

	if (!descriptor_identify(waiter.tid, waiter.fd, &file))
		return;
	if (S_ISSOCK(file.type))
		file.inode = socket_table_find(&holders->sockets, waiter.tid, waiter.fd, file.inode)
				     .peer_inode;
	if (!file.inode)
		return;
	find_holdings(holders, waiter, holders->everywhere, &file, &holdings);
	vector_each(holding, &holdings)
		if (is_open_for(*holding, writing ? S_IRUSR : S_IWUSR))
			add_once(pids, holding->pid);
}

/* line is as in fdinfo: "lock:\t1: POSIX  ADVISORY  WRITE 4711 08:01:52 0 EOF". */
static bool parse_lock(const char *line, struct file_lock *out)
{
	char family[16], access[16], first[24], last[24];

	if (sscanf(line, " lock: %*s %15s %*s %15s %*s %*s %23s %23s", family, access, first,
		   last) != 4)
		return false;
	if (strcmp(family, "FLOCK") == 0)
		out->family = FILE_LOCK_FLOCK;
	else if (strcmp(family, "POSIX") == 0)
		out->family = FILE_LOCK_POSIX;
	else if (strcmp(family, "OFDLCK") == 0)
		out->family = FILE_LOCK_OFD;
	else
		return false;
	out->exclusive = strcmp(access, "WRITE") == 0;
	out->first = strtoull(first, NULL, 10);
	out->last = strcmp(last, "EOF") == 0 ? UINT64_MAX : strtoull(last, NULL, 10);
	return true;
}

static bool locks_conflict(const struct file_lock *a, const struct file_lock *b)
{
	return (a->family == FILE_LOCK_FLOCK) == (b->family == FILE_LOCK_FLOCK) &&
	       (a->exclusive || b->exclusive) && a->first <= b->last && b->first <= a->last;
}

/* A POSIX lock belongs to a process, the others to an open file; no owner blocks itself. */
static bool same_owner(struct descriptor_user waiter, struct holding holding,
		       enum file_lock_family family)
{
	if (family == FILE_LOCK_POSIX)
		return holding.pid == waiter.pid;
	return (holding.pid == waiter.pid && holding.fd == waiter.fd) ||
	       syscall(SYS_kcmp, waiter.tid, holding.pid, KCMP_FILE, waiter.fd, holding.fd) == 0;
}

static bool stands_in_the_way(struct holding holding, struct descriptor_user waiter,
			      const struct file_lock *wanted)
{
	char path[48];
	struct file_lock held;

	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", holding.pid, holding.fd);
	SCOPED(memory_drop) char *info = file_read_all(AT_FDCWD, path, FDINFO_MAX, NULL);

	for (const char *line = info; line && (line = strstr(line + 1, "\nlock:"));)
		if (parse_lock(line, &held) && locks_conflict(&held, wanted) &&
		    !(held.family == wanted->family && same_owner(waiter, holding, held.family)))
			return true;
	return false;
}

/* /proc/locks is no help: its pid is whoever took the lock, who may have left it to a child. */
void holders_of_file_lock(struct holders *holders, struct descriptor_user waiter,
			  const struct file_lock *wanted, struct tid_list *pids)
{
	SCOPED(vector_drop) struct holdings holdings = { 0 };
	struct file_identity file;

	if (!descriptor_identify(waiter.tid, waiter.fd, &file))
		return;
	find_holdings(holders, waiter, true, &file, &holdings);
	vector_each(holding, &holdings)
		if (stands_in_the_way(*holding, waiter, wanted))
			add_once(pids, holding->pid);
}
