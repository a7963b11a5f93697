/*
 * floor PID: only the system calls that a capture of sleeping threads needs, on one core. For each
 * thread they are its counters before and after, its name and state, its call, and its stack.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STACK_BYTES_MAX 65536

static char text[1 << 22], stack[STACK_BYTES_MAX];
static unsigned long ends[1 << 17];
static size_t end_count;

static int open_file(int folder, const char *tid, const char *name)
{
	char path[300];

	snprintf(path, sizeof(path), "%s/%s", tid, name);
	return openat(folder, path, O_RDONLY);
}

static void read_file(int folder, const char *tid, const char *name)
{
	int fd = open_file(folder, tid, name);
	ssize_t size = read(fd, text, 256);

	text[size > 0 ? size : 0] = '\0';
	close(fd);
}

/* The mappings tell where each stack ends. */
static void read_maps(int fd)
{
	size_t size = 0;

	for (ssize_t got; (got = read(fd, text + size, sizeof(text) - 1 - size)) > 0;)
		size += got;
	for (char *line = text; line < text + size; line = strchr(line, '\n') + 1)
		ends[end_count++] = strtoul(strchr(line, '-') + 1, NULL, 16);
}

static size_t stack_size(unsigned long sp)
{
	size_t low = 0, high = end_count - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ends[middle] <= sp)
			low = middle + 1;
		else
			high = middle;
	}
	return ends[low] - sp < STACK_BYTES_MAX ? ends[low] - sp : STACK_BYTES_MAX;
}

int main(int argc, char **argv)
{
	int proc = open("/proc", O_RDONLY), threads = 0;
	int memory = open_file(proc, argv[argc - 1], "mem");
	DIR *tasks = fdopendir(open_file(proc, argv[argc - 1], "task"));

	if (memory < 0 || !tasks)
		return 1;
	read_maps(open_file(proc, argv[argc - 1], "maps"));
	for (struct dirent *task; (task = readdir(tasks));) {
		if (task->d_name[0] == '.')
			continue;

		int counters = open_file(dirfd(tasks), task->d_name, "schedstat");
		ssize_t got = pread(counters, text, 128, 0);

		read_file(dirfd(tasks), task->d_name, "stat");
		read_file(dirfd(tasks), task->d_name, "syscall");

		char *pc = strrchr(text, ' ');
		char *sp_text = pc ? memrchr(text, ' ', pc - text) : NULL;
		unsigned long sp = sp_text ? strtoul(sp_text, NULL, 16) : 0;

		threads += got > 0 && pread(memory, stack, stack_size(sp), sp) > 0 &&
			   pread(counters, text, 128, 0) > 0;
		close(counters);
	}
	printf("%d\n", threads);
	return 0;
}
