/* Relations between live processes, from /proc. */
#include "targets/live/family.h"

#include "base/duration.h"
#include "base/file.h"
#include "targets/live/proc_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <time.h>

static char *read_thread_file(pid_t id, const char *name)
{
	char path[80];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", id, id, name);
	return proc_read(AT_FDCWD, path);
}

/* The last number on a line of `status`: where there are several, the innermost namespace's. */
static long last_number(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	if (!line)
		return 0;
	const char *tab = memrchr(line, '\t', strcspn(line + 1, "\n") + 1);

	return tab ? strtol(tab, NULL, 10) : 0;
}

bool family_read(pid_t tid, struct kinship *out)
{
	SCOPED(memory_drop) char *status = read_thread_file(tid, "status");

	if (!status)
		return false;
	*out = (struct kinship){
		.pid = (pid_t)last_number(status, "\nTgid:"),
		.parent = (pid_t)last_number(status, "\nPPid:"),
		.inner_id = (pid_t)last_number(status, "\nNSpid:") ?: tid,
		.inner_group = (pid_t)last_number(status, "\nNSpgid:"),
		.file_uid = (uid_t)last_number(status, "\nUid:"),
		.has_ended = strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX"),
	};
	sscanf(status, "Name:\t%63[^\n]", out->name);
	return true;
}

double family_start_time(pid_t pid)
{
	struct proc_stat stat;
	struct timespec uptime;

	if (!proc_stat_read(AT_FDCWD, pid, &stat) || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
		return 0;
	return clock_wall_seconds() - (double)uptime.tv_sec - 1 +
	       (double)proc_stat_number(&stat, STAT_START_TIME) / (double)sysconf(_SC_CLK_TCK);
}

static void list_numbered(const char *path, struct tid_list *ids)
{
	DIR *dir = file_open_directory(AT_FDCWD, path);

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0)
			vector_push(ids, id);
	}
	closedir(dir);
}

void family_all_processes(struct tid_list *pids)
{
	list_numbered("/proc", pids);
}

void family_threads(pid_t pid, struct tid_list *tids)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	list_numbered(path, tids);
}

void family_children_of_thread(pid_t tid, struct tid_list *pids)
{
	SCOPED(memory_drop) char *children = read_thread_file(tid, "children");
	char *at = children;

	for (long pid; at && (pid = strtol(at, &at, 10)) > 0;)
		vector_push(pids, (pid_t)pid);
}

void family_children(pid_t pid, struct tid_list *pids)
{
	SCOPED(vector_drop) struct tid_list tids = { 0 };

	family_threads(pid, &tids);
	vector_each(tid, &tids)
		family_children_of_thread(*tid, pids);
}

static bool calls_itself(pid_t tid, pid_t inner_id)
{
	struct kinship kin;

	return family_read(tid, &kin) && kin.inner_id == inner_id;
}

pid_t family_find_thread(pid_t pid, pid_t inner_id)
{
	SCOPED(vector_drop) struct tid_list tids = { 0 };

	family_threads(pid, &tids);
	if (tid_list_has(&tids, inner_id) && calls_itself(inner_id, inner_id))
		return inner_id;
	if (calls_itself(pid, pid))
		return 0; /* it shares sonde's namespace, where ids are as listed */
	vector_each(tid, &tids)
		if (calls_itself(*tid, inner_id))
			return *tid;
	return 0;
}

static enum sharer_search search_process(pid_t pid, uint64_t inode, pid_t inner_id, pid_t *tid)
{
	struct kinship kin;
	char field[32];

	*tid = family_find_thread(pid, inner_id);
	if (!*tid || !family_read(*tid, &kin) || kin.has_ended)
		return SHARER_GONE;
	SCOPED(memory_drop) char *maps = read_thread_file(*tid, "maps");

	if (!maps)
		return errno == EACCES || errno == EPERM ? SHARER_UNKNOWN : SHARER_GONE;
	snprintf(field, sizeof(field), " %llu ", (unsigned long long)inode);
	return strstr(maps, field) ? SHARER_FOUND : SHARER_GONE;
}

enum sharer_search family_find_sharer(uint64_t inode, pid_t inner_id, pid_t *pid, pid_t *tid)
{
	SCOPED(vector_drop) struct tid_list pids = { 0 };
	enum sharer_search result = SHARER_GONE;
	struct kinship kin;

	/* Without pid namespaces the id leads straight to the process. */
	if (family_read(inner_id, &kin) &&
	    search_process(kin.pid, inode, inner_id, tid) == SHARER_FOUND) {
		*pid = kin.pid;
		return SHARER_FOUND;
	}
	family_all_processes(&pids);
	vector_each(candidate, &pids) {
		enum sharer_search found = search_process(*candidate, inode, inner_id, tid);

		*pid = *candidate;
		if (found == SHARER_FOUND)
			return found;
		if (found == SHARER_UNKNOWN)
			result = found;
	}
	return result;
}
