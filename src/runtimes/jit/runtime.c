/*
 * The walker for any JIT that describes its code for perf: it finds the target's perf map and
 * jitdump, and names frames from them. Stepping is left to the frame-pointer walker.
 */
#include "base/duration.h"
#include "targets/live/family.h"
#include "base/file.h"
#include "runtimes/runtime.h"
#include "symbols/names/jit_map.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>

#define CLOCK_SLACK_S 2

struct jit_file {
	enum jit_format format;
	struct jit_map *map; /* NULL while there is no file to trust */
	struct stat status;  /* when it was last read */
};

/* Whose files to look for. */
struct identity {
	pid_t inner_pid;
	uid_t uid;
	double started; /* in seconds since the epoch; 0 if unknown */
};

struct jit {
	struct target *target;
	bool fresh; /* the files have been read in this look */
	struct identity identity;
	struct jit_file dump, perf_map;
};

/* A file can appear at any time, so nothing is looked for until a frame needs it. */
static void *jit_open(struct target *t)
{
	struct jit *jit = xmalloc(sizeof(*jit));

	*jit = (struct jit){ .target = t,
			     .dump.format = JIT_DUMP,
			     .perf_map.format = JIT_PERF_MAP };
	return jit;
}

static void jit_close(void *state)
{
	struct jit *jit = state;

	jit_map_free(jit->dump.map);
	jit_map_free(jit->perf_map.map);
	free(jit);
}

static void jit_begin(void *state)
{
	((struct jit *)state)->fresh = false;
}

static struct identity identify(const struct target *t)
{
	struct identity identity = { t->info.pid, (uid_t)target_auxv(t, AT_EUID), 0 };
	struct kinship kin;

	if (target_is_live(t) && family_read(t->info.pid, &kin)) {
		identity.inner_pid = kin.inner_id;
		identity.uid = kin.file_uid;
		identity.started = family_start_time(t->info.pid);
	}
	return identity;
}

/* Anyone can put a file in /tmp, and pids are used again. */
static const char *reason_to_distrust(const struct identity *identity, const struct stat *status)
{
	if (!S_ISREG(status->st_mode))
		return "it is not a regular file";
	if (status->st_uid != identity->uid && status->st_uid != 0 && status->st_uid != geteuid())
		return "it belongs to another user than the process";
	if ((double)status->st_mtime + CLOCK_SLACK_S < identity->started)
		return "it is older than the process";
	return NULL;
}

static struct error *read_file(struct jit *jit, struct jit_file *file, int pinned)
{
	struct stat status;
	char path[32];

	if (fstat(pinned, &status) != 0)
		return error_from_errno(errno, "examining it");

	const char *reason = reason_to_distrust(&jit->identity, &status);
	bool same = file->map && status.st_dev == file->status.st_dev &&
		    status.st_ino == file->status.st_ino;

	if (reason)
		return error_new(ERROR_PERMISSION, "%s", reason);
	if (same && status.st_size == file->status.st_size)
		return NULL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", pinned);

	SCOPED(fd_drop) int fd = file_open_regular(AT_FDCWD, path);

	if (fd < 0)
		return error_from_errno(errno, "opening it");
	if (!same || status.st_size < file->status.st_size) {
		jit_map_free(file->map);
		file->map = jit_map_new(file->format);
	}
	file->status = status;
	return jit_map_update(file->map, fd);
}

/* False if there is no such file under root. */
static bool update_file(struct jit *jit, struct jit_file *file, const char *root, const char *name)
{
	SCOPED(memory_drop) char *path = xasprintf("%s%s", root, name);
	SCOPED(fd_drop) int pinned = file_open(AT_FDCWD, path, O_PATH | O_NOFOLLOW);

	if (pinned < 0)
		return false;

	SCOPED(error_drop) struct error *err = read_file(jit, file, pinned);

	if (err)
		warnings_add(jit->target->warnings, WARNING_JIT_FILE,
			     "JIT code may lack the names in %s: %s", name, err->message);
	return true;
}

/* A JIT maps its jitdump for the very purpose of being found so. */
static const char *dump_path(const struct target *t)
{
	size_t count;
	const struct mapping *mappings = address_space_mappings(t->space, &count);

	for (size_t i = 0; i < count; i++)
		if (mappings[i].path && !mappings[i].deleted &&
		    fnmatch("jit-[0-9]*.dump", lbasename(mappings[i].path), 0) == 0)
			return mappings[i].path;
	return NULL;
}

static void update_files(struct jit *jit)
{
	const struct target *t = jit->target;
	const char *root = t->root ?: "", *dump = dump_path(t);
	char perf_map[32];

	if (!jit->identity.inner_pid)
		jit->identity = identify(t);
	snprintf(perf_map, sizeof(perf_map), "/tmp/perf-%d.map", jit->identity.inner_pid);
	update_file(jit, &jit->perf_map, root, perf_map);
	/* After a chroot, the kernel gives a mapping's path from our root and not the target's. */
	if (dump && !update_file(jit, &jit->dump, root, dump))
		update_file(jit, &jit->dump, "", dump);
	jit->fresh = true;
}

static bool name_from(const struct jit_file *file, struct walk *walk)
{
	const struct target *t = walk->target;
	struct frame *frame = walk_frame(walk);
	uint64_t time = file->format == JIT_DUMP ? walk->thread->recorded_at : 0;
	const struct location *location =
		file->map
			? jit_map_find(file->map, frame->pc - frame->is_caller,
				       time ?: JIT_TIME_LATEST, module_store_locations(t->modules))
			: NULL;

	if (!location)
		return false;
	walk_name_frame(walk, location);
	/* Nothing but a pid ties the file to a process that is gone, or to that moment. */
	frame->guessed |= !target_is_live(t) && !time;
	return true;
}

static void jit_name(void *state, struct walk *walk)
{
	struct jit *jit = state;
	const struct frame *frame = walk_frame(walk);

	if (frame->module || frame->named_by_runtime)
		return;
	if (!jit->fresh)
		update_files(jit);
	if (!name_from(&jit->dump, walk))
		name_from(&jit->perf_map, walk);
}

static enum step jit_step(void *state, struct walk *walk, UNUSED struct caller *caller)
{
	jit_name(state, walk);
	return STEP_NOT_MINE;
}

const struct runtime jit_runtime = {
	.name = "jit",
	.open = jit_open,
	.close = jit_close,
	.begin = jit_begin,
	.walker = &(const struct walker){ .id = WALKER_FP,
					  .step = jit_step,
					  .name = jit_name,
					  .ignores_modules = true },
};
