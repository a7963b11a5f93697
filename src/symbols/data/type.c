/* Decoding types from DWARF, and making up those that an expression needs. */
#include "symbols/data/type.h"

#define DIMENSIONS_MAX 16
#define STRING_LOCAL_CAPACITY 16

/* Keys that can't be an entry's address, for the types that are made up. */
enum derivation { DERIVED_BASIC, DERIVED_POINTER, DERIVED_ARRAY, DERIVED_COMPLETE };

static struct type *derive(struct catalog *catalog, enum derivation derivation, uint64_t from,
			   uint64_t detail, bool *added)
{
	const uint64_t key[] = { derivation, from, detail };

	return map_obtain(&catalog->types, key, sizeof(key), sizeof(struct type), added);
}

static const char *basic_name(enum type_kind kind, uint64_t size, bool is_signed)
{
	static const char *const integers[][2] = {
		{ "unsigned char", "char" },         { "unsigned short", "short" },
		{ "unsigned int", "int" },           { "unsigned long", "long" },
		{ "unsigned __int128", "__int128" },
	};

	switch (kind) {
	case TYPE_VOID:
		return "void";
	case TYPE_BOOLEAN:
		return "bool";
	case TYPE_FLOAT:
		return size == 4 ? "float" : size == 8 ? "double" : "long double";
	case TYPE_INTEGER:
	case TYPE_CHARACTER:
		return integers[__builtin_ctzll(size | 16)][is_signed];
	case TYPE_FUNCTION:
		return "<function>";
	default:
		return "<unknown type>";
	}
}

const struct type *type_basic(struct catalog *catalog, enum type_kind kind, uint64_t size,
			      bool is_signed)
{
	struct type *type = derive(catalog, DERIVED_BASIC, kind * 2 + is_signed, size, NULL);

	*type = (struct type){ .kind = kind,
			       .size = size,
			       .is_signed = is_signed,
			       .name = basic_name(kind, size, is_signed) };
	return type;
}

const struct type *type_pointer(struct catalog *catalog, const struct type *target)
{
	struct type *type = derive(catalog, DERIVED_POINTER, (uintptr_t)target, 0, NULL);

	*type = (struct type){ .kind = TYPE_POINTER, .size = catalog->word_size, .target = target };
	return type;
}

static struct type array_of(const struct type *element, uint64_t count)
{
	struct type array = { .kind = TYPE_ARRAY,
			      .target = element,
			      .count = count,
			      .is_incomplete = element->is_incomplete };

	if (count == COUNT_UNKNOWN || __builtin_mul_overflow(count, element->size, &array.size))
		array.size = 0;
	return array;
}

const struct type *type_array(struct catalog *catalog, const struct type *element, uint64_t count)
{
	struct type *type = derive(catalog, DERIVED_ARRAY, (uintptr_t)element, count, NULL);

	*type = array_of(element, count);
	return type;
}

static void decode_base(struct type *type)
{
	uint64_t encoding = 0;

	die_number(&type->die, DW_AT_encoding, &encoding);
	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	switch (encoding) {
	case DW_ATE_boolean:
		type->kind = TYPE_BOOLEAN;
		break;
	case DW_ATE_float:
		type->kind = TYPE_FLOAT;
		break;
	case DW_ATE_complex_float:
		type->kind = TYPE_COMPLEX;
		break;
	case DW_ATE_signed_char:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		type->kind = type->size == 1 ? TYPE_CHARACTER : TYPE_INTEGER;
		break;
	case DW_ATE_signed:
	case DW_ATE_unsigned:
		/* Rust's () is described as an integer of no size. */
		type->kind = type->size ? TYPE_INTEGER : TYPE_RECORD;
		break;
	}
}

static const struct type *decode(struct catalog *catalog, struct module *module, Dwarf_Die *die,
				 int depth);

static const struct type *decode_type_of(struct catalog *catalog, struct module *module,
					 Dwarf_Die *die, int depth)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;

	if (!dwarf_attr_integrate(die, DW_AT_type, &attribute))
		return type_basic(catalog, TYPE_VOID, 1, false);
	if (depth > DIE_DEPTH_MAX || !dwarf_formref_die(&attribute, &type))
		return type_basic(catalog, TYPE_UNKNOWN, 0, false);
	return decode(catalog, module, &type, depth + 1);
}

static uint64_t constant_count(Dwarf_Die *subrange)
{
	uint64_t count, lower = 0;

	if (die_number(subrange, DW_AT_count, &count))
		return count;
	die_number(subrange, DW_AT_lower_bound, &lower);
	return die_number(subrange, DW_AT_upper_bound, &count) ? count + 1 - lower : COUNT_UNKNOWN;
}

/* An array of several dimensions becomes an array of arrays. */
static void decode_array(struct catalog *catalog, struct type *type, const struct type *element)
{
	struct module *module = type->module;
	Dwarf_Die subranges[DIMENSIONS_MAX];
	size_t count = 0;

	die_each_child(child, &type->die) if (dwarf_tag(&child) == DW_TAG_subrange_type &&
					      count < DIMENSIONS_MAX) subranges[count++] = child;
	while (count-- > 0) {
		struct type *row = count == 0 ? type
					      : derive(catalog, DERIVED_ARRAY,
						       (uintptr_t)subranges[count].addr, 0, NULL);

		*row = array_of(element, constant_count(&subranges[count]));
		row->module = module;
		row->die = subranges[count];
		element = row;
	}
}

static bool first_child(Dwarf_Die parent, int tag, Dwarf_Die *out)
{
	for (*out = (Dwarf_Die){ 0 }; die_next_child(&parent, out);)
		if (dwarf_tag(out) == tag)
			return true;
	return false;
}

static void decode_record(struct catalog *catalog, struct type *type)
{
	type->kind = TYPE_RECORD;
	type->is_incomplete = dwarf_hasattr(&type->die, DW_AT_declaration);
	/* clang leaves std::string's definition to libstdc++, whose ABI fixes its size. */
	if (type->is_incomplete &&
	    type_is_named(catalog, type, "std::__cxx11::", "basic_string<")) {
		type->size = 2 * catalog->word_size + STRING_LOCAL_CAPACITY;
		type->is_incomplete = false;
	}
	type->has_variants = first_child(type->die, DW_TAG_variant_part, &(Dwarf_Die){ 0 });
}

static const struct type *decode(struct catalog *catalog, struct module *module, Dwarf_Die *die,
				 int depth)
{
	Dwarf_Die definition = *die;
	bool added;

	die_follow(die, DW_AT_signature, &definition);
	struct type *type =
		map_obtain_u64(&catalog->types, (uintptr_t)definition.addr, sizeof(*type), &added);

	if (!added)
		return type;
	*type = (struct type){ .module = module, .die = definition };
	die_number(&definition, DW_AT_byte_size, &type->size);
	const struct type *inner = decode_type_of(catalog, module, &definition, depth);
	int tag = dwarf_tag(&definition);

	switch (tag) {
	case DW_TAG_base_type:
		decode_base(type);
		break;
	case DW_TAG_enumeration_type:
		type->kind = TYPE_ENUM;
		type->is_signed = inner->is_signed || inner->kind == TYPE_VOID;
		type->size = type->size ?: inner->size;
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_unspecified_type: /* nullptr_t */
		type->kind = tag == DW_TAG_pointer_type || tag == DW_TAG_unspecified_type
				     ? TYPE_POINTER
				     : TYPE_REFERENCE;
		type->size = catalog->word_size;
		type->target = inner;
		break;
	case DW_TAG_array_type:
		decode_array(catalog, type, inner);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		decode_record(catalog, type);
		break;
	case DW_TAG_subroutine_type:
	case DW_TAG_subprogram:
		type->kind = TYPE_FUNCTION;
		type->size = 1;
		type->target = inner;
		break;
	case DW_TAG_typedef:
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		*type = *inner;
		type->aliased = inner;
		type->alias = definition;
		break;
	}
	return type;
}

const struct type *type_decode(struct catalog *catalog, struct module *module, Dwarf_Die *die)
{
	return decode(catalog, module, die, 0);
}

const struct type *type_of(struct catalog *catalog, struct module *module, Dwarf_Die *die)
{
	return decode_type_of(catalog, module, die, 0);
}

static const struct type *find_definition(struct catalog *catalog, const struct type *type)
{
	Dwarf_Die die = type->die;
	const char *name = catalog_qualified_name(catalog, &die);
	struct module *module = type->module;

	for (size_t position = 0; name && module;) {
		const struct named *found = catalog_find(catalog, module, NAMES_TAGS, name);

		if (found && found->rank == RANK_TYPE) {
			die = found->die;
			return found->ambiguous ? type : type_decode(catalog, module, &die);
		}
		module = catalog->next_module ? catalog->next_module(catalog->context, &position)
					      : NULL;
	}
	return type;
}

const struct type *type_complete(struct catalog *catalog, const struct type *type)
{
	bool added;

	if (!type->is_incomplete)
		return type;
	struct type *whole = derive(catalog, DERIVED_COMPLETE, (uintptr_t)type, 0, &added);

	if (!added)
		return whole;
	if (type->kind == TYPE_ARRAY) {
		*whole = array_of(type_complete(catalog, type->target), type->count);
	} else {
		*whole = *find_definition(catalog, type);
		whole->aliased = type->aliased;
		whole->alias = type->alias;
	}
	return whole;
}

static void locate_member(struct member *member)
{
	uint64_t offset = 0, from_top, storage = member->type->size;

	member->is_virtual = dwarf_hasattr(&member->die, DW_AT_data_member_location) &&
			     !die_number(&member->die, DW_AT_data_member_location, &offset);
	member->bit_offset = offset * 8;
	die_number(&member->die, DW_AT_data_bit_offset, &member->bit_offset);
	die_number(&member->die, DW_AT_bit_size, &member->bit_size);
	/* The older form counts from the most significant bit of the field's storage unit. */
	if (die_number(&member->die, DW_AT_bit_offset, &from_top)) {
		die_number(&member->die, DW_AT_byte_size, &storage);
		member->bit_offset += storage * 8 - from_top - member->bit_size;
	}
}

static struct member decode_member(struct catalog *catalog, const struct type *record,
				   Dwarf_Die die)
{
	struct member member = {
		.die = die,
		.name = dwarf_diename(&die),
		.type = type_complete(catalog, type_of(catalog, record->module, &die)),
		.is_base = dwarf_tag(&die) == DW_TAG_inheritance,
	};

	locate_member(&member);
	return member;
}

bool type_next_member(struct catalog *catalog, const struct type *record, struct member *member)
{
	Dwarf_Die parent = record->die, die = member->die;

	while (record->kind == TYPE_RECORD && die_next_child(&parent, &die)) {
		int tag = dwarf_tag(&die);

		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		*member = decode_member(catalog, record, die);
		return true;
	}
	return false;
}

const struct type *type_argument(struct catalog *catalog, const struct type *type, unsigned index)
{
	Dwarf_Die parent = type->die, die = { 0 };

	while (type->kind == TYPE_RECORD && die_next_child(&parent, &die))
		if (dwarf_tag(&die) == DW_TAG_template_type_parameter && index-- == 0)
			return type_of(catalog, type->module, &die);
	return NULL;
}

bool type_discriminant(struct catalog *catalog, const struct type *record, struct member *out)
{
	Dwarf_Die die;

	if (!record->has_variants || !first_child(record->die, DW_TAG_variant_part, &die) ||
	    !die_follow(&die, DW_AT_discr, &die))
		return false;
	*out = decode_member(catalog, record, die);
	return true;
}

/* One of more than 64 bits comes as a block. */
static unsigned __int128 decode_discriminant(Dwarf_Attribute *attribute, bool is_signed)
{
	unsigned __int128 bits = 0;
	Dwarf_Sword signed_word;
	Dwarf_Word word;
	Dwarf_Block block;

	if (dwarf_formblock(attribute, &block) == 0)
		for (size_t i = MIN(block.length, sizeof(bits)); i-- > 0;)
			bits = bits << 8 | block.data[i];
	else if (is_signed && dwarf_formsdata(attribute, &signed_word) == 0)
		bits = (unsigned __int128)signed_word;
	else if (dwarf_formudata(attribute, &word) == 0)
		bits = word;
	return bits;
}

bool type_next_variant(struct catalog *catalog, const struct type *record, struct variant *variant)
{
	Dwarf_Die part, die = variant->die, held;
	Dwarf_Attribute attribute;
	struct member tag;

	if (!record->has_variants || !first_child(record->die, DW_TAG_variant_part, &part))
		return false;
	while (die_next_child(&part, &die)) {
		if (dwarf_tag(&die) != DW_TAG_variant || !first_child(die, DW_TAG_member, &held))
			continue;
		*variant = (struct variant){
			.die = die,
			.member = decode_member(catalog, record, held),
		};
		if (!dwarf_attr(&die, DW_AT_discr_value, &attribute) ||
		    !type_discriminant(catalog, record, &tag)) {
			variant->is_default = true;
			return true;
		}
		variant->discriminant = decode_discriminant(&attribute, tag.type->is_signed);
		if (tag.type->size < sizeof(variant->discriminant))
			variant->discriminant &= ((unsigned __int128)1 << 8 * tag.type->size) - 1;
		return true;
	}
	return false;
}

static uint64_t enum_mask(const struct type *type)
{
	return type->size < 8 ? (UINT64_C(1) << 8 * type->size) - 1 : UINT64_MAX;
}

bool type_next_enumerator(const struct type *type, struct enumerator *enumerator)
{
	Dwarf_Die parent = type->die;

	while (type->kind == TYPE_ENUM && die_next_child(&parent, &enumerator->die)) {
		enumerator->name = dwarf_diename(&enumerator->die);
		if (enumerator->name &&
		    die_number(&enumerator->die, DW_AT_const_value, &enumerator->bits)) {
			enumerator->bits &= enum_mask(type);
			return true;
		}
	}
	return false;
}

char *type_enum_label(const struct type *type, uint64_t bits)
{
	uint64_t unnamed = bits & enum_mask(type);
	SCOPED(memory_drop) char *flags = NULL;
	bool all_are_flags = true;

	for (struct enumerator each = { 0 }; type_next_enumerator(type, &each);) {
		if (each.bits == (bits & enum_mask(type)))
			return xstrdup(each.name);
		all_are_flags &= __builtin_popcountll(each.bits) <= 1;
		if (unnamed & each.bits) {
			unnamed &= ~each.bits;
			flags = flags ? reconcat(flags, flags, " | ", each.name, NULL)
				      : xstrdup(each.name);
		}
	}
	return flags && all_are_flags && !unnamed ? concat("(", flags, ")", NULL) : NULL;
}
