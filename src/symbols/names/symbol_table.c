/* Reading .symtab and .dynsym. */
#include "symbols/names/symbol_table.h"

/* The GNU hash table of .dynsym. */
struct gnu_hash {
	struct cursor buckets, chains;
	uint64_t bucket_count, first_hashed;
};

static size_t entry_size(const struct symbol_table *table)
{
	return table->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

uint64_t symbol_table_count(const struct symbol_table *table)
{
	return table->symbols.left / entry_size(table);
}

bool symbol_table_read(const struct symbol_table *table, uint64_t index, struct symbol_entry *out)
{
	struct cursor c = cursor_at(table->symbols, index * entry_size(table));
	struct cursor text = cursor_at(table->names, cursor_u32(&c));
	struct cursor place = table->word == 8 ? cursor_at(c, 4) : cursor_slice(&c, 8);
	struct symbol symbol = { .name = cursor_string(&text) };

	symbol.address = cursor_uint(&place, table->word);
	symbol.size = cursor_uint(&place, table->word);

	uint8_t info = cursor_u8(&c);

	cursor_u8(&c); /* st_other */

	uint16_t section = cursor_u16(&c);

	if (section == SHN_UNDEF || place.failed || !symbol.name)
		return false;
	symbol.type = GELF_ST_TYPE(info);
	*out = (struct symbol_entry){ symbol, GELF_ST_BIND(info) == STB_LOCAL, section };
	return true;
}

/* Whether the entry defines name, in any version. */
static bool defines(const struct symbol_table *table, uint64_t index, const char *name,
		    struct symbol *out)
{
	struct cursor c = cursor_at(table->symbols, index * entry_size(table));
	struct cursor text = cursor_at(table->names, cursor_u32(&c));

	if (!text.left || text.at[0] != (uint8_t)name[0])
		return false;

	size_t length = strlen(name);
	struct symbol_entry entry;

	if (text.left <= length || (text.at[length] && text.at[length] != '@') ||
	    memcmp(text.at, name, length) != 0 || !symbol_table_read(table, index, &entry))
		return false;
	*out = entry.symbol;
	return true;
}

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

static bool find_by_hash(const struct symbol_table *table, const struct gnu_hash *hashes,
			 const char *name, struct symbol *out)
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

bool symbol_table_find(const struct symbol_table *table, const char *name, struct symbol *out)
{
	/* Backwards, as global symbols come last. */
	for (uint64_t count = symbol_table_count(table); count > 0; count--)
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

/* Runs on to the end of its segment. */
static struct symbol_table uncounted_dynamic(const struct elf_image *image)
{
	return (struct symbol_table){ dynamic_table(image, DT_SYMTAB),
				      dynamic_table(image, DT_STRTAB), image->headers.word_size };
}

struct symbol_table symbol_table_dynamic(const struct elf_image *image)
{
	struct symbol_table table = uncounted_dynamic(image);
	uint64_t size = count_dynamic(image) * entry_size(&table);

	table.symbols.left = MIN(table.symbols.left, size);
	return table;
}

struct symbol_table symbol_table_full(const struct elf_image *image)
{
	Elf_Scn *section = image_section(image, ".symtab");
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return (struct symbol_table){ 0 };
	return (struct symbol_table){ image_section_bytes(image, section),
				      image_section_bytes(image,
							  elf_getscn(image->elf, header.sh_link)),
				      image->headers.word_size };
}

bool symbol_table_find_dynamic(const struct elf_image *image, const char *name, struct symbol *out)
{
	struct gnu_hash hashes;
	bool is_hashed = read_gnu_hash(image, &hashes);
	struct symbol_table table =
		is_hashed ? uncounted_dynamic(image) : symbol_table_dynamic(image);

	return is_hashed ? find_by_hash(&table, &hashes, name, out)
			 : symbol_table_find(&table, name, out);
}
