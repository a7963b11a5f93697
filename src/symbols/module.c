/* What a module's own image gives: its identity, layout, bytes and .eh_frame. */
#include "symbols/store.h"

/* The largest page of any supported machine. */
#define PAGE_MAX 65536

void module_report(struct module *module)
{
	vector_each(problem, &module->problems.list)
		warnings_repeat(module->store->warnings, *problem);
}

const char *module_path(const struct module *module)
{
	return module->path;
}

const char *module_file_name(const struct module *module)
{
	return module ? module->file_name : "";
}

const struct build_id *module_build_id(const struct module *module)
{
	return &module->build_id;
}

bool module_is_main(const struct module *module)
{
	return module->is_main;
}

enum module_status module_status(const struct module *module)
{
	return module->status;
}

const char *module_file_path(const struct module *module)
{
	return module->image ? module->image->path : NULL;
}

int module_open_file(const struct module *module)
{
	return module->image ? image_reopen(module->image) : -1;
}

/*
 * lld and mold start a segment in the file page where the last one ends, so an offset alone may
 * fit two. A segment of the right kind wins, and then one that holds the offset itself.
 */
static int segment_fit(const GElf_Phdr *segment, uint64_t file_offset, bool executable)
{
	bool starts_later = segment->p_offset > file_offset;

	if (segment->p_type != PT_LOAD ||
	    (starts_later ? segment->p_offset - file_offset >= PAGE_MAX
			  : file_offset - segment->p_offset >= segment->p_filesz))
		return 0;
	return 1 + !starts_later + 2 * (executable == !!(segment->p_flags & PF_X));
}

bool module_bias(struct module *module, uint64_t address, uint64_t file_offset, bool executable,
		 uint64_t *bias)
{
	int best = 0;

	if (!module->image)
		return false;
	vector_each(segment, &module->image->headers.segments) {
		int fit = segment_fit(segment, file_offset, executable);

		if (fit > best) {
			best = fit;
			*bias = address - file_offset - (segment->p_vaddr - segment->p_offset);
		}
	}
	return best > 0;
}

struct cursor module_bytes(struct module *module, uint64_t address)
{
	return module->image ? image_at(module->image, address) : (struct cursor){ .failed = true };
}

struct cursor module_file_bytes(struct module *module, uint64_t file_offset)
{
	const struct elf_image *image = module->image;

	if (!image || image->present || file_offset >= image->size)
		return (struct cursor){ .failed = true };
	return cursor_over(image->bytes + file_offset, image->size - file_offset);
}

bool module_section(struct module *module, const char *name, uint64_t *address, uint64_t *size)
{
	GElf_Shdr header;

	if (!module->image || !gelf_getshdr(image_section(module->image, name), &header))
		return false;
	*address = header.sh_addr;
	*size = header.sh_size;
	return true;
}

Elf *module_elf(struct module *module)
{
	return module->image ? module->image->elf : NULL;
}

Dwarf_CFI *module_eh_frame(struct module *module)
{
	module_report(module);
	if (!module->tried_eh_frame && module->image)
		module->eh_frame = dwarf_getcfi_elf(module->image->elf);
	module->tried_eh_frame = true;
	return module->eh_frame;
}
