/* Reading and parsing the text files of /proc. */
#include "targets/live/proc_file.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>

#define FILE_BYTES_MAX ((size_t)1 << 30)
#define PF_KTHREAD 0x200000

char *proc_read(int dir, const char *path)
{
	SCOPED(fd_drop) int fd = file_open(dir, path, O_RDONLY);

	return fd < 0 ? NULL : file_read_rest(fd, FILE_BYTES_MAX, NULL);
}

const char *proc_status_field(const char *status, const char *field)
{
	size_t length = strlen(field);

	for (const char *line = status; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (strncmp(line, field, length) == 0 && line[length] == ':')
			return line + length + 1;
	}
	return "";
}

static enum thread_state state_for_letter(char letter)
{
	switch (letter) {
	case 'R':
		return THREAD_RUNNING;
	case 'D':
		return THREAD_DISK;
	case 'T':
	case 't':
		return THREAD_STOPPED;
	case 'Z':
	case 'X':
		return THREAD_ZOMBIE;
	default:
		return THREAD_SLEEPING;
	}
}

bool proc_stat_read(int tasks, pid_t tid, struct proc_stat *out)
{
	char path[64];

	/* /proc/PID/stat would add up the times of every thread. */
	if (tasks == AT_FDCWD)
		snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);

	SCOPED(fd_drop)
	int fd = tasks == AT_FDCWD ? file_open(tasks, path, O_RDONLY)
				   : file_open_numbered(tasks, (uint32_t)tid, "stat");

	return proc_stat_reread(fd, out);
}

/* "TID (NAME) STATE ...", where the name may hold anything. */
bool proc_stat_reread(int fd, struct proc_stat *out)
{
	file_reread_short(fd, out->text, sizeof(out->text));

	const char *open = strchr(out->text, '('), *close = strrchr(out->text, ')');

	if (!open || !close || close < open || !close[1] || !close[2])
		return false;

	size_t length = MIN((size_t)(close - open - 1), sizeof(out->name) - 1);

	memcpy(out->name, open + 1, length);
	out->name[length] = '\0';
	out->state = state_for_letter(close[2]);
	out->state_offset = (size_t)(close + 2 - out->text);
	return true;
}

uint64_t proc_stat_number(const struct proc_stat *stat, enum stat_field field)
{
	const char *at = stat->text + stat->state_offset;

	for (unsigned number = STAT_STATE; at && number < field; number++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

bool proc_stat_is_kernel_thread(const struct proc_stat *stat)
{
	return proc_stat_number(stat, STAT_FLAGS) & PF_KTHREAD;
}
