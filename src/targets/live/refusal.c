/* Working out which of the kernel's rules keeps us from a process, in the order that it asks. */
#include "targets/live/process.h"

#include "base/file.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/stat.h>

/* The first of the real, effective and saved ids in a status field that isn't ours; else ours. */
static unsigned long foreign_id(const char *status, const char *field, unsigned long ours)
{
	char *at = (char *)proc_status_field(status, field);

	for (int i = 0; i < 3 && *at; i++) {
		unsigned long id = strtoul(at, &at, 10);

		if (id != ours)
			return id;
	}
	return ours;
}

static uint64_t capabilities(const char *status, const char *set)
{
	return strtoull(proc_status_field(status, set), NULL, 16);
}

static long yama_scope(void)
{
	char text[16];

	file_read_short(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", text, sizeof(text));
	return strtol(text, NULL, 10);
}

static char *find_rule(const char *status_path)
{
	SCOPED(memory_drop) char *theirs = proc_read(AT_FDCWD, status_path);
	SCOPED(memory_drop) char *ours = proc_read(AT_FDCWD, "/proc/self/status");
	const char *remedy = geteuid() == 0
				     ? "give sonde CAP_SYS_PTRACE (in Docker, --cap-add SYS_PTRACE)"
				     : "run sonde with sudo";
	unsigned long user = foreign_id(theirs, "Uid", geteuid());
	unsigned long group = foreign_id(theirs, "Gid", getegid());
	long scope = yama_scope();
	struct stat file;

	if (scope >= 3)
		return xstrdup(
			"Yama's kernel.yama.ptrace_scope is 3, which forbids all tracing until "
			"a reboot; open a core instead");
	if (!(capabilities(ours, "CapEff") & CAP_TO_MASK(CAP_SYS_PTRACE))) {
		if (user != geteuid())
			return xasprintf(
				"it belongs to another user (uid %lu); be that user, or %s", user,
				remedy);
		if (group != getegid())
			return xasprintf("it runs under another group (gid %lu); %s", group,
					 remedy);
		if (capabilities(theirs, "CapPrm") & ~capabilities(ours, "CapEff"))
			return xasprintf("it holds a capability that sonde lacks; %s", remedy);
		/* The kernel hands a non-dumpable process's files to root. */
		if (stat(status_path, &file) == 0 && file.st_uid != geteuid())
			return xasprintf("it is not dumpable (it changed user, or cleared "
					 "PR_SET_DUMPABLE); %s",
					 remedy);
		if (scope > 0)
			return xasprintf(
				"Yama's kernel.yama.ptrace_scope is %ld; %s, set it to 0%s", scope,
				remedy,
				scope == 1 ? ", or start the program with `sonde sample --`" : "");
	}
	return xasprintf(
		"it is not dumpable, is in a user namespace outside ours, or is guarded by "
		"SELinux or AppArmor; %s, outside any container",
		remedy);
}

struct error *process_explain_refusal(pid_t pid)
{
	SCOPED(memory_drop) char *status_path = xasprintf("/proc/%d/status", pid);
	SCOPED(memory_drop) char *rule = find_rule(status_path);

	return error_new(ERROR_PERMISSION, "no permission to read process %d: %s", pid, rule);
}
