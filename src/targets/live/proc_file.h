/* The text files of /proc, and the fields of `status` and `stat`. */
#pragma once

#include "targets/snapshot.h"

/* A whole file, which the caller frees; or NULL with errno. dir may be AT_FDCWD. */
char *proc_read(int dir, const char *path);

/* The text after "FIELD:" in a status file, or "". status may be NULL. */
const char *proc_status_field(const char *status, const char *field);

/* As proc(5) numbers them. */
enum stat_field {
	STAT_STATE = 3,
	STAT_FLAGS = 9,
	STAT_USER_TIME = 14,
	STAT_SYSTEM_TIME = 15,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
	STAT_START_STACK = 28,
	STAT_PROCESSOR = 39,
};

struct proc_stat {
	char name[THREAD_NAME_SIZE];
	enum thread_state state;
	size_t state_offset; /* in text */
	char text[1024];
};

/* Reads a thread's stat, given its process's task directory or AT_FDCWD. False if it is gone. */
bool proc_stat_read(int tasks, pid_t tid, struct proc_stat *out);

/* The same from the open file, or -1. */
bool proc_stat_reread(int fd, struct proc_stat *out);

/* 0 if the kernel gives no such field. */
uint64_t proc_stat_number(const struct proc_stat *stat, enum stat_field field);
bool proc_stat_is_kernel_thread(const struct proc_stat *stat);
