/* Finding the file that a target loaded, and checking that it is the one that ran. */
#include "symbols/files/debug_tree.h"
#include "symbols/files/debuginfod.h"
#include "symbols/files/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>

#define ONLY_DEBUG_INFO "only a debug file, which lacks the unwind tables"

/* What speaks for a candidate, apart from its build id. */
enum evidence {
	IS_MAPPED, /* the kernel says that it is the very file */
	IS_NAMED,  /* the target or the user named it */
	IS_GUESS,  /* nothing: it counts only if the build ids match */
};

struct finder {
	struct module *module;
	const struct module_origin *origin;
	struct headers loaded; /* from memory, read only where there is no build id to go by */
	/* What was wrong with the first named file of each kind. */
	char *mismatch, *unusable;
};

static void finder_drop(struct finder *finder)
{
	headers_drop(&finder->loaded);
	free(finder->mismatch);
	free(finder->unusable);
}

static bool adopt(struct finder *finder, struct elf_image *image, enum module_status status)
{
	struct module *module = finder->module;

	if (!image)
		return false;
	module->image = image;
	module->status = status;
	if (status == MODULE_VERIFIED && !module->build_id.size)
		module->build_id = image->build_id;
	return true;
}

/* Go's linker may write no build id, but it puts an id of its own in a note. */
static bool notes_agree(const struct finder *finder, const struct elf_image *image)
{
	const struct module_origin *origin = finder->origin;
	uint64_t bias = headers_bias(&finder->loaded, origin->start);
	uint8_t loaded[NOTES_MAX];

	vector_each(segment, &finder->loaded.segments) {
		if (segment->p_type != PT_NOTE)
			continue;

		struct cursor stored = image_at(image, segment->p_vaddr);
		size_t size = MIN(MIN(segment->p_filesz, stored.left), sizeof(loaded));

		size = origin->read(origin->context, segment->p_vaddr + bias, loaded, size);
		if (size && memcmp(loaded, stored.at, size) != 0)
			return false;
	}
	return true;
}

static bool looks_as_loaded(const struct finder *finder, const struct elf_image *image)
{
	return !finder->loaded.segments.count ||
	       (headers_agree(&finder->loaded, &image->headers) && notes_agree(finder, image));
}

static enum module_status judge(const struct finder *finder, const struct elf_image *image,
				enum evidence evidence)
{
	const struct build_id *wanted = &finder->origin->build_id;

	if (wanted->size)
		return build_id_equal(wanted, &image->build_id) ? MODULE_VERIFIED : MODULE_MISMATCH;
	if (evidence == IS_MAPPED)
		return MODULE_VERIFIED;
	return evidence == IS_NAMED && looks_as_loaded(finder, image) ? MODULE_UNVERIFIED
								      : MODULE_MISMATCH;
}

static char *describe_mismatch(const struct finder *finder, const struct elf_image *image)
{
	const char *name =
		strcmp(image->path, finder->origin->path) == 0 ? "the file there now" : image->path;

	if (!finder->origin->build_id.size)
		return xasprintf("%s has other headers", name);
	if (!image->build_id.size)
		return xasprintf("%s has no build id", name);
	return xasprintf("%s has build id %s", name, build_id_format(&image->build_id).text);
}

static void note_unusable(struct finder *finder, const char *root, const char *path,
			  const char *cause)
{
	SCOPED(memory_drop) char *tried = path_join(root, path);

	if (!finder->unusable)
		finder->unusable = strcmp(tried, finder->origin->path) == 0
					   ? xstrdup(cause)
					   : xasprintf("%s: %s", tried, cause);
}

static const char *describe_open_failure(int code)
{
	if (code == EINVAL)
		return "not a regular file";
	return code == ENOEXEC ? "not an ELF file" : strerror(code);
}

static bool try_file(struct finder *finder, const char *root, const char *path,
		     enum evidence evidence)
{
	SCOPED(image_drop) struct elf_image *image = image_open(root, path);
	const char *cause = image ? NULL : describe_open_failure(errno);
	enum module_status status = image ? judge(finder, image, evidence) : MODULE_MISSING;

	if (image && status != MODULE_MISMATCH && image_has_code(image))
		return adopt(finder, TAKE(image), status);
	if (evidence != IS_NAMED)
		return false;
	if (status != MODULE_MISMATCH)
		note_unusable(finder, root, path, cause ?: ONLY_DEBUG_INFO);
	else if (!finder->mismatch)
		finder->mismatch = describe_mismatch(finder, image);
	return false;
}

static bool try_beside(struct finder *finder, const char *directory, enum evidence evidence)
{
	SCOPED(memory_drop) char *path = path_join(directory, lbasename(finder->origin->path));

	return try_file(finder, NULL, path, evidence);
}

/* Since the /usr merge, a core may name /usr/lib/x where a sysroot has /lib/x, or the reverse. */
static bool try_sysroot(struct finder *finder, const char *sysroot)
{
	const char *path = finder->origin->path;
	SCOPED(memory_drop)
	char *twin = strncmp(path, "/usr/", 5) == 0 ? xstrdup(path + 4) : path_join("/usr", path);

	return try_file(finder, sysroot, path, IS_NAMED) ||
	       try_file(finder, sysroot, twin, IS_NAMED) || try_beside(finder, sysroot, IS_NAMED);
}

static bool try_paths(struct finder *finder)
{
	const struct module_origin *origin = finder->origin;
	const struct module_search *search = &finder->module->store->search;
	bool elsewhere = origin->path_is_stale || search->sysroot;

	for (const char *const *path = origin->mapped_paths; path && *path; path++)
		if (try_file(finder, NULL, *path, IS_MAPPED))
			return true;
	if (origin->path[0] == '[')
		return false;
	if (search->sysroot && try_sysroot(finder, search->sysroot))
		return true;
	if (try_file(finder, origin->root, origin->path, elsewhere ? IS_GUESS : IS_NAMED) ||
	    (origin->root && try_file(finder, NULL, origin->path, IS_GUESS)))
		return true;

	SCOPED(memory_drop) char *exe_directory = search->exe ? path_directory(search->exe) : NULL;

	return exe_directory && try_beside(finder, exe_directory, IS_GUESS);
}

static bool try_kept_file(struct finder *finder)
{
	const struct module_origin *origin = finder->origin;
	SCOPED(image_drop)
	struct elf_image *image =
		origin->read_kept
			? image_read(origin->read_kept, origin->kept_context, origin->kept_size)
			: NULL;

	return image && judge(finder, image, IS_MAPPED) == MODULE_VERIFIED &&
	       adopt(finder, TAKE(image), MODULE_VERIFIED);
}

static bool try_build_id(struct finder *finder)
{
	struct module *module = finder->module;
	struct elf_image *image = debug_tree_find(module, &module->build_id, image_has_code);

	if (!image)
		image = debug_tree_search(module->store, &module->build_id, image_has_code);
	if (!image)
		image = debuginfod_fetch_program(module->store, &module->build_id);
	return adopt(finder, image, MODULE_VERIFIED);
}

static size_t read_own_memory(void *fd, uint64_t address, void *buffer, size_t size)
{
	ssize_t got = pread(*(const int *)fd, buffer, size, (off_t)address);

	return (size_t)MAX(got, 0);
}

/* Saved stacks and recordings hold no vdso, but under the same kernel sonde's own is the same. */
static bool try_vdso(struct finder *finder)
{
	const struct module_origin *origin = finder->origin;

	if (origin->read && adopt(finder, image_copy(origin->read, origin->context, origin->start),
				  MODULE_VERIFIED))
		return true;

	SCOPED(fd_drop) int memory = file_open(AT_FDCWD, "/proc/self/mem", O_RDONLY);
	SCOPED(image_drop)
	struct elf_image *own = image_copy(read_own_memory, &memory, getauxval(AT_SYSINFO_EHDR));

	return own && judge(finder, own, IS_GUESS) == MODULE_VERIFIED &&
	       adopt(finder, TAKE(own), MODULE_VERIFIED);
}

static char *describe_identity(const struct module *module)
{
	if (!module->build_id.size)
		return xasprintf("%s (no build id)", module->path);
	return xasprintf("%s (build id %s)", module->path, build_id_format(&module->build_id).text);
}

static void explain_failure(struct finder *finder)
{
	struct module *module = finder->module;
	SCOPED(memory_drop) char *identity = describe_identity(module);
	const char *remedy = module->is_main ? "--exe FILE, --sysroot DIR, --debug-dir DIR"
					     : "--sysroot DIR, --debug-dir DIR";
	const char *cause = finder->origin->path_is_stale ? "it was deleted or replaced"
							  : "no file has that build id";

	module->status = finder->mismatch ? MODULE_MISMATCH : MODULE_MISSING;
	if (image_lacked_memory())
		warnings_add(&module->problems, WARNING_MISSING_FILE,
			     "%s can't be read: " IMAGE_NO_MEMORY, identity);
	else if (finder->mismatch)
		warnings_add(&module->problems, WARNING_FILE_MISMATCH,
			     "mismatch: the target ran %s, but %s, so its names are not used; "
			     "supply the file that ran with %s or --debuginfod",
			     identity, finder->mismatch, remedy);
	else
		warnings_add(&module->problems, WARNING_MISSING_FILE,
			     "%s is missing: %s; supply it with %s or --debuginfod", identity,
			     finder->unusable ?: cause, remedy);
}

/* The user must hear that --exe was refused, even though the right file turned up elsewhere. */
static void explain_refused_exe(struct module *module, const char *mismatch, const char *unusable)
{
	SCOPED(memory_drop) char *identity = describe_identity(module);
	const char *used = module->image->path ?: "the dump's own copy";

	if (mismatch)
		module_warn(module, WARNING_FILE_MISMATCH,
			    "mismatch: the target ran %s, but %s; using %s instead of --exe",
			    identity, mismatch, used);
	/* The program's debug file is a fine --exe, once the program itself is found. */
	else if (unusable && !strstr(unusable, ONLY_DEBUG_INFO))
		module_warn(module, WARNING_MISSING_FILE, "cannot use --exe %s; using %s instead",
			    unusable, used);
}

static enum evidence evidence_for_exe(const struct module_origin *origin, const char *exe)
{
	bool same_name = strcmp(lbasename(exe), lbasename(origin->path)) == 0;

	return origin->is_one_of_several && !same_name ? IS_GUESS : IS_NAMED;
}

void module_find_file(struct module *module, const struct module_origin *origin)
{
	SCOPED(finder_drop) struct finder finder = { .module = module, .origin = origin };
	const char *exe = origin->is_main ? module->store->search.exe : NULL;

	image_lacked_memory();
	if (strcmp(origin->path, "[vdso]") == 0 && try_vdso(&finder))
		return;
	if (!origin->build_id.size && origin->read)
		headers_read(origin->read, origin->context, origin->start, &finder.loaded);
	if (exe && try_file(&finder, NULL, exe, evidence_for_exe(origin, exe)))
		return;

	const char *exe_mismatch = finder.mismatch, *exe_unusable = finder.unusable;

	if (try_paths(&finder) || try_kept_file(&finder) || try_build_id(&finder)) {
		explain_refused_exe(module, exe_mismatch, exe_unusable);
		return;
	}
	explain_failure(&finder);
	if (origin->read)
		module->image = image_copy(origin->read, origin->context, origin->start);
}
