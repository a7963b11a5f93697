/* Finding live processes by name or by cgroup. */
#include "targets/live/search.h"

#include "base/file.h"
#include "targets/live/family.h"
#include "targets/live/proc_file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#define KERNEL_NAME_MAX 15
#define LIST_SIZE_MAX ((size_t)64 << 20)

/* The kernel cuts a name short. The program's file tells the rest, unless it is an interpreter. */
static bool has_long_name(pid_t pid, const char *cut_name, const char *glob)
{
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/exe", pid);
	SCOPED(memory_drop) char *program = file_read_link(AT_FDCWD, path);

	if (!program || strncmp(lbasename(program), cut_name, KERNEL_NAME_MAX) != 0)
		return strncmp(glob, cut_name, KERNEL_NAME_MAX) == 0;

	path_cut_deleted(program);
	return fnmatch(glob, lbasename(program), 0) == 0;
}

static bool has_name(pid_t pid, const char *name, const char *const *globs)
{
	for (const char *const *glob = globs; glob && *glob; glob++)
		if (strcmp(*glob, name) == 0 || fnmatch(*glob, name, 0) == 0 ||
		    (strlen(name) == KERNEL_NAME_MAX && has_long_name(pid, name, *glob)))
			return true;
	return false;
}

static bool is_cgroup_folder(const char *path)
{
	struct statfs system;

	return path[0] == '/' && statfs(path, &system) == 0 &&
	       (system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
}

/* Those of the cgroups below it too. */
static void add_members(const char *top, struct map *members)
{
	SCOPED(vector_drop) VECTOR(char *) folders = { 0 };

	vector_push(&folders, xstrdup(top));
	while (folders.count) {
		SCOPED(memory_drop) char *folder = folders.items[--folders.count];
		DIR *dir = file_open_directory(AT_FDCWD, folder);

		if (!dir)
			continue;

		SCOPED(memory_drop)
		char *list = file_read_all(dirfd(dir), "cgroup.procs", LIST_SIZE_MAX, NULL);
		char *rest = list;

		for (const char *line; (line = strsep(&rest, "\n"));)
			map_obtain_u64(members, strtoull(line, NULL, 10), 0, NULL);
		for (const struct dirent *entry; (entry = readdir(dir));)
			if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
			    strcmp(entry->d_name, "..") != 0)
				vector_push(&folders, concat(folder, "/", entry->d_name, NULL));
		closedir(dir);
	}
}

static bool ends_a_part(const char *rest)
{
	return *rest == '/' || *rest == '\0';
}

/* An absolute path counts from the root. Any other may start at any depth, as a unit's name does.
 */
static bool is_within(const char *path, const char *wanted)
{
	static const char suffix[] = ".service";
	size_t length = strlen(wanted);

	while (length && wanted[length - 1] == '/')
		length--;
	if (wanted[0] == '/')
		return strncmp(path, wanted, length) == 0 && ends_a_part(path + length);
	for (const char *part = path; length && (part = strchr(part, '/'));) {
		if (strncmp(++part, wanted, length) != 0)
			continue;

		const char *rest = part + length;

		if (ends_a_part(rest) || (strncmp(rest, suffix, strlen(suffix)) == 0 &&
					  ends_a_part(rest + strlen(suffix))))
			return true;
	}
	return false;
}

/* There is a line "NUMBER:CONTROLLERS:PATH" for each hierarchy. */
static bool is_in_cgroup(pid_t pid, const char *const *cgroups)
{
	SCOPED(memory_drop) char *file = xasprintf("/proc/%d/cgroup", pid);
	SCOPED(memory_drop) char *lines = proc_read(AT_FDCWD, file);
	char *rest = lines;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *path = strstr(line, ":/");

		for (const char *const *wanted = cgroups; path && *wanted; wanted++)
			if (is_within(path + 1, *wanted))
				return true;
	}
	return false;
}

void process_search_run(const struct process_search *search, struct tid_list *pids)
{
	SCOPED(vector_drop) struct tid_list candidates = { 0 };
	SCOPED(map_free) struct map members = { 0 };
	struct proc_stat stat;

	if (process_search_is_empty(search))
		return;
	for (const char *const *cgroup = search->cgroups; cgroup && *cgroup; cgroup++)
		if (is_cgroup_folder(*cgroup))
			add_members(*cgroup, &members);
	family_all_processes(&candidates);
	vector_each(pid, &candidates)
		if (*pid != getpid() && proc_stat_read(AT_FDCWD, *pid, &stat) &&
		    !proc_stat_is_kernel_thread(&stat) &&
		    (search->all || has_name(*pid, stat.name, search->names) ||
		     map_find_u64(&members, (uint64_t)*pid) ||
		     (search->cgroups && is_in_cgroup(*pid, search->cgroups))))
			vector_push(pids, *pid);
}
