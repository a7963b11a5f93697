/* How live processes and threads are related, and what they are called in their pid namespaces. */
#pragma once

#include "targets/target.h"

struct kinship {
	pid_t pid, parent;
	pid_t inner_id, inner_group; /* the thread's and its process group's, as it knows them */
	uid_t file_uid;              /* who owns the files that it makes */
	bool has_ended;              /* a zombie */
	char name[THREAD_NAME_SIZE];
};

/* False if there is no such thread. */
bool family_read(pid_t tid, struct kinship *out);

/* When it started, in seconds since 1970 and up to a second early; 0 if unknown. */
double family_start_time(pid_t pid);

/* Each adds to the list. */
void family_all_processes(struct tid_list *pids);
void family_threads(pid_t pid, struct tid_list *tids);
void family_children_of_thread(pid_t tid, struct tid_list *pids);
void family_children(pid_t pid, struct tid_list *pids);

/* The thread of process pid that calls itself inner_id, or 0. */
pid_t family_find_thread(pid_t pid, pid_t inner_id);

/* Finds the thread called inner_id among the processes that map the file with that inode. */
enum sharer_search { SHARER_FOUND, SHARER_GONE, SHARER_UNKNOWN };
enum sharer_search family_find_sharer(uint64_t inode, pid_t inner_id, pid_t *pid, pid_t *tid);

static inline bool tid_list_has(const struct tid_list *list, pid_t id)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == id)
			return true;
	return false;
}
