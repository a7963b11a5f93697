/* Values as JSON. doc/reference/scripting.md describes the fields. */
#include "output/readings.h"

#include <math.h>

/* json_text stops at a NUL, which a counted string may hold. */
static json_t *counted_text(const uint8_t *bytes, size_t length)
{
	SCOPED(memory_drop) char *copy = xmemdup(bytes, length, length + 1);
	SCOPED(vector_drop) VECTOR(char) valid = { 0 };

	for (const char *part = copy; part <= copy + length; part += strlen(part) + 1) {
		json_t *text = json_text(part);
		size_t size = json_string_length(text) + 1;

		vector_reserve(&valid, size);
		memcpy(valid.items + valid.count, json_string_value(text), size);
		valid.count += size;
		json_decref(text);
	}
	return json_stringn(valid.items, valid.count - 1);
}

static json_t *as_text(const struct reading *reading, char format)
{
	SCOPED(memory_drop) char *text = reading_text(reading, format);

	return json_text(text);
}

/* A number that JSON can't hold becomes a string. */
static json_t *scalar_json(const struct reading *reading)
{
	const struct type *type = reading->type;

	switch (reading->kind) {
	case READING_INTEGER:
		if (type->kind == TYPE_BOOLEAN && reading->bits <= 1)
			return json_boolean(reading->bits);
		if (type->is_signed && type->size <= sizeof(int64_t))
			return json_integer(sign_extend((uint64_t)reading->bits, type->size));
		if (reading->bits <= INT64_MAX)
			return json_integer((json_int_t)reading->bits);
		return as_text(reading, type->is_signed ? 'd' : 'u');
	case READING_REAL:
		return isfinite((double)reading->real) ? json_real((double)reading->real)
						       : as_text(reading, 0);
	case READING_POINTER:
	case READING_FUNCTION:
		return json_address((uint64_t)reading->bits);
	case READING_TEXT:
		return counted_text(reading->text, reading->length);
	default:
		return json_null();
	}
}

static json_t *node_json(struct catalog *catalog, const struct reading *reading);

static json_t *children_json(struct catalog *catalog, const struct reading *reading)
{
	json_t *children = json_array();

	for (const struct reading *child = reading->children; child; child = child->next)
		json_array_append_new(children, node_json(catalog, child));
	return children;
}

static json_t *node_json(struct catalog *catalog, const struct reading *reading)
{
	json_t *node = json_object();

	if (reading->name)
		json_object_set_new(node, "name", json_text(reading->name));
	if (reading->is_base)
		json_object_set_new(node, "base_class", json_true());
	json_object_set_new(node, "type", json_text(type_name(catalog, reading->type)));
	if (reading->kind == READING_ELEMENTS) {
		json_object_set_new(node, "count", json_integer((json_int_t)reading->length));
		json_object_set_new(node, "elements", children_json(catalog, reading));
	} else if (reading->kind == READING_MEMBERS) {
		json_object_set_new(node, "members", children_json(catalog, reading));
	} else {
		json_object_set_new(node, "value", scalar_json(reading));
	}
	if (reading->inner_workings)
		json_object_set_new(node, "members",
				    children_json(catalog, reading->inner_workings));
	if (reading->absence)
		json_object_set_new(node, "missing", json_text(absence_names[reading->absence]));
	if (reading->label)
		json_object_set_new(node,
				    reading->kind == READING_INTEGER || reading->type->has_variants
					    ? "enumerator"
					    : "symbol",
				    json_text(reading->label));
	if (reading->kind == READING_POINTER && reading->text)
		json_object_set_new(node, "string", counted_text(reading->text, reading->length));
	if (reading->is_cut)
		json_object_set_new(node, "truncated", json_true());
	return node;
}

json_t *reading_json(struct catalog *catalog, const struct reading *reading, char format)
{
	json_t *node = node_json(catalog, reading);

	json_object_set_new(node, "text", as_text(reading, format));
	json_object_set_new(node, "address",
			    reading->in_memory ? json_address(reading->address) : json_null());
	return node;
}

json_t *readings_json(struct catalog *catalog, const struct reading *list)
{
	json_t *array = json_array();

	for (; list; list = list->next) {
		json_t *node = reading_json(catalog, list, 0);

		json_object_set_new(node, "argument", json_boolean(list->is_argument));
		json_object_set_new(node, "shadowed", json_boolean(list->is_shadowed));
		json_array_append_new(array, node);
	}
	return array;
}
