/* Looking a symbol up by name in the module's own image, at once and without an index. */
#include "symbols/store.h"

/* A symbol table and its strings. */
struct table {
	struct cursor symbols, names;
	size_t word;
};

/* The GNU hash table of .dynsym. */
struct gnu_hash {
	struct cursor buckets, chains;
	uint64_t bucket_count, first_hashed;
};

static size_t entry_size(const struct table *table)
{
	return table->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

/* False unless the entry defines a symbol. */
static bool read_entry(const struct table *table, uint64_t index, struct symbol *out)
{
	struct cursor c = cursor_at(table->symbols, index * entry_size(table));
	struct cursor text = cursor_at(table->names, cursor_u32(&c));
	struct cursor place = table->word == 8 ? cursor_at(c, 4) : cursor_slice(&c, 8);
	struct symbol symbol = { .name = cursor_string(&text) };

	symbol.address = cursor_uint(&place, table->word);
	symbol.size = cursor_uint(&place, table->word);
	symbol.type = GELF_ST_TYPE(cursor_u8(&c));
	cursor_u8(&c); /* st_other */
	if (cursor_u16(&c) == SHN_UNDEF || place.failed || !symbol.name)
		return false;
	*out = symbol;
	return true;
}

/* Whether the entry defines name, in any version. */
static bool defines(const struct table *table, uint64_t index, const char *name, struct symbol *out)
{
	struct cursor c = cursor_at(table->symbols, index * entry_size(table));
	struct cursor text = cursor_at(table->names, cursor_u32(&c));

	if (!text.left || text.at[0] != (uint8_t)name[0])
		return false;

	size_t length = strlen(name);

	return text.left > length && (!text.at[length] || text.at[length] == '@') &&
	       memcmp(text.at, name, length) == 0 && read_entry(table, index, out);
}

/* Through the program headers, since a copy from memory has no sections. */
static struct cursor dynamic_table(const struct elf_image *image, uint64_t wanted)
{
	const GElf_Phdr *dynamic = headers_find(&image->headers, PT_DYNAMIC);
	struct cursor c = dynamic ? image_at(image, dynamic->p_vaddr) : cursor_over(NULL, 0);

	for (uint64_t tag; (tag = cursor_uint(&c, image->headers.word_size)) != DT_NULL;) {
		uint64_t address = cursor_uint(&c, image->headers.word_size);

		if (tag == wanted)
			return image_at(image, address);
	}
	return (struct cursor){ .failed = true };
}

static bool read_gnu_hash(const struct elf_image *image, struct gnu_hash *out)
{
	struct cursor c = dynamic_table(image, DT_GNU_HASH);

	out->bucket_count = cursor_u32(&c);
	out->first_hashed = cursor_u32(&c);
	uint64_t filter_words = cursor_u32(&c);
	cursor_take(&c, 4 + filter_words * image->headers.word_size);
	out->buckets = cursor_slice(&c, 4 * out->bucket_count);
	out->chains = c;
	return !c.failed && out->bucket_count;
}

/* The hashes of the symbols from index on; the last of a bucket's is odd. */
static struct cursor chain_from(const struct gnu_hash *hashes, uint64_t index)
{
	if (!index || index < hashes->first_hashed)
		return (struct cursor){ .failed = true };
	return cursor_at(hashes->chains, 4 * (index - hashes->first_hashed));
}

static bool find_by_hash(const struct table *table, const struct gnu_hash *hashes, const char *name,
			 struct symbol *out)
{
	uint32_t hash = (uint32_t)elf_gnu_hash(name), entry = 0;
	struct cursor bucket = cursor_at(hashes->buckets, 4 * (hash % hashes->bucket_count));
	uint64_t index = cursor_u32(&bucket);

	for (struct cursor c = chain_from(hashes, index); c.left && !(entry & 1); index++) {
		entry = cursor_u32(&c);
		if ((entry | 1) == (hash | 1) && defines(table, index, name, out))
			return true;
	}
	return false;
}

static bool find_by_scan(const struct table *table, const char *name, struct symbol *out)
{
	/* Backwards, as global symbols come last. */
	for (uint64_t count = table->symbols.left / entry_size(table); count > 0; count--)
		if (defines(table, count - 1, name, out))
			return true;
	return false;
}

/* Nothing states the size of .dynsym but its hash table. */
static uint64_t count_dynamic(const struct elf_image *image)
{
	struct gnu_hash hashes;
	uint64_t last = 0;

	if (!read_gnu_hash(image, &hashes)) {
		struct cursor count = cursor_at(dynamic_table(image, DT_HASH), 4);

		return cursor_u32(&count);
	}
	while (hashes.buckets.left) {
		uint32_t first = cursor_u32(&hashes.buckets);

		last = MAX(last, first);
	}
	for (struct cursor c = chain_from(&hashes, last); c.left && !(cursor_u32(&c) & 1);)
		last++;
	return last + 1;
}

/* Runs on to the end of its segment, unless it is counted. */
static struct table dynsym(const struct elf_image *image, bool counted)
{
	struct table table = { dynamic_table(image, DT_SYMTAB), dynamic_table(image, DT_STRTAB),
			       image->headers.word_size };
	uint64_t size = counted ? count_dynamic(image) * entry_size(&table) : UINT64_MAX;

	table.symbols.left = MIN(table.symbols.left, size);
	return table;
}

static struct table symtab(const struct elf_image *image)
{
	Elf_Scn *section = image_section(image, ".symtab");
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return (struct table){ 0 };
	return (struct table){ image_section_bytes(image, section),
			       image_section_bytes(image, elf_getscn(image->elf, header.sh_link)),
			       image->headers.word_size };
}

bool module_anchor(struct module *module, const char *name, struct symbol *out)
{
	struct gnu_hash hashes;

	if (!module->image)
		return false;

	bool is_hashed = read_gnu_hash(module->image, &hashes);
	struct table table = dynsym(module->image, !is_hashed);

	if (is_hashed ? find_by_hash(&table, &hashes, name, out) : find_by_scan(&table, name, out))
		return true;
	table = symtab(module->image);
	return find_by_scan(&table, name, out);
}

void module_each_anchor(struct module *module,
			bool (*visit)(void *context, const struct symbol *symbol), void *context)
{
	struct symbol symbol;

	if (!module->image)
		return;

	const struct table tables[] = { dynsym(module->image, true), symtab(module->image) };

	for (const struct table *table = tables; table < tables + ARRAY_SIZE(tables); table++)
		for (uint64_t i = 1; i < table->symbols.left / entry_size(table); i++)
			if (read_entry(table, i, &symbol) && !visit(context, &symbol))
				return;
}
