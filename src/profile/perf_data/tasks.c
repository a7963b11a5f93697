/* Replaying the records that change a process or a thread. */
#include "profile/perf_data/tasks.h"

#include "targets/perf/sample.h"

#include <sys/sysmacros.h>

static void end_process(struct recorded_process *process)
{
	runtimes_free(TAKE(process->runtimes));
	target_close(TAKE(process->target));
}

void tasks_release(struct tasks *tasks)
{
	map_each(struct recorded_process, process, &tasks->processes)
		end_process(process);
	map_free(&tasks->processes);
	map_free(&tasks->threads);
}

struct recorded_process *tasks_process(struct tasks *tasks, pid_t pid)
{
	struct recorded_process *process =
		map_obtain_u64(&tasks->processes, (uint32_t)pid, sizeof(*process), NULL);
	struct target_context context = { .modules = profile_modules(tasks->profile),
					  .warnings = profile_warnings(tasks->profile) };

	process->target = process->target ?: sample_target_new(pid, &context);
	return process;
}

struct recorded_thread *tasks_thread(struct tasks *tasks, pid_t pid, pid_t tid)
{
	pid_t ids[] = { pid, tid };
	bool added;
	struct recorded_thread *thread =
		map_obtain(&tasks->threads, ids, sizeof(ids), sizeof(*thread), &added);

	if (added)
		*thread = (struct recorded_thread){ pid, tid, .name = tid ? NULL : "swapper" };
	return thread;
}

struct profile_thread *tasks_shown_thread(struct tasks *tasks, struct recorded_thread *thread)
{
	if (!thread->shown) {
		thread->shown = profile_thread(tasks->profile, thread->pid, thread->tid);
		profile_name_thread(tasks->profile, thread->shown, thread->name);
	}
	return thread->shown;
}

static void rename_thread(struct tasks *tasks, struct recorded_thread *thread, const char *name)
{
	thread->name = profile_text(tasks->profile, name);
	if (thread->shown)
		profile_name_thread(tasks->profile, thread->shown, name);
}

/* What a fork and an exit both start with. */
struct kinship {
	pid_t pid, parent_pid, tid, parent_tid;
};

static bool read_kinship(struct cursor c, struct kinship *out)
{
	out->pid = (pid_t)cursor_u32(&c);
	out->parent_pid = (pid_t)cursor_u32(&c);
	out->tid = (pid_t)cursor_u32(&c);
	out->parent_tid = (pid_t)cursor_u32(&c);
	return !c.failed;
}

struct recorded_thread *tasks_fork(struct tasks *tasks, const struct perf_record *record)
{
	struct kinship ids;

	if (!read_kinship(record->body, &ids))
		return NULL;

	struct recorded_thread *thread = tasks_thread(tasks, ids.pid, ids.tid);

	rename_thread(tasks, thread, tasks_thread(tasks, ids.parent_pid, ids.parent_tid)->name);
	/* For a process that ran before it, perf makes up a fork and then gives every mapping. */
	if (ids.pid != ids.parent_pid && !(record->misc & PERF_RECORD_MISC_FORK_EXEC)) {
		struct recorded_process *child = tasks_process(tasks, ids.pid);

		end_process(child);
		child->target =
			sample_target_fork(tasks_process(tasks, ids.parent_pid)->target, ids.pid);
	}
	return thread;
}

struct recorded_thread *tasks_exit(struct tasks *tasks, const struct perf_record *record)
{
	struct kinship ids;

	if (!read_kinship(record->body, &ids))
		return NULL;
	/* The mappings stay, since other threads may outlive the first. */
	if (ids.pid == ids.tid)
		runtimes_free(TAKE(tasks_process(tasks, ids.pid)->runtimes));
	return tasks_thread(tasks, ids.pid, ids.tid);
}

struct recorded_thread *tasks_comm(struct tasks *tasks, const struct perf_record *record)
{
	struct cursor c = record->body;
	pid_t pid = (pid_t)cursor_u32(&c), tid = (pid_t)cursor_u32(&c);
	const char *name = cursor_string(&c);

	if (!name)
		return NULL;
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		end_process(tasks_process(tasks, pid));

	struct recorded_thread *thread = tasks_thread(tasks, pid, tid);

	rename_thread(tasks, thread, name);
	return thread;
}

static void take_identity(struct cursor *c, uint16_t misc, struct recorded_file *out)
{
	struct cursor room = cursor_slice(c, 3 * sizeof(uint64_t));

	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)cursor_u32(&room);
		const void *bytes = cursor_take(&room, size);

		if (bytes)
			memcpy(out->build_id.bytes, bytes, out->build_id.size = size);
	} else {
		uint32_t major = cursor_u32(&room);

		out->device = makedev(major, cursor_u32(&room));
		out->inode = cursor_u64(&room);
		out->generation = cursor_u64(&room);
	}
}

static bool is_anonymous(const char *name)
{
	static const char *const prefixes[] = { "//", "/dev/zero", "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return *name == '\0';
}

bool tasks_mmap(struct tasks *tasks, const struct perf_record *record)
{
	struct cursor c = record->body;
	pid_t pid = (pid_t)(uint32_t)cursor_u64(&c);
	uint64_t start = cursor_u64(&c), size = cursor_u64(&c);
	struct mapping mapping = { .start = start, .end = start + size, .offset = cursor_u64(&c) };
	struct recorded_file identity = { 0 };
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	mapping.protection =
		PROT_READ | (record->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC);
	if (record->type == PERF_RECORD_MMAP2) {
		take_identity(&c, record->misc, &identity);
		mapping.protection = (int)cursor_u32(&c);
		mapping.shared = cursor_u32(&c) & MAP_SHARED;
	}

	const char *name = cursor_string(&c);

	if (!name)
		return false;
	if (mode == PERF_RECORD_MISC_KERNEL)
		kernel_add_mapping(tasks->kernel, name, start, size, mapping.offset,
				   identity.build_id.size ? &identity.build_id : NULL);
	if (mode != PERF_RECORD_MISC_USER)
		return true;

	size_t length = strlen(name);
	const struct build_id *listed = map_find(&tasks->description->build_ids, name, length);

	if (listed && !identity.build_id.size)
		identity.build_id = *listed;

	SCOPED(memory_drop) char *path = xstrndup(name, length);

	mapping.deleted = path_cut_deleted(path);
	mapping.path = is_anonymous(path) ? NULL : path;
	sample_target_map(tasks_process(tasks, pid)->target, &mapping, &identity);
	return true;
}
