/* Saving dumps for as long as there is room for them. */
#include "cli/profiling/dump_folder.h"

#include "analysis/dump.h"
#include "cli/commands/dump.h"
#include "targets/dump/write.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

struct usage {
	uint64_t count, bytes;
};

struct error *dump_folder_prepare(const struct dump_folder *folder)
{
	SCOPED(sparse_file_release) struct sparse_file file = { .fd = -1 };

	if (mkdir(folder->path, 0700) != 0 && errno != EEXIST)
		return error_from_errno(errno, "making the folder %s", folder->path);
	return error_advise(sparse_file_create(folder->path, &file), "give -o another folder");
}

/* Counted afresh each time, so that earlier runs' dumps count and deleting one makes room. */
static struct usage measure(const char *path)
{
	struct usage used = { 0 };
	DIR *dir = opendir(path);
	struct stat status;

	if (!dir)
		return used;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (fnmatch("*.core", entry->d_name, 0) == 0 &&
		    fstatat(dirfd(dir), entry->d_name, &status, 0) == 0) {
			used.count++;
			used.bytes += (uint64_t)status.st_size;
		}
	closedir(dir);
	return used;
}

static char *unused_path(const char *folder, const struct target_info *info)
{
	SCOPED(memory_drop) char *stem = dump_name_stem(info);
	struct stat status;

	for (unsigned number = 1;; number++) {
		char *path = xasprintf("%s/%s.%u.core", folder, stem, number);

		if (lstat(path, &status) != 0)
			return path;
		free(path);
	}
}

static struct error *check_room(const struct dump_folder *folder, struct usage used, bool is_repeat)
{
	uint64_t part = is_repeat ? 2 : 1;

	if (used.count < howmany(folder->count_max, part) && used.bytes < folder->bytes_max / part)
		return NULL;
	return error_new(
		ERROR_LIMIT, "%s is %s: delete some dumps, or raise --max-dumps and --max-dump-mib",
		folder->path,
		is_repeat ? "half full, and the rest is kept for new kinds of stall" : "full");
}

char *dump_folder_save(const struct dump_folder *folder, struct session *session, struct target *t,
		       const struct look_options *options, bool is_repeat)
{
	SCOPED(sparse_file_release) struct sparse_file file = { .fd = -1 };
	SCOPED(page_log_drop) struct page_log *log = page_log_new(t);
	SCOPED(memory_drop) char *path = unused_path(folder->path, &t->info);
	SCOPED(error_drop) struct error *err = NULL;
	struct target_context context = session_target_context(session);
	struct usage used = measure(folder->path);
	bool cut_short = false;

	err = check_room(folder, used, is_repeat) ?: sparse_file_create(folder->path, &file);
	err = err ?: dump_gather(log, options, &cut_short) ?: dump_write(log, false, &context, &file);
	used.bytes += file.size;
	err = err ?: check_room(folder, used, is_repeat) ?: sparse_file_publish(&file, path);
	if (!err)
		return TAKE(path);
	warnings_add(&session->warnings, WARNING_NO_DUMP, "a stall was not dumped: %s",
		     err->message);
	return NULL;
}
