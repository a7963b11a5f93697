/* The target that keeps all that is read through it. */
#include "targets/dump/page_log.h"

#include "targets/dump/format.h"

#include <sys/stat.h>
#include <unistd.h>

static struct page_log *log_of(struct target *t)
{
	return (struct page_log *)t;
}

/* Until it is frozen, the latest reading of a page is the one that a walk relied on. */
static struct logged_page *obtain_page(struct page_log *log, uint64_t address)
{
	struct logged_page *page = map_find_u64(&log->pages, address);
	struct logged_page fresh;

	if (page && !target_is_live(&log->target))
		return page;
	if (!target_read(log->live, address, fresh.bytes, PAGE_BYTES))
		return NULL;
	fresh.address = address;
	page = map_obtain_u64(&log->pages, address, sizeof(*page), NULL);
	*page = fresh;
	return page;
}

static size_t log_read(struct target *t, uint64_t address, void *buffer, size_t size)
{
	const struct logged_page *page;
	size_t done = 0;

	while (done < size && (page = obtain_page(log_of(t), PAGE_DOWN(address + done)))) {
		size_t skip = address + done - page->address;
		size_t count = MIN(size - done, PAGE_BYTES - skip);

		memcpy((uint8_t *)buffer + done, page->bytes + skip, count);
		done += count;
	}
	return done;
}

static bool log_descriptor(struct target *t, int fd, struct descriptor *out)
{
	struct page_log *log = log_of(t);
	struct logged_descriptor *logged = map_find_u64(&log->descriptors, (uint64_t)fd);

	if (!logged) {
		if (!target_descriptor(log->live, fd, out))
			return false;
		logged = map_obtain_u64(&log->descriptors, (uint64_t)fd, sizeof(*logged), NULL);
		*logged = (struct logged_descriptor){ fd, *out };
	}
	*out = logged->descriptor;
	out->name = out->name ? xstrdup(out->name) : NULL;
	return true;
}

static pid_t log_own_id(struct target *t, pid_t inner_id)
{
	struct page_log *log = log_of(t);
	bool added;
	struct logged_id *id = map_obtain_u64(&log->ids, (uint64_t)inner_id, sizeof(*id), &added);

	if (added)
		*id = (struct logged_id){ inner_id, target_own_id(log->live, inner_id) };
	return id->own_id;
}

static struct error *live_list_threads(struct target *t, struct tid_list *tids)
{
	return target_list_threads(log_of(t)->live, tids);
}

static void live_capture(struct target *t, const struct capture_request *request,
			 struct thread_snapshot *const *threads, size_t count)
{
	struct capture_request whole = *request;

	/* A debugger wants each thread's descriptor and thread-locals too. */
	whole.frames_only = false;
	target_capture(log_of(t)->live, &whole, threads, count);
}

static bool live_has_run(struct target *t, const struct thread_snapshot *thread)
{
	return target_has_run(log_of(t)->live, thread);
}

static struct error *live_refresh(struct target *t)
{
	const struct target_ops *ops = t->ops;
	struct error *err = target_refresh(log_of(t)->live);

	*t = *log_of(t)->live;
	t->ops = ops;
	return err;
}

static const struct target_ops live_ops = {
	.list_threads = live_list_threads,
	.capture = live_capture,
	.read = log_read,
	.refresh = live_refresh,
	.has_run = live_has_run,
	.descriptor = log_descriptor,
	.own_id = log_own_id,
};

static struct error *frozen_list_threads(struct target *t, struct tid_list *tids)
{
	tids->count = 0;
	map_each(struct logged_thread, thread, &log_of(t)->threads)
		vector_push(tids, thread->snapshot.tid);
	return NULL;
}

static void frozen_capture(struct target *t, UNUSED const struct capture_request *request,
			   struct thread_snapshot *const *threads, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct logged_thread *logged =
			map_find_u64(&log_of(t)->threads, (uint64_t)threads[i]->tid);

		if (!logged)
			continue;
		*threads[i] = logged->snapshot;
		threads[i]->source = logged->snapshot.registers.known ? SOURCE_SAVED : SOURCE_NONE;
		threads[i]->kernel_frames = NULL;
	}
}

static bool frozen_has_run(struct target *t, const struct thread_snapshot *thread)
{
	const struct logged_thread *logged =
		map_find_u64(&log_of(t)->threads, (uint64_t)thread->tid);

	return logged && logged->has_run;
}

static const struct target_ops frozen_ops = {
	.list_threads = frozen_list_threads,
	.capture = frozen_capture,
	.read = log_read,
	.has_run = frozen_has_run,
	.descriptor = log_descriptor,
	.own_id = log_own_id,
};

struct page_log *page_log_new(struct target *live)
{
	struct page_log *log = xmalloc(sizeof(*log));

	*log = (struct page_log){ .target = *live, .live = live };
	log->target.ops = &live_ops;
	return log;
}

void page_log_free(struct page_log *log)
{
	if (!log)
		return;
	map_each(struct logged_descriptor, logged, &log->descriptors)
		free(logged->descriptor.name);
	map_each(struct logged_thread, thread, &log->threads)
		snapshot_release(&thread->snapshot);
	vector_each(file, &log->files)
		close(file->fd);
	vector_free(&log->files);
	map_free(&log->pages);
	map_free(&log->descriptors);
	map_free(&log->ids);
	map_free(&log->threads);
	free(log);
}

void page_log_freeze(struct page_log *log, double time)
{
	log->target.ops = &frozen_ops;
	log->target.info.kind = TARGET_CORE;
	log->target.info.time = time;
}

static void overlay(struct page_log *log, const struct stack_copy *stack)
{
	for (size_t done = 0, count; stack->bytes && done < stack->size; done += count) {
		struct logged_page *page = obtain_page(log, PAGE_DOWN(stack->start + done));
		size_t skip = (stack->start + done) % PAGE_BYTES;

		count = MIN(stack->size - done, PAGE_BYTES - skip);
		if (page)
			memcpy(page->bytes + skip, stack->bytes + done, count);
	}
}

struct logged_thread *page_log_add_thread(struct page_log *log,
					  const struct thread_snapshot *thread)
{
	bool added;
	struct logged_thread *logged =
		map_obtain_u64(&log->threads, (uint64_t)thread->tid, sizeof(*logged), &added);

	if (!added)
		return logged;
	logged->snapshot = *thread;
	logged->snapshot.stack = (struct stack_copy){ 0 };
	if (thread->kernel_frames)
		logged->snapshot.kernel_frames = xstrdup(thread->kernel_frames);
	overlay(log, &thread->stack);
	return logged;
}

void page_log_keep(struct page_log *log, uint64_t start, uint64_t end)
{
	for (uint64_t address = PAGE_DOWN(start); address < end && obtain_page(log, address);)
		address += PAGE_BYTES;
}

bool page_log_keep_file(struct page_log *log, const struct image *image)
{
	int fd = module_open_file(image->module);
	struct stat status;

	/* The module's own warning has said that its file is missing. */
	if (fd < 0)
		return false;
	if (fstat(fd, &status) == 0 &&
	    (uint64_t)status.st_size <= DUMP_FILE_BYTES_MAX - log->file_bytes) {
		vector_push(&log->files, (struct logged_file){ image->first.start,
							       (uint64_t)status.st_size, fd });
		log->file_bytes += (uint64_t)status.st_size;
		return true;
	}
	close(fd);
	warnings_add(log->target.warnings, WARNING_MISSING_FILE,
		     "%s was deleted or replaced, and is too large to keep in the dump; copy %s "
		     "while the process lives",
		     image->first.path, module_file_path(image->module));
	return false;
}
