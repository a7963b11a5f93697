/* The live-process back end: opening one through /proc, its memory, threads and images. */
#include "targets/live/process.h"
#include "targets/live/family.h"

#include "arch/saved_state.h"
#include "base/duration.h"
#include "base/file.h"
#include "base/helper.h"
#include "targets/live/sample.h"
#include "targets/tenancy.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/uio.h>

/*
 * A refresh or a listing this soon after opening would only repeat its work. The time covers the
 * lead with which cli/many/opener.c opens processes.
 */
#define JUST_OPENED_NS (50 * NS_PER_MS)

/* Listing so many takes as long as reading their mappings, so the two are done at once. */
#define MANY_THREADS 200

struct task_path {
	char text[96];
};

static struct task_path task_path(pid_t tid, const char *name)
{
	struct task_path path;

	snprintf(path.text, sizeof(path.text), "%d/%s", tid, name);
	return path;
}

ssize_t process_read_task_file(const struct process *process, pid_t tid, const char *name,
			       char *buffer, size_t capacity)
{
	return file_read_short(process->tasks, task_path(tid, name).text, buffer, capacity);
}

static struct error *has_exited(pid_t pid)
{
	return error_new(ERROR_NOT_FOUND,
			 "process %d has exited; look for its core, if it left one", pid);
}

static bool is_just_opened(const struct process *process)
{
	return clock_now() - process->opened_at < JUST_OPENED_NS;
}

static bool read_thread_list(const struct process *process, struct tid_list *tids)
{
	DIR *dir = file_open_directory(process->tasks, ".");

	if (!dir)
		return false;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (entry->d_name[0] != '.')
			vector_push(tids, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(dir);
	return true;
}

static struct error *process_list_threads(struct target *t, struct tid_list *tids)
{
	struct process *process = process_of(t);

	if (is_just_opened(process) && process->first_threads.count)
		vector_each(tid, &process->first_threads)
			vector_push(tids, *tid);
	else if (!read_thread_list(process, tids) && errno != ENOENT && errno != ESRCH)
		return error_from_errno(errno, "listing the threads of %d", t->info.pid);
	process->first_threads.count = 0;
	return tids->count ? NULL : has_exited(t->info.pid);
}

static ssize_t read_by_call(pid_t tid, uint64_t address, void *buffer, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the target's */
	struct iovec ours = { buffer, size }, theirs = { (void *)(uintptr_t)address, size };

	return process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
}

static size_t process_read(struct target *t, uint64_t address, void *buffer, size_t size)
{
	const struct process *process = process_of(t);

	if (address > INT64_MAX)
		return 0;

	ssize_t got = process->memory >= 0
			      ? pread(process->memory, buffer, size, (off_t)address)
			      : read_by_call(process->living_tid, address, buffer, size);

	return (size_t)MAX(got, 0);
}

/* Another user's mem takes CAP_DAC_READ_SEARCH too, but the call takes only CAP_SYS_PTRACE. */
static bool may_read_by_call(pid_t tid)
{
	return read_by_call(tid, 0, &(char){ 0 }, 1) >= 0 || errno == EFAULT;
}

/* The ELF header gives the machine. It is read from memory, as the file may be closed to us. */
static const struct arch *find_arch(struct process *process)
{
	size_t count;
	const struct mapping *mappings = address_space_mappings(process->target.space, &count);
	Elf32_Ehdr header;

	/* From the top, where the vdso or the loader is, rather than some file mapped as data. */
	while (count-- > 0) {
		const struct image *image = mappings[count].image;

		if (image && image->has_code &&
		    target_read(&process->target, image->first.start, &header, sizeof(header)) &&
		    memcmp(header.e_ident, ELFMAG, SELFMAG) == 0)
			return arch_for_elf(header.e_machine,
					    header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
	}
	return process->target.info.arch ?: arch_host();
}

/* Reads the process's image through one thread. Gives 0, or an errno that is ESRCH if it's dead. */
static int read_image_through(struct process *process, pid_t tid)
{
	struct target *t = &process->target;
	SCOPED(fd_drop)
	int memory = file_open(process->tasks, task_path(tid, "mem").text, O_RDONLY);
	int failure = memory < 0 ? errno : 0;

	if (failure && !(failure == EACCES && may_read_by_call(tid)))
		return failure == ENOENT || process_thread_state(process, tid) == THREAD_ZOMBIE
			       ? ESRCH
			       : failure;

	SCOPED(memory_drop) char *maps = proc_read(process->tasks, task_path(tid, "maps").text);

	if (!maps || !*maps)
		return maps || errno == ENOENT ? ESRCH : errno;
	fd_drop(&process->memory);
	process->memory = memory;
	memory = -1;
	process->living_tid = tid;
	process->exe_inode = 0;
	process_parse_maps(t->space, maps);

	char auxv[AUXV_BYTES_MAX];
	ssize_t size = process_read_task_file(process, tid, "auxv", auxv, sizeof(auxv));

	target_set_auxv(t, auxv, (size_t)MAX(size, 0));
	size = process_read_task_file(process, t->info.pid, "comm", t->info.name,
				      sizeof(t->info.name));
	t->info.name[MAX(size - 1, 0)] = '\0';
	return 0;
}

/* These never change, so they are read once for all processes. Each is zeroed if unknown. */
static struct {
	struct stat root;
	char *mounts, *pids;
} own;

static void read_own_namespaces(void)
{
	stat("/", &own.root);
	own.mounts = file_read_link(AT_FDCWD, "/proc/self/ns/mnt");
	own.pids = file_read_link(AT_FDCWD, "/proc/self/ns/pid");
}

static bool has_other_root(const struct process *process)
{
	struct stat theirs;

	return own.root.st_ino &&
	       fstatat(process->tasks, task_path(process->living_tid, "root").text, &theirs, 0) ==
		       0 &&
	       (theirs.st_dev != own.root.st_dev || theirs.st_ino != own.root.st_ino);
}

/* By the link's text, since following it makes the kernel build an inode. */
static bool has_other_namespace(const struct process *process, const char *name, const char *ours)
{
	SCOPED(memory_drop)
	char *theirs = file_read_link(process->tasks, task_path(process->living_tid, name).text);

	return ours && theirs && strcmp(ours, theirs) != 0;
}

static void read_namespaces(struct process *process)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_own_namespaces);
	free(TAKE(process->target.root));
	if (has_other_namespace(process, "ns/mnt", own.mounts) || has_other_root(process))
		process->target.root = xasprintf("/proc/%d/root", process->living_tid);
}

/* Few looks need to know, and a process never moves to another. */
static bool is_in_other_pid_namespace(struct process *process)
{
	if (process->pid_namespace == NAMESPACE_UNKNOWN)
		process->pid_namespace = has_other_namespace(process, "ns/pid", own.pids)
						 ? NAMESPACE_OTHER
						 : NAMESPACE_OURS;
	return process->pid_namespace == NAMESPACE_OTHER;
}

/* Only a stopped thread tells the mask, but the main stack lies near the top of the addresses. */
static uint64_t signature_bits(struct target *t)
{
	size_t count;
	const struct mapping *mappings = address_space_mappings(t->space, &count);

	return count ? arch_default_tag_bits(t->info.arch, mappings[count - 1].end - 1) : 0;
}

static struct error *process_refresh(struct target *t)
{
	struct process *process = process_of(t);
	SCOPED(vector_drop) struct tid_list tids = { 0 };

	if (is_just_opened(process))
		return NULL;

	socket_table_release(&process->sockets);

	int failure = read_image_through(process, t->info.pid);

	if (failure == ESRCH)
		error_free(process_list_threads(t, &tids));
	for (size_t i = 0; failure == ESRCH && i < tids.count; i++)
		failure = read_image_through(process, tids.items[i]);
	if (failure == EACCES || failure == EPERM)
		return process_explain_refusal(t->info.pid);
	if (failure)
		return failure == ESRCH
			       ? has_exited(t->info.pid)
			       : error_from_errno(failure, "reading process %d", t->info.pid);
	read_namespaces(process);

	const struct arch *arch = find_arch(process);

	if (!arch)
		return error_new(ERROR_UNSUPPORTED,
				 "process %d runs code of a machine that sonde can't read",
				 t->info.pid);
	t->info.arch = arch;
	if (!t->auxv.count)
		process_read_auxv_from_stack(process);
	t->pointer_tag_bits = signature_bits(t);
	target_place_images(t);
	return NULL;
}

static void process_capture(struct target *t, const struct capture_request *request,
			    struct thread_snapshot *const *threads, size_t count)
{
	struct process *process = process_of(t);

	process->opened_at = 0;
	if (request->way == CAPTURE_PEEK)
		process_peek_threads(process, request, threads, count);
	else if (request->way == CAPTURE_SAMPLE)
		process_sample_threads(t, request, threads, count);
	else
		process_stop_threads(process, request, threads, count);
}

static bool process_descriptor(struct target *t, int fd, struct descriptor *out)
{
	return descriptor_describe(&process_of(t)->sockets, process_of(t)->living_tid, fd, out);
}

static pid_t innermost_id(pid_t tid)
{
	struct kinship kin;

	return family_read(tid, &kin) ? kin.inner_id : 0;
}

static pid_t process_own_id(struct target *t, pid_t inner_id)
{
	struct process *process = process_of(t);
	SCOPED(vector_drop) struct tid_list tids = { 0 };

	if (inner_id <= 0 || !is_in_other_pid_namespace(process))
		return inner_id;

	const pid_t *known = map_find_u64(&process->own_ids, (uint64_t)inner_id);

	if (known && (*known == 0 || innermost_id(*known) == inner_id))
		return *known;
	map_free(&process->own_ids);
	error_free(process_list_threads(t, &tids));
	vector_each(tid, &tids)
		*(pid_t *)map_obtain_u64(&process->own_ids, (uint64_t)innermost_id(*tid),
					 sizeof(pid_t), NULL) = *tid;
	return *(pid_t *)map_obtain_u64(&process->own_ids, (uint64_t)inner_id, sizeof(pid_t), NULL);
}

static void process_load_image(void *context, struct image *image)
{
	struct process *process = context;
	const struct mapping *first = &image->first;
	SCOPED(memory_drop)
	char *mapped = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->living_tid,
				 first->start, first->end);
	SCOPED(memory_drop) char *exe = xasprintf("/proc/%d/exe", process->living_tid);
	struct stat status;

	if (!process->exe_inode && stat(exe, &status) == 0)
		process->exe_inode = status.st_ino;

	bool is_exe = first->inode && first->inode == process->exe_inode;
	const char *const paths[] = { mapped, is_exe ? exe : NULL, NULL };

	/* Reading a mapped device could act on it. */
	if (first->shared && !image->has_code)
		return;
	target_load_image(
		&process->target, image,
		(struct module_origin){ .root = process->target.root, .mapped_paths = paths });

	/* Another library may have come between the reading of the mappings and that of its mark.
	 */
	SCOPED(memory_drop) char *now = image->mark ? file_read_link(AT_FDCWD, mapped) : NULL;

	if (now)
		path_cut_deleted(now);
	if (now && strcmp(now, first->path) != 0)
		tenancy_set_stale(&process->target, image);
}

static void process_close(struct target *t)
{
	struct process *process = process_of(t);

	fd_drop(&process->tasks);
	fd_drop(&process->memory);
	map_free(&process->own_ids);
	vector_free(&process->first_threads);
	socket_table_release(&process->sockets);
	free(process);
}

static const struct target_ops process_ops = {
	.close = process_close,
	.list_threads = process_list_threads,
	.capture = process_capture,
	.read = process_read,
	.refresh = process_refresh,
	.has_run = process_has_run,
	.descriptor = process_descriptor,
	.own_id = process_own_id,
	.reads_in_any_thread = true,
};

/* The process that has a thread of that id. */
static struct error *find_process(pid_t id, pid_t *pid)
{
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/status", id);
	SCOPED(memory_drop) char *status = proc_read(AT_FDCWD, path);

	if (!status && id > 0 && (kill(id, 0) == 0 || errno == EPERM))
		return error_new(ERROR_PERMISSION,
				 "/proc does not show process %d: it is unmounted, or mounted with "
				 "hidepid; run sonde as root",
				 id);
	if (!status)
		return error_new(
			ERROR_NOT_FOUND,
			"no such process: %d; check the pid with ps, or write ./%d for a file", id,
			id);
	*pid = (pid_t)strtol(proc_status_field(status, "Tgid"), NULL, 10);
	return NULL;
}

static void *list_first_threads(void *context)
{
	struct process *process = context;

	read_thread_list(process, &process->first_threads);
	return NULL;
}

struct error *process_open(pid_t pid, const struct target_context *context, struct target **out)
{
	struct proc_stat stat;
	bool has_stat = proc_stat_read(AT_FDCWD, pid, &stat);
	uint64_t threads = has_stat ? proc_stat_number(&stat, STAT_THREADS) : 0;
	struct error *err = threads == 1 ? NULL : find_process(pid, &pid);

	if (err)
		return err;
	if (pid == getpid())
		return error_new(ERROR_UNSUPPORTED, "process %d is this sonde; give another", pid);
	if (has_stat && proc_stat_is_kernel_thread(&stat))
		return error_new(ERROR_UNSUPPORTED,
				 "%d is a kernel thread, with no user stack; read /proc/%d/stack",
				 pid, pid);

	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/task", pid);
	struct process *process = xcalloc(1, sizeof(*process));
	SCOPED(target_drop) struct target *t = &process->target;

	*t = (struct target){
		.ops = &process_ops,
		.info = { .kind = TARGET_PROCESS, .pid = pid },
		.space = address_space_new(process_load_image, process),
		.modules = context->modules,
		.warnings = context->warnings,
	};
	process->memory = -1;
	process->tasks = file_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
	if (process->tasks < 0)
		return errno == ENOENT ? has_exited(pid) : process_explain_refusal(pid);

	pthread_t lister;
	bool has_lister =
		threads >= MANY_THREADS && helper_start(&lister, list_first_threads, process);

	err = process_refresh(t);
	if (has_lister)
		pthread_join(lister, NULL);
	if (err)
		return err;
	if (threads == 1)
		vector_push(&process->first_threads, pid);
	process->opened_at = clock_now();
	*out = TAKE(t);
	return NULL;
}
