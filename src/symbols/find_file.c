/* Finding the file that a target loaded, and checking that it is the one that ran. */
#include "symbols/debug_tree.h"
#include "symbols/debuginfod.h"
#include "symbols/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>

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
	char *mismatch;        /* what was wrong with the first file that was named and refused */
	int open_errno;        /* why the first that was named could not be opened */
};

static void finder_drop(struct finder *finder)
{
	headers_drop(&finder->loaded);
	free(finder->mismatch);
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

static enum module_status judge(const struct finder *finder, const struct elf_image *image,
				enum evidence evidence)
{
	const struct build_id *wanted = &finder->origin->build_id;

	if (wanted->size)
		return build_id_equal(wanted, &image->build_id) ? MODULE_VERIFIED : MODULE_MISMATCH;
	if (evidence == IS_MAPPED)
		return MODULE_VERIFIED;
	if (evidence == IS_GUESS ||
	    (finder->loaded.segments.count && !headers_agree(&finder->loaded, &image->headers)))
		return MODULE_MISMATCH;
	return MODULE_UNVERIFIED;
}

static char *describe_mismatch(const struct finder *finder, const struct elf_image *image)
{
	if (!finder->origin->build_id.size)
		return xasprintf("%s is laid out differently", image->path);
	if (!image->build_id.size)
		return xasprintf("%s has no build id", image->path);
	return xasprintf("%s has build id %s", image->path, build_id_format(&image->build_id).text);
}

static bool try_file(struct finder *finder, const char *root, const char *path,
		     enum evidence evidence)
{
	SCOPED(image_drop) struct elf_image *image = image_open(root, path);

	if (!image) {
		if (evidence == IS_NAMED && !finder->open_errno)
			finder->open_errno = errno;
		return false;
	}

	enum module_status status = judge(finder, image, evidence);

	if (status != MODULE_MISMATCH)
		return image_has_code(image) && adopt(finder, TAKE(image), status);
	if (evidence == IS_NAMED && !finder->mismatch)
		finder->mismatch = describe_mismatch(finder, image);
	return false;
}

static bool try_beside(struct finder *finder, const char *directory, enum evidence evidence)
{
	SCOPED(memory_drop) char *path = path_join(directory, lbasename(finder->origin->path));

	return try_file(finder, NULL, path, evidence);
}

/* A core names /usr/lib/x where a sysroot from before the /usr merge has /lib/x, and the reverse.
 */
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

	if (origin->read &&
	    adopt(finder, image_copy(origin->read, origin->context, origin->start), MODULE_VERIFIED))
		return true;

	SCOPED(fd_drop) int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	SCOPED(image_drop) struct elf_image *own =
		image_copy(read_own_memory, &memory, getauxval(AT_SYSINFO_EHDR));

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
	const char *cause = finder->origin->path_is_stale   ? "it was deleted or replaced"
			    : finder->open_errno == EINVAL  ? "not a regular file"
			    : finder->open_errno == ENOEXEC ? "not an ELF file"
			    : finder->open_errno            ? strerror(finder->open_errno)
							    : "no file has that build id";

	module->status = finder->mismatch ? MODULE_MISMATCH : MODULE_MISSING;
	if (finder->mismatch)
		warnings_add(&module->problems, "file-mismatch",
			     "mismatch: the target ran %s, but %s, so its names are not used; "
			     "supply the file that ran with %s or --debuginfod",
			     identity, finder->mismatch, remedy);
	else
		warnings_add(&module->problems, "missing-file",
			     "%s is missing: %s; supply it with %s or --debuginfod", identity,
			     cause, remedy);
}

/* The user must hear that --exe was refused, even though the right file turned up elsewhere. */
static void explain_refused_exe(const struct finder *finder, const char *mismatch, int open_errno)
{
	struct module *module = finder->module;
	SCOPED(memory_drop) char *identity = describe_identity(module);

	if (mismatch)
		module_warn(module, "file-mismatch",
			    "mismatch: the target ran %s, but %s; using %s instead of --exe",
			    identity, mismatch, module->image->path);
	else if (open_errno)
		module_warn(module, "missing-file", "cannot use --exe %s: %s; using %s instead",
			    module->store->search.exe, strerror(open_errno), module->image->path);
}

void module_find_file(struct module *module, const struct module_origin *origin)
{
	SCOPED(finder_drop) struct finder finder = { .module = module, .origin = origin };
	const char *exe = origin->is_main ? module->store->search.exe : NULL;

	if (strcmp(origin->path, "[vdso]") == 0 && try_vdso(&finder))
		return;
	if (!origin->build_id.size && origin->read)
		headers_read(origin->read, origin->context, origin->start, &finder.loaded);
	if (exe && try_file(&finder, NULL, exe, IS_NAMED))
		return;

	const char *exe_mismatch = finder.mismatch;
	int exe_errno = finder.open_errno;

	if (try_paths(&finder) || try_build_id(&finder)) {
		explain_refused_exe(&finder, exe_mismatch, exe_errno);
		return;
	}
	explain_failure(&finder);
	if (origin->read)
		module->image = image_copy(origin->read, origin->context, origin->start);
}
