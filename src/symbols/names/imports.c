/* Reading a module's dynamic relocations. */
#include "symbols/names/imports.h"

#include <gelf.h>

#define STUB_SIZE 16
#define STUB_INSTRUCTIONS_MAX 3

struct section {
	Elf_Scn *scn;
	GElf_Shdr header;
	const char *name;
};

/* Start with a zeroed section. */
static bool next_section(Elf *elf, struct section *section)
{
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names) != 0)
		return false;
	while ((section->scn = elf_nextscn(elf, section->scn))) {
		if (!gelf_getshdr(section->scn, &section->header))
			continue;
		section->name = elf_strptr(elf, names, section->header.sh_name);
		if (section->name && (section->header.sh_flags & SHF_ALLOC))
			return true;
	}
	return false;
}

static bool section_at(Elf *elf, uint64_t address, struct section *section)
{
	*section = (struct section){ 0 };
	while (next_section(elf, section))
		if (section->header.sh_type == SHT_PROGBITS &&
		    address - section->header.sh_addr < section->header.sh_size)
			return true;
	return false;
}

static bool relocation_at(const struct section *section, int index, GElf_Rela *out)
{
	GElf_Rel plain;

	if (section->header.sh_type == SHT_RELA)
		return gelf_getrela(elf_getdata(section->scn, NULL), index, out);
	if (section->header.sh_type != SHT_REL ||
	    !gelf_getrel(elf_getdata(section->scn, NULL), index, &plain))
		return false;
	*out = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

/* The name of a symbol table's entry, or NULL past its end. */
static const char *symbol_at(Elf *elf, Elf_Scn *table, uint64_t index, GElf_Sym *symbol)
{
	GElf_Shdr header;

	if (!gelf_getshdr(table, &header) ||
	    !gelf_getsym(elf_getdata(table, NULL), (int)index, symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol->st_name);
}

static const char *relocation_symbol(Elf *elf, const struct section *section,
				     const GElf_Rela *relocation)
{
	GElf_Sym symbol;

	return symbol_at(elf, elf_getscn(elf, section->header.sh_link),
			 GELF_R_SYM(relocation->r_info), &symbol);
}

static char *relocation_name(struct module *module, const struct section *section,
			     const GElf_Rela *relocation)
{
	const char *name = relocation_symbol(module_elf(module), section, relocation);
	uint64_t addend = (uint64_t)relocation->r_addend;
	struct symbol own;

	if (name && *name)
		return symbol_demangle(name) ?: xstrdup(name);
	/* One with no symbol refers to the module itself, as for an ifunc. */
	return module_symbol_at(module, addend, &own) && own.address == addend ? xstrdup(own.name)
									       : NULL;
}

char *import_at_slot(struct module *module, uint64_t address)
{
	Elf *elf = module_elf(module);
	struct section section;
	GElf_Rela relocation;

	if (!section_at(elf, address, &section) || strncmp(section.name, ".got", 4) != 0)
		return NULL;
	for (section.scn = NULL; next_section(elf, &section);)
		for (int i = 0; relocation_at(&section, i, &relocation); i++)
			if (relocation.r_offset == address)
				return relocation_name(module, &section, &relocation);
	return NULL;
}

/*
 * Where a stub reaches its slot through a register, its position tells which slot that is, since
 * stubs and slots are laid out in the same order. 0 if the table isn't of that plain kind.
 */
static uint64_t slot_by_position(Elf *elf, const struct section *plt, uint64_t address)
{
	uint64_t first_slot = UINT64_MAX, reserved = STUB_SIZE;
	struct section section = { 0 };
	GElf_Rela relocation;
	GElf_Ehdr header;
	int count = 0;

	if (!gelf_getehdr(elf, &header) || strcmp(plt->name, ".plt.got") == 0)
		return 0;
	if (strcmp(plt->name, ".plt.sec") == 0)
		reserved = 0;
	else if (header.e_machine == EM_AARCH64)
		reserved *= 2;
	while (next_section(elf, &section))
		if (!strcmp(section.name, ".rela.plt") || !strcmp(section.name, ".rel.plt"))
			for (; relocation_at(&section, count, &relocation); count++)
				first_slot = MIN(first_slot, relocation.r_offset);
	if (plt->header.sh_size != reserved + (uint64_t)count * STUB_SIZE ||
	    address < plt->header.sh_addr + reserved)
		return 0;
	return first_slot + (address - plt->header.sh_addr - reserved) / STUB_SIZE *
				    gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT);
}

char *import_at_stub(struct module *module, struct decoder *decoder, uint64_t address)
{
	struct instruction step = { .address = address };
	struct section plt;

	if (!section_at(module_elf(module), address, &plt) || !strstr(plt.name, "plt"))
		return NULL;
	for (int i = 0; i < STUB_INSTRUCTIONS_MAX && step.flow == FLOW_NEXT; i++) {
		uint64_t next = step.address + step.size;

		if (!decoder_decode(decoder, module_bytes(module, next), next, &step))
			return NULL;
	}
	if (step.flow == FLOW_JUMP && step.memory)
		return import_at_slot(module, step.memory);
	return import_at_slot(module, slot_by_position(module_elf(module), &plt, address));
}

bool module_exports(struct module *module, const char *name)
{
	Elf *elf = module_elf(module);
	const char *found;
	GElf_Sym symbol;

	for (struct section section = { 0 }; next_section(elf, &section);)
		for (uint64_t i = 0; section.header.sh_type == SHT_DYNSYM &&
				     (found = symbol_at(elf, section.scn, i, &symbol));
		     i++)
			if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
			    symbol.st_shndx != SHN_UNDEF && strcmp(found, name) == 0)
				return true;
	return false;
}

static bool find_relocation(struct module *module, const char *name, bool is_copy,
			    uint64_t *address)
{
	Elf *elf = module_elf(module);
	GElf_Rela relocation;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return false;
	/* i386 numbers these two as x86-64 does. */
	uint64_t type = header.e_machine == EM_AARCH64
				? (is_copy ? R_AARCH64_COPY : R_AARCH64_GLOB_DAT)
				: (is_copy ? R_X86_64_COPY : R_X86_64_GLOB_DAT);

	for (struct section section = { 0 }; next_section(elf, &section);)
		for (int i = 0; relocation_at(&section, i, &relocation); i++)
			if (GELF_R_TYPE(relocation.r_info) == type &&
			    strcmp(relocation_symbol(elf, &section, &relocation) ?: "", name) ==
				    0) {
				*address = relocation.r_offset;
				return true;
			}
	return false;
}

bool import_slot_of(struct module *module, const char *name, uint64_t *address)
{
	return find_relocation(module, name, false, address);
}

bool import_copy_of(struct module *module, const char *name, uint64_t *address)
{
	return find_relocation(module, name, true, address);
}
