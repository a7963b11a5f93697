/*
 * Seeing through the standard library's strings, vectors and smart pointers. C++ strings are read
 * by the layout that their ABI fixes, since debug information often only declares them.
 */
#include "analysis/values/containers.h"

static bool word_at(struct focus *focus, struct value record, uint64_t index, uint64_t *out)
{
	return value_word(focus, record, index * focus->catalog->word_size, out) == PRESENT;
}

static bool member_word(struct focus *focus, struct value record, const char *name,
			struct value *member, uint64_t *out)
{
	return value_find_member(focus, record, name, member) &&
	       value_integer(focus, member, out) == PRESENT;
}

static const struct type *characters(struct focus *focus, uint64_t count)
{
	return type_array(focus->catalog, type_basic(focus->catalog, TYPE_CHARACTER, 1, true),
			  count);
}

/* The text whose address and length are those words of record. */
static bool text_at_words(struct focus *focus, struct value record, uint64_t address_index,
			  uint64_t length_index, struct value *out)
{
	uint64_t address, length;

	if (!word_at(focus, record, address_index, &address) ||
	    !word_at(focus, record, length_index, &length))
		return false;
	*out = value_at(focus, characters(focus, length), address);
	return true;
}

/* libc++ keeps a short string in place, after a byte whose low bit is clear. */
static bool libcxx_string(struct focus *focus, struct value string, struct value *out)
{
	uint8_t first;

	if (value_read(focus, &string, 0, &first, 1) != PRESENT)
		return false;
	if (first & 1)
		return text_at_words(focus, string, 2, 1, out);
	*out = value_part(focus, string, characters(focus, first >> 1), 1);
	return true;
}

/* libstdc++'s older strings point just past their length, capacity and reference count. */
static bool shared_string(struct focus *focus, struct value string, struct value *out)
{
	uint64_t word = focus->catalog->word_size, address, length;

	if (!word_at(focus, string, 0, &address) ||
	    focus_read_uint(focus, address - 3 * word, word, &length) != PRESENT)
		return false;
	*out = value_at(focus, characters(focus, length), address);
	return true;
}

static bool vector_elements(struct focus *focus, struct value vector, const char *begin_name,
			    const char *end_name, struct value *out)
{
	struct value begin, end;
	uint64_t first, last;

	if (!member_word(focus, vector, begin_name, &begin, &first) ||
	    !member_word(focus, vector, end_name, &end, &last) || begin.type->kind != TYPE_POINTER)
		return false;
	const struct type *element = type_complete(focus->catalog, begin.type->target);

	if (last < first || element->size == 0 || (last - first) % element->size != 0)
		return false;
	*out = value_at(focus, type_array(focus->catalog, element, (last - first) / element->size),
			first);
	return true;
}

bool container_contents(struct focus *focus, struct value container, struct value *out)
{
	struct catalog *catalog = focus->catalog;
	const struct type *type = container.type;
	struct value inner;

	if (type_is_named(catalog, type, "std::__cxx11::", "basic_string<char,") ||
	    type_is_named(catalog, type, "std::__1::", "basic_string_view<char,") ||
	    type_is_named(catalog, type, "", "&str"))
		return text_at_words(focus, container, 0, 1, out);
	if (type_is_named(catalog, type, "std::", "basic_string_view<char,"))
		return text_at_words(focus, container, 1, 0, out);
	if (type_is_named(catalog, type, "std::__1::", "basic_string<char,"))
		return libcxx_string(focus, container, out);
	if (type_is_named(catalog, type, "std::", "basic_string<char,"))
		return shared_string(focus, container, out);
	if (type_is_named(catalog, type, "std::", "array<"))
		return value_find_member(focus, container, "_M_elems", out) &&
		       out->type->kind == TYPE_ARRAY;
	if (type_is_named(catalog, type, "std::__1::", "array<"))
		return value_find_member(focus, container, "__elems_", out) &&
		       out->type->kind == TYPE_ARRAY;
	if (type_is_named(catalog, type, "std::", "vector<"))
		return value_find_member(focus, container, "_M_impl", &inner) &&
		       vector_elements(focus, inner, "_M_start", "_M_finish", out);
	return type_is_named(catalog, type, "std::__1::", "vector<") &&
	       !type_is_named(catalog, type, "std::__1::", "vector<bool,") &&
	       vector_elements(focus, container, "__begin_", "__end_", out);
}

static struct value rust_array(struct focus *focus, const struct type *element,
			       struct value pointer, struct value length, uint64_t capacity)
{
	uint64_t address = 0, count = 0;
	enum absence absence =
		value_word(focus, length, 0, &count) ?: value_word(focus, pointer, 0, &address);

	element = type_complete(focus->catalog, element);
	/* Even an empty one points somewhere. */
	if (!absence && (address == 0 || count > INT64_MAX || (element->size && count > capacity)))
		absence = ABSENT_DAMAGED;
	if (absence)
		return value_lacking(element, &pointer, absence);
	return value_at(focus, type_array(focus->catalog, element, count), address);
}

static bool rust_vector(struct focus *focus, struct value vector, const struct type *element,
			struct value *out)
{
	struct value buffer, pointer, length, room;
	uint64_t capacity;

	if (!element ||
	    !(value_find_path(focus, vector, "buf.inner", &buffer) ||
	      value_find_member(focus, vector, "buf", &buffer)) ||
	    !value_find_member(focus, buffer, "ptr", &pointer) ||
	    !value_find_member(focus, buffer, "cap", &room) ||
	    !value_find_member(focus, vector, "len", &length))
		return false;
	*out = rust_array(focus, element, pointer, length,
			  value_word(focus, room, 0, &capacity) ? UINT64_MAX : capacity);
	return true;
}

bool rust_contents(struct focus *focus, struct value container, struct value *out)
{
	struct catalog *catalog = focus->catalog;
	const struct type *type = container.type;
	struct value inner, length;

	if (type_is_named(catalog, type, "alloc::vec::", "Vec<"))
		return rust_vector(focus, container, type_argument(catalog, type, 0), out);
	if (type_is_named(catalog, type, "alloc::string::", "String"))
		return value_find_member(focus, container, "vec", &inner) &&
		       rust_vector(focus, inner, characters(focus, 0)->target, out);
	if (!(type_is_named(catalog, type, "", "&[") ||
	      type_is_named(catalog, type, "", "&mut [")) ||
	    !value_find_member(focus, container, "data_ptr", &inner) ||
	    !value_find_member(focus, container, "length", &length) ||
	    inner.type->kind != TYPE_POINTER)
		return false;
	*out = rust_array(focus, inner.type->target, inner, length, UINT64_MAX);
	return true;
}

bool optional_contents(struct focus *focus, struct value optional, struct value *out)
{
	static const struct {
		const char *scope, *flag, *held;
	} layouts[] = {
		{ "std::", "_M_payload._M_engaged", "_M_payload._M_payload._M_value" },
		{ "std::__1::", "__engaged_", "__val_" },
	};
	struct value flag, held;
	uint64_t count;

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (!type_is_named(focus->catalog, optional.type, layouts[i].scope, "optional<") ||
		    !value_find_path(focus, optional, layouts[i].flag, &flag) ||
		    !value_find_path(focus, optional, layouts[i].held, &held))
			continue;
		enum absence absence = value_integer(focus, &flag, &count);

		if (absence || count > 1)
			*out = value_lacking(held.type, &flag, absence ?: ABSENT_DAMAGED);
		else
			*out = value_part(focus, held, type_array(focus->catalog, held.type, count),
					  0);
		return true;
	}
	return false;
}

/* With a deleter that takes no room, the pointer lies in a nest of wrappers, each of its size. */
static bool wrapped_pointer(struct focus *focus, struct value *value)
{
	for (int depth = 0; depth < DIE_DEPTH_MAX && value->type->kind == TYPE_RECORD; depth++) {
		struct member member = { 0 };

		do
			if (!type_next_member(focus->catalog, value->type, &member))
				return false;
		while (member.type->size != focus->catalog->word_size);
		*value = value_member(focus, *value, &member);
	}
	return true;
}

bool smart_pointer_target(struct focus *focus, struct value owner, struct value *out)
{
	bool found = false;

	*out = owner;
	if (type_is_named(focus->catalog, owner.type, "std::", "shared_ptr<"))
		found = value_find_member(focus, owner, "_M_ptr", out);
	else if (type_is_named(focus->catalog, owner.type, "std::__1::", "shared_ptr<"))
		found = value_find_member(focus, owner, "__ptr_", out);
	else if (type_is_named(focus->catalog, owner.type, "std::", "unique_ptr<") ||
		 type_is_named(focus->catalog, owner.type, "std::__1::", "unique_ptr<"))
		found = owner.type->size == focus->catalog->word_size &&
			wrapped_pointer(focus, out);
	return found && out->type->kind == TYPE_POINTER;
}
