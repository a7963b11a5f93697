/* Finding a function's bounds from .eh_frame, which libdw reads but doesn't give out. */
#include "frames/site.h"

#include <dwarf.h>
#include <gelf.h>

/* Reads a 32-bit offset from base. Every linker encodes these tables so. */
static uint64_t take_relative(struct cursor *c, uint64_t base)
{
	return base + (uint64_t)sign_extend(cursor_u32(c), 4);
}

/* Whether the entry at `entry` describes a function that holds address. Gives its size too. */
static bool entry_covers(struct module *module, uint64_t entry, uint64_t address,
			 struct code_range *out, uint64_t *size)
{
	struct cursor c = module_bytes(module, entry);
	uint32_t length = cursor_u32(&c);
	bool is_function = cursor_u32(&c) != 0;

	out->start = take_relative(&c, entry + 8);
	out->end = out->start + cursor_u32(&c);
	*size = c.failed || length == 0 ? 0 : length + UINT64_C(4);
	return *size && is_function && out->start <= address && address < out->end;
}

static bool search_index(struct module *module, uint64_t index, uint64_t address,
			 struct code_range *out)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct cursor table = module_bytes(module, index);
	const void *header = cursor_take(&table, sizeof(usual) + 4);
	uint64_t low = 0, high = cursor_u32(&table), entry = 0, size;

	if (table.failed || memcmp(header, usual, sizeof(usual)) != 0)
		return false;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		struct cursor row = cursor_at(table, middle * 8);

		if (take_relative(&row, index) <= address) {
			entry = take_relative(&row, index);
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return entry && entry_covers(module, entry, address, out, &size);
}

/* A static program has no index. */
static bool search_section(struct module *module, uint64_t address, struct code_range *out)
{
	uint64_t start, total;

	if (!module_section(module, ".eh_frame", &start, &total))
		return false;
	for (uint64_t at = 0, size = 1; size && at < total; at += size)
		if (entry_covers(module, start + at, address, out, &size))
			return true;
	return false;
}

bool function_range(struct module *module, uint64_t address, struct code_range *out)
{
	Elf *elf = module_elf(module);
	GElf_Phdr header;

	for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_GNU_EH_FRAME)
			return search_index(module, header.p_vaddr, address, out);
	return search_section(module, address, out);
}
