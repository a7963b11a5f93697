/*
 * The modules of a core that has no NT_FILE note, as old kernels and qemu write them: the
 * executable from the auxiliary vector, the rest from the dynamic loader's list. qemu leaves out
 * the images' headers too. They then come from the files, which have no build id to be checked
 * against, only the addresses that the loader recorded.
 */
#include "targets/core/core.h"
#include "targets/link_map.h"

#include <limits.h>

#define IMAGE_SEGMENTS_MAX 64

static struct module *find_file(struct core *core, const char *path, bool is_main)
{
	return module_obtain(core->target.modules,
			     &(struct module_origin){ .path = path, .is_main = is_main });
}

static void name_loads(struct core *core, const char *path, const struct headers *headers,
		       uint64_t bias)
{
	vector_each(load, &headers->segments)
		if (load->p_type == PT_LOAD)
			core_name_mapping(
				core, (struct mapping){
					      .start = PAGE_DOWN(bias + load->p_vaddr),
					      .end = PAGE_UP(bias + load->p_vaddr + load->p_filesz),
					      .offset = PAGE_DOWN(load->p_offset),
					      .path = path,
				      });
}

/* For an image of which nothing is known but where it starts and one address inside it. */
static void name_roughly(struct core *core, const char *path, uint64_t start, uint64_t inside)
{
	const struct core_segment *first = core_segment_at(core, start);
	const struct core_segment *last = core_segment_at(core, inside);

	if (!first || !last || last - first >= IMAGE_SEGMENTS_MAX)
		return;
	for (const struct core_segment *segment = first; segment <= last; segment++) {
		uint64_t from = MAX(segment->start, start);

		core_name_mapping(core, (struct mapping){ .start = from,
							  .end = segment->end,
							  .offset = from - start,
							  .path = path });
	}
}

static bool is_for_this_machine(const struct core *core, const struct headers *headers)
{
	return arch_for_elf(headers->machine, headers->word_size) == core->target.info.arch;
}

static void warn_of_mismatch(struct core *core, struct module *module, const char *option)
{
	warnings_add(
		core->target.warnings, WARNING_FILE_MISMATCH,
		"mismatch: %s is not laid out as the file that ran, so its names are not used; "
		"supply the right one with %s",
		module_file_path(module), option);
}

static void name_library(struct core *core, const char *path, const struct link_map_entry *entry)
{
	SCOPED(headers_drop) struct headers headers = { 0 };

	if (headers_read(core_read_saved, core, entry->bias, &headers)) {
		name_loads(core, path, &headers, entry->bias);
		return;
	}
	struct module *module = find_file(core, path, false);

	if (!headers_read(core_read_module_file, module, 0, &headers))
		name_roughly(core, path, entry->bias, entry->dynamic);
	else if (is_for_this_machine(core, &headers) &&
		 headers_dynamic_address(&headers, entry->bias) == entry->dynamic)
		name_loads(core, path, &headers, entry->bias);
	else
		warn_of_mismatch(core, module, "--sysroot");
}

struct executable {
	struct module *module; /* NULL if its headers were in the core */
	uint64_t bias, dynamic;
};

static char *library_path(struct core *core, const struct executable *executable, uint64_t address)
{
	char *path = target_read_string(&core->target, address, PATH_MAX);

	if (path || !executable->module)
		return path;
	/* The loader's own name lies in the executable's first page. */
	struct cursor bytes = module_bytes(executable->module, address - executable->bias);
	const char *text = cursor_string(&bytes);

	return text ? xstrndup(text, PATH_MAX) : NULL;
}

static void name_libraries(struct core *core, const struct executable *executable)
{
	SCOPED(vector_drop)
	struct link_map_list list = link_map_read(&core->target, executable->dynamic);
	uint64_t vdso = target_auxv(&core->target, AT_SYSINFO_EHDR);

	vector_each(entry, &list) {
		SCOPED(memory_drop) char *path = library_path(core, executable, entry->name);

		if (path && *path && entry->dynamic != executable->dynamic && entry->bias != vdso)
			name_library(core, path, entry);
	}
}

static char *executable_path(struct core *core)
{
	struct target *t = &core->target;
	char *path = target_read_string(t, target_auxv(t, AT_EXECFN), PATH_MAX);

	if (path && *path)
		return path;
	free(path);
	return xstrdup(core->command && *core->command ? core->command : "executable");
}

/* Whether a file's headers fit what the kernel told the program of its own. */
static bool fits_auxv(struct core *core, const struct headers *headers, uint64_t bias)
{
	uint64_t start = target_auxv(&core->target, AT_PHDR) - headers->segments_offset;

	return is_for_this_machine(core, headers) && headers_bias(headers, start) == bias &&
	       headers->segments.count == target_auxv(&core->target, AT_PHNUM);
}

void core_follow_loader(struct core *core)
{
	struct target *t = &core->target;
	uint64_t start = PAGE_DOWN(target_auxv(t, AT_PHDR)), entry = target_auxv(t, AT_ENTRY);
	SCOPED(memory_drop) char *path = executable_path(core);
	SCOPED(headers_drop) struct headers headers = { 0 };
	struct executable executable = { 0 };

	if (!start)
		return;
	if (!headers_read(core_read_saved, core, start, &headers)) {
		executable.module = find_file(core, path, true);
		if (!headers_read(core_read_module_file, executable.module, 0, &headers)) {
			name_roughly(core, path, start, entry);
			return;
		}
	}
	executable.bias = entry - headers.entry;
	if (executable.module && !fits_auxv(core, &headers, executable.bias)) {
		warn_of_mismatch(core, executable.module, "--exe");
		return;
	}
	name_loads(core, path, &headers, executable.bias);
	executable.dynamic = headers_dynamic_address(&headers, executable.bias);
	if (executable.dynamic)
		name_libraries(core, &executable);
}
