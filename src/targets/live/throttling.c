/* Reading cpu.stat, under either version of cgroups. */
#include "targets/live/throttling.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>

/* How a line of /proc/PID/cgroup goes on after its number, and where that hierarchy is mounted. */
static const struct {
	const char *label, *mount;
} hierarchies[] = {
	{ ":cpu,cpuacct:", "/sys/fs/cgroup/cpu" },
	{ ":cpuacct,cpu:", "/sys/fs/cgroup/cpu" },
	{ ":cpu:", "/sys/fs/cgroup/cpu" },
	{ "0::", "/sys/fs/cgroup" },
};

/* Cuts group down as it goes up. */
static uint64_t count_upwards(const char *mount, char *group)
{
	static const char label[] = "nr_throttled ";
	uint64_t count = 0;

	for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
		*end = '\0';

		SCOPED(memory_drop) char *path = concat(mount, group, "/cpu.stat", NULL);
		char text[1024];
		const char *line = file_read_short(AT_FDCWD, path, text, sizeof(text)) > 0
					   ? strstr(text, label)
					   : NULL;

		count += line ? strtoull(line + strlen(label), NULL, 10) : 0;
	}
	return count;
}

uint64_t throttling_count(pid_t pid)
{
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/cgroup", pid);
	char text[4096];

	if (file_read_short(AT_FDCWD, path, text, sizeof(text)) <= 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++) {
		char *line = strstr(text, hierarchies[i].label);

		if (line)
			return count_upwards(hierarchies[i].mount,
					     line + strlen(hierarchies[i].label));
	}
	return 0;
}
