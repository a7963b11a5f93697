/* Making values, reading them and taking them apart. */
#include "analysis/values/value.h"

#include "frames/expression.h"

#include <math.h>

/* The most members that one search looks at, as corrupt classes can derive from themselves. */
#define SEARCH_STEPS_MAX 20000

struct value value_at(struct focus *focus, const struct type *type, uint64_t address)
{
	return (struct value){ .type = type_complete(focus->catalog, type),
			       .in_memory = true,
			       .address = arch_address(focus->target->info.arch, address) };
}

struct value value_absent(const struct type *type, enum absence absence)
{
	return (struct value){ .type = type, .absence = absence };
}

struct value value_lacking(const struct type *type, const struct value *operand,
			   enum absence absence)
{
	return (struct value){ .type = type, .absence = absence, .address = operand->address };
}

struct value value_void(struct focus *focus)
{
	return value_absent(type_basic(focus->catalog, TYPE_VOID, 1, false), ABSENT_UNSUPPORTED);
}

struct value value_from_bytes(const struct type *type, const void *bytes, uint64_t size)
{
	return (struct value){
		.type = type, .bytes = bytes, .size = size, .gap = ABSENT_OPTIMIZED_OUT
	};
}

struct value value_from_integer(struct focus *focus, const struct type *type, uint64_t bits)
{
	uint64_t *words = focus_allocate(focus, 2 * sizeof(*words));

	words[0] = htole64(bits);
	words[1] = type->is_signed && (int64_t)bits < 0 ? UINT64_MAX : 0;
	return value_from_bytes(type, words, 2 * sizeof(*words));
}

struct value value_from_real(struct focus *focus, double real)
{
	uint64_t bits;

	memcpy(&bits, &real, sizeof(bits));
	return value_from_integer(focus, type_basic(focus->catalog, TYPE_FLOAT, 8, false), bits);
}

void bits_copy(uint8_t *to, uint64_t to_offset, const uint8_t *from, uint64_t from_offset,
	       uint64_t count)
{
	for (uint64_t end = to_offset + count; to_offset < end; to_offset++, from_offset++) {
		unsigned bit = from[from_offset / 8] >> from_offset % 8 & 1;

		to[to_offset / 8] =
			(to[to_offset / 8] & ~(1 << to_offset % 8)) | bit << to_offset % 8;
	}
}

enum absence value_read(struct focus *focus, const struct value *value, uint64_t offset,
			void *buffer, size_t size)
{
	if (value->absence)
		return value->absence;
	if (value->in_memory)
		return focus_read(focus, value->address + offset, buffer, size);
	if (offset > value->size || size > value->size - offset)
		return value->gap;
	for (size_t i = 0; value->known && i < size; i++)
		if (value->known[offset + i] != UINT8_MAX)
			return value->gap;
	memcpy(buffer, value->bytes + offset, size);
	return PRESENT;
}

enum absence value_integer(struct focus *focus, const struct value *value, uint64_t *out)
{
	uint8_t bytes[sizeof(*out)] = { 0 };
	struct cursor c = cursor_over(bytes, sizeof(bytes));
	uint64_t size = value->type->size;
	enum absence absence = size > sizeof(bytes) ? ABSENT_UNSUPPORTED
						    : value_read(focus, value, 0, bytes, size);

	*out = cursor_u64(&c);
	if (value->type->is_signed)
		*out = (uint64_t)sign_extend(*out, size);
	return absence;
}

/* x87's format and IEEE's quadruple both have a sign and 15 bits of exponent. */
static long double wide_real(uint64_t significand, uint16_t top)
{
	int exponent = top & 0x7fff;
	long double magnitude = ldexpl(significand, MAX(exponent, 1) - 16383 - 63);

	if (exponent == 0x7fff)
		magnitude = significand << 1 ? NAN : INFINITY;
	return top & 0x8000 ? -magnitude : magnitude;
}

static bool is_x87(struct focus *focus, const struct type *type)
{
	Dwarf_Die die = type->die;

	return focus->target->info.arch->elf_machine != EM_AARCH64 &&
	       !strstr(dwarf_diename(&die) ?: "", "128");
}

enum absence value_real(struct focus *focus, const struct value *value, long double *out)
{
	union {
		float narrow;
		double wide;
		uint64_t words[2];
	} raw = { .words = { 0 } };
	uint64_t size = value->type->size;
	bool x87 = size > 8 && is_x87(focus, value->type);

	if (size != 4 && size != 8 && size != 16 && !x87)
		return ABSENT_UNSUPPORTED;
	enum absence absence = value_read(focus, value, 0, &raw, x87 ? 10 : size);
	uint16_t top = raw.words[1] >> 48;

	if (size <= 8)
		*out = size == 4 ? raw.narrow : raw.wide;
	else if (x87)
		*out = wide_real(raw.words[0], (uint16_t)raw.words[1]);
	else
		*out = wide_real((uint64_t)((top & 0x7fff) != 0) << 63 | raw.words[1] << 16 >> 1 |
					 raw.words[0] >> 49,
				 top);
	return absence;
}

struct value value_part(struct focus *focus, struct value whole, const struct type *type,
			uint64_t offset)
{
	if (whole.absence)
		return value_lacking(type, &whole, whole.absence);
	if (whole.in_memory)
		return value_at(focus, type, whole.address + offset);
	if (offset > whole.size)
		return value_absent(type, whole.gap);
	whole.type = type;
	whole.bytes += offset;
	whole.known = whole.known ? whole.known + offset : NULL;
	whole.size -= offset;
	return whole;
}

static struct value bit_field(struct focus *focus, struct value record, const struct member *member)
{
	uint64_t shift = member->bit_offset % 8, count = member->bit_size;
	uint64_t bits = 0, known = UINT64_MAX;
	uint8_t bytes[sizeof(bits) + 1];
	struct value part = value_part(focus, record, member->type, member->bit_offset / 8);
	const uint8_t *mask = TAKE(part.known); /* the field's neighbours may be gone */

	if (count > 64)
		return value_absent(member->type, ABSENT_UNSUPPORTED);
	enum absence absence = value_read(focus, &part, 0, bytes, (shift + count + 7) / 8);

	if (!absence && mask)
		bits_copy((uint8_t *)&known, 0, mask, shift, count);
	if (absence || known != UINT64_MAX)
		return value_lacking(member->type, &part, absence ?: part.gap);
	bits_copy((uint8_t *)&bits, 0, bytes, shift, count);
	bits = le64toh(bits);
	if (member->type->is_signed)
		bits = (uint64_t)((int64_t)(bits << (64 - count)) >> (64 - count));
	return value_from_integer(focus, member->type, bits);
}

static bool read_memory(void *focus, uint64_t address, void *buffer, size_t size)
{
	return focus_read(focus, address, buffer, size) == PRESENT;
}

static struct value virtual_base(struct focus *focus, struct value record, struct member member)
{
	struct expression_context context = { .arch = focus->target->info.arch,
					      .registers = &(struct registers){ 0 },
					      .read = read_memory,
					      .context = focus,
					      .object = record.address };
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	uint64_t address;
	bool is_value;

	if (!record.in_memory ||
	    dwarf_getlocation(dwarf_attr(&member.die, DW_AT_data_member_location, &attribute), &ops,
			      &count) != 0)
		return value_lacking(member.type, &record, record.absence ?: ABSENT_UNSUPPORTED);
	if (expression_evaluate(ops, count, &context, &address, &is_value) != EXPRESSION_OK)
		return value_lacking(member.type, &record, ABSENT_UNREADABLE);
	return value_at(focus, member.type, address);
}

struct value value_member(struct focus *focus, struct value record, const struct member *member)
{
	if (member->is_virtual)
		return virtual_base(focus, record, *member);
	if (member->bit_size)
		return bit_field(focus, record, member);
	return value_part(focus, record, member->type, member->bit_offset / 8);
}

static bool search_members(struct focus *focus, struct value record, const char *name, int depth,
			   int *steps, struct value *out)
{
	struct member member = { 0 };

	/* A class's own members hide those of its bases. */
	while (++*steps < SEARCH_STEPS_MAX &&
	       type_next_member(focus->catalog, record.type, &member))
		if (member.name && strcmp(member.name, name) == 0) {
			*out = value_member(focus, record, &member);
			return true;
		}
	member = (struct member){ 0 };
	while (depth < DIE_DEPTH_MAX && *steps < SEARCH_STEPS_MAX &&
	       type_next_member(focus->catalog, record.type, &member))
		if (!member.name && search_members(focus, value_member(focus, record, &member),
						   name, depth + 1, steps, out))
			return true;
	return false;
}

bool value_find_member(struct focus *focus, struct value record, const char *name,
		       struct value *out)
{
	int steps = 0;

	return search_members(focus, record, name, 0, &steps, out);
}

bool value_find_path(struct focus *focus, struct value record, const char *path, struct value *out)
{
	SCOPED(memory_drop) char *names = xstrdup(path);

	*out = record;
	for (char *rest = names; rest;)
		if (!value_find_member(focus, *out, strsep(&rest, "."), out))
			return false;
	return true;
}

enum absence value_word(struct focus *focus, struct value whole, uint64_t offset, uint64_t *out)
{
	struct catalog *catalog = focus->catalog;
	struct value word = value_part(
		focus, whole, type_basic(catalog, TYPE_INTEGER, catalog->word_size, false), offset);

	return value_integer(focus, &word, out);
}

struct value value_variant(struct focus *focus, struct value record, const char **name)
{
	struct member member, chosen = { 0 };
	uint64_t words[2] = { 0 };

	if (type_discriminant(focus->catalog, record.type, &member)) {
		struct value tag = value_member(focus, record, &member);
		enum absence absence =
			value_read(focus, &tag, 0, words, MIN(tag.type->size, sizeof(words)));

		if (absence)
			return value_lacking(record.type, &tag, absence);
	}
	unsigned __int128 bits = (unsigned __int128)le64toh(words[1]) << 64 | le64toh(words[0]);

	for (struct variant each = { 0 }; type_next_variant(focus->catalog, record.type, &each);)
		if (each.is_default ? !chosen.type : each.discriminant == bits)
			chosen = each.member;
	if (!chosen.type)
		return value_lacking(record.type, &record, ABSENT_DAMAGED);
	*name = chosen.name;
	return value_member(focus, record, &chosen);
}

struct value value_target(struct focus *focus, struct value pointer)
{
	const struct type *target = type_complete(focus->catalog, pointer.type->target);
	uint64_t address;
	enum absence absence = value_integer(focus, &pointer, &address);

	if (pointer.pointee)
		return value_part(focus, *pointer.pointee, target, 0);
	return absence ? value_lacking(target, &pointer, absence)
		       : value_at(focus, target, address);
}

struct value value_referent(struct focus *focus, struct value value)
{
	return value.type->kind == TYPE_REFERENCE ? value_target(focus, value) : value;
}
