/* The definitions of types, as text in gdb's notation and as JSON. */
#include "output/readings.h"

#include <inttypes.h>

#define INDENT_STEP 4
#define MEMBERS_MAX 10000 /* a corrupt type can hold itself */

struct definer {
	struct sink *sink;
	struct catalog *catalog;
	int members;
};

static bool may_go_on(struct definer *definer, int depth)
{
	return depth < DIE_DEPTH_MAX && ++definer->members <= MEMBERS_MAX;
}

static const char *keyword_of(const struct type *type)
{
	Dwarf_Die die = type->die;

	if (type->kind == TYPE_ENUM || type->has_variants)
		return "enum";
	return dwarf_tag(&die) == DW_TAG_union_type   ? "union"
	       : dwarf_tag(&die) == DW_TAG_class_type ? "class"
						      : "struct";
}

static const char *name_of(struct catalog *catalog, const struct type *type)
{
	Dwarf_Die die = type->die;

	return catalog_qualified_name(catalog, &die);
}

static char *enumerator_number(const struct type *type, uint64_t bits)
{
	return type->is_signed ? xasprintf("%" PRId64, (int64_t)sign_extend(bits, type->size))
			       : xasprintf("%" PRIu64, bits);
}

/* As in C, a number is given only where it doesn't follow from the one before. */
static void print_enumerators(struct sink *sink, const struct type *type)
{
	const char *separator = "";
	uint64_t implied = 0;

	for (struct enumerator each = { 0 }; type_next_enumerator(type, &each); separator = ", ") {
		SCOPED(memory_drop) char *number = enumerator_number(type, each.bits);

		sink_print(sink, STYLE_PLAIN, "%s%s", separator, each.name);
		if (each.bits != implied)
			sink_print(sink, STYLE_PLAIN, " = %s", number);
		implied = each.bits + 1;
	}
}

static void print_declaration(struct definer *definer, struct declaration declaration, int depth);

static void print_members(struct definer *definer, const struct type *type, int depth)
{
	struct sink *sink = definer->sink;
	int indent = (depth + 1) * INDENT_STEP;

	for (struct member member = { 0 }; type_next_member(definer->catalog, type, &member);) {
		if (member.is_base)
			continue;
		if (!may_go_on(definer, depth)) {
			sink_line(sink, STYLE_DIM, "%*s...", indent, "");
			return;
		}
		sink_print(sink, STYLE_PLAIN, "%*s", indent, "");
		print_declaration(definer, type_declare(definer->catalog, member.type, member.name),
				  depth + 1);
		if (member.bit_size)
			sink_print(sink, STYLE_PLAIN, " : %" PRIu64, member.bit_size);
		sink_line(sink, STYLE_PLAIN, ";");
	}
}

static void print_variants(struct definer *definer, const struct type *type, int depth)
{
	int indent = (depth + 1) * INDENT_STEP;

	for (struct variant each = { 0 };
	     type_next_variant(definer->catalog, type, &each) && may_go_on(definer, depth);) {
		sink_print(definer->sink, STYLE_PLAIN, "%*s%s", indent, "",
			   each.member.name ?: "?");
		if (type_next_member(definer->catalog, each.member.type, &(struct member){ 0 })) {
			sink_line(definer->sink, STYLE_PLAIN, " {");
			print_members(definer, each.member.type, depth + 1);
			sink_print(definer->sink, STYLE_PLAIN, "%*s}", indent, "");
		}
		sink_line(definer->sink, STYLE_PLAIN, ",");
	}
}

/* Leaves the last line open. */
static void print_declaration(struct definer *definer, struct declaration declaration, int depth)
{
	const struct type *type = declaration.defined;
	struct sink *sink = definer->sink;
	const char *separator = " :";

	sink_print(sink, STYLE_PLAIN, "%s", declaration.before);
	if (!type)
		return;
	const char *name = name_of(definer->catalog, type);
	Dwarf_Die die = type->die;

	sink_print(sink, STYLE_PLAIN, "%s%s%s", keyword_of(type), name ? " " : "", name ?: "");
	for (struct member member = { 0 }; type_next_member(definer->catalog, type, &member);)
		if (member.is_base) {
			sink_print(sink, STYLE_PLAIN, "%s %s%s", separator,
				   member.is_virtual ? "virtual " : "",
				   type_name(definer->catalog, member.type));
			separator = ",";
		}
	sink_print(sink, STYLE_PLAIN, " {");
	if (type->kind == TYPE_ENUM) {
		print_enumerators(sink, type);
	} else if (dwarf_hasattr(&die, DW_AT_declaration)) {
		sink_print(sink, STYLE_DIM, "<%s>", absence_names[ABSENT_INCOMPLETE_TYPE]);
	} else {
		sink_end_line(sink);
		print_members(definer, type, depth);
		print_variants(definer, type, depth);
		sink_print(sink, STYLE_PLAIN, "%*s", depth * INDENT_STEP, "");
	}
	sink_print(sink, STYLE_PLAIN, "}%s", declaration.after);
}

void type_print(struct sink *sink, struct catalog *catalog, const struct type *type)
{
	sink_print(sink, STYLE_PLAIN, "type = ");
	print_declaration(&(struct definer){ .sink = sink, .catalog = catalog },
			  type_resolve(catalog, type), 0);
	sink_end_line(sink);
}

static json_t *size_json(const struct type *type)
{
	bool is_known = !type->is_incomplete && type->kind != TYPE_FUNCTION &&
			type->kind != TYPE_VOID && type->count != COUNT_UNKNOWN;

	return is_known ? json_integer((json_int_t)type->size) : json_null();
}

static json_t *definition_json(struct definer *definer, const struct type *type, int depth);

static json_t *member_json(struct definer *definer, const struct member *member, int depth)
{
	const struct type *nameless = type_declare(definer->catalog, member->type, NULL).defined;
	json_t *object =
		json_pack("{so so so so}", "name", json_text(member->name), "type",
			  json_text(type_name(definer->catalog, member->type)), "offset",
			  member->is_virtual ? json_null()
					     : json_integer((json_int_t)(member->bit_offset / 8)),
			  "size", size_json(member->type));

	if (member->is_base)
		json_object_set_new(object, "base_class", json_true());
	if (member->bit_size) {
		json_object_set_new(object, "bit_offset",
				    json_integer((json_int_t)member->bit_offset));
		json_object_set_new(object, "bit_size", json_integer((json_int_t)member->bit_size));
	}
	if (nameless)
		json_object_set_new(object, "definition",
				    definition_json(definer, nameless, depth + 1));
	return object;
}

static json_t *enumerators_json(const struct type *type)
{
	json_t *list = json_array();

	for (struct enumerator each = { 0 }; type_next_enumerator(type, &each);) {
		SCOPED(memory_drop) char *number = enumerator_number(type, each.bits);

		json_array_append_new(
			list,
			json_pack("{so so}", "name", json_text(each.name), "value",
				  json_loads(number, JSON_DECODE_ANY, NULL) ?: json_text(number)));
	}
	return list;
}

static json_t *definition_json(struct definer *definer, const struct type *type, int depth)
{
	struct catalog *catalog = definer->catalog;
	json_t *list = type->kind == TYPE_ENUM ? enumerators_json(type) : json_array();

	for (struct member member = { 0 };
	     type_next_member(catalog, type, &member) && may_go_on(definer, depth);)
		json_array_append_new(list, member_json(definer, &member, depth));
	for (struct variant each = { 0 };
	     type_next_variant(catalog, type, &each) && may_go_on(definer, depth);)
		json_array_append_new(list, definition_json(definer, each.member.type, depth + 1));
	return json_pack("{ss so so so}", "kind", keyword_of(type), "name",
			 json_text(name_of(catalog, type)), "size", size_json(type),
			 type->kind == TYPE_ENUM ? "enumerators"
			 : type->has_variants    ? "variants"
						 : "members",
			 list);
}

json_t *type_json(struct catalog *catalog, const struct type *type)
{
	const struct type *defined = type_resolve(catalog, type).defined;

	return json_pack(
		"{so so so}", "type", json_text(type_name(catalog, type)), "size",
		size_json(type_complete(catalog, type)), "definition",
		defined ? definition_json(&(struct definer){ .catalog = catalog }, defined, 0)
			: json_null());
}
