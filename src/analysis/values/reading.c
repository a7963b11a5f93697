/* Reading values out of the target, within limits. */
#include "analysis/values/reading.h"

#include "analysis/values/containers.h"
#include "analysis/values/nodes.h"
#include "analysis/values/variable.h"
#include "base/duration.h"

#define REPEATS_LEAST 10
#define REPEAT_ELEMENT_MAX 512
#define REPEAT_SCAN_MAX (4 << 20)
#define PARTS_PER_ELEMENT 25 /* bounds nested arrays, whose lengths would multiply */
#define TEXT_PADDING_MAX 65536

struct reader {
	struct focus *focus;
	const struct reading_limits *limits;
	int64_t parts_left, scan_left, characters_left;
	/* Where members are kept too, contents have their own allowance, so as not to cut those. */
	struct reader *of_contents;
};

static struct reading *read_value(struct reader *reader, struct value value, unsigned depth);

enum absence reading_c_string(struct focus *focus, uint64_t address, uint64_t limit,
			      struct reading *reading)
{
	VECTOR(uint8_t) text = { 0 };
	enum absence absence;
	uint8_t byte;

	vector_reserve(&text, 1);
	while (!(absence = focus_read(focus, address + text.count, &byte, 1)) && byte &&
	       text.count < MIN(limit, READING_CHARACTERS_MAX))
		vector_push(&text, byte);
	focus_keep(focus, text.items);
	if (absence && text.count == 0)
		return absence;
	reading->text = text.items;
	reading->length = text.count;
	reading->is_cut = absence || byte;
	return PRESENT;
}

static uint64_t character_limit(const struct reader *reader)
{
	return MIN(reader->limits->characters, (uint64_t)MAX(reader->characters_left, 0));
}

/* The NULs that fill the rest of an array aren't part of its text, unless it is counted. */
static enum absence read_text(struct reader *reader, const struct value *array, bool is_counted,
			      struct reading *reading)
{
	uint64_t count = array->type->count, limit = character_limit(reader);
	uint64_t length = MIN(count, is_counted ? limit : MAX(limit, TEXT_PADDING_MAX));
	SCOPED(memory_drop) uint8_t *bytes = xmalloc(length);
	enum absence absence = value_read(reader->focus, array, 0, bytes, length);

	reading->kind = READING_TEXT;
	reading->is_cut = length < count;
	if (absence)
		return absence;
	while (!is_counted && length > 0 && bytes[length - 1] == '\0')
		length--;
	reading->is_cut |= length > limit;
	reading->length = MIN(length, limit);
	reading->text =
		focus_keep(reader->focus, xmemdup(bytes, reading->length, reading->length + 1));
	return PRESENT;
}

/* How many of the elements after index are the same as it. */
static uint64_t count_repeats(struct reader *reader, const struct value *array, uint64_t index)
{
	uint64_t size = array->type->target->size, end = index + 1;
	uint8_t first[REPEAT_ELEMENT_MAX], other[REPEAT_ELEMENT_MAX];

	if (!reader->limits->is_for_text || size == 0 || size > sizeof(first) ||
	    value_read(reader->focus, array, index * size, first, size))
		return 0;
	while (end < array->type->count && (reader->scan_left -= (int64_t)size) > 0 &&
	       !value_read(reader->focus, array, end * size, other, size) &&
	       memcmp(first, other, size) == 0)
		end++;
	return end - index >= REPEATS_LEAST ? end - index - 1 : 0;
}

static bool may_go_on(const struct reader *reader, unsigned depth)
{
	return depth < MIN(reader->limits->depth, DIE_DEPTH_MAX) && reader->parts_left > 0 &&
	       !interrupted;
}

static void read_elements(struct reader *reader, struct value array, unsigned depth,
			  struct reading *reading)
{
	const struct type *element = array.type->target;
	struct reading **tail = &reading->children;
	uint64_t index = 0;

	reading->kind = READING_ELEMENTS;
	reading->length = array.type->count;
	for (uint64_t shown = 0; index < reading->length && shown < reader->limits->elements &&
				 may_go_on(reader, depth);
	     shown++) {
		struct reading *child = read_value(
			reader, value_part(reader->focus, array, element, index * element->size),
			depth + 1);

		child->repeats = count_repeats(reader, &array, index);
		index += 1 + child->repeats;
		*tail = child;
		tail = &child->next;
		if (child->absence == ABSENT_UNREADABLE)
			break;
	}
	reading->is_cut = index < reading->length;
}

static void read_members(struct reader *reader, struct value record, unsigned depth,
			 struct reading *reading)
{
	struct reading **tail = &reading->children;

	reading->kind = READING_MEMBERS;
	for (struct member member = { 0 };
	     type_next_member(reader->focus->catalog, record.type, &member);) {
		reading->is_cut = !may_go_on(reader, depth);
		if (reading->is_cut)
			break;
		struct reading *child =
			read_value(reader, value_member(reader->focus, record, &member), depth + 1);

		child->name = member.is_base ? type_name(reader->focus->catalog, member.type)
					     : member.name;
		child->is_base = member.is_base;
		*tail = child;
		tail = &child->next;
	}
}

static enum absence read_pointer(struct reader *reader, const struct value *pointer,
				 struct reading *reading)
{
	uint64_t address;
	enum absence absence = value_integer(reader->focus, pointer, &address);

	reading->kind = READING_POINTER;
	reading->bits = address;
	if (absence || address == 0)
		return absence;
	reading->label = focus_symbol(reader->focus, address);
	if (pointer->type->target->kind == TYPE_CHARACTER)
		reading->text_is_unreadable =
			reading_c_string(reader->focus, address, character_limit(reader),
					 reading) != PRESENT;
	return PRESENT;
}

static enum absence read_array(struct reader *reader, struct value array, bool is_counted,
			       unsigned depth, struct reading *reading)
{
	const struct type *type = array.type;
	struct catalog *catalog = reader->focus->catalog;

	/* An array of unknown length is shown as its address. */
	if (array.in_memory && !is_counted && (type->count == COUNT_UNKNOWN || type->count == 0)) {
		struct value start = value_from_integer(
			reader->focus, type_pointer(catalog, type->target), array.address);

		return read_pointer(reader, &start, reading);
	}
	if (type->count == COUNT_UNKNOWN && !is_counted)
		return ABSENT_OPTIMIZED_OUT;
	if (type->target->kind != TYPE_CHARACTER || reader->limits->characters_as_numbers ||
	    read_text(reader, &array, is_counted, reading) != PRESENT)
		read_elements(reader, array, depth, reading);
	return PRESENT;
}

static enum absence read_integer(struct reader *reader, const struct value *value,
				 struct reading *reading)
{
	uint64_t words[2] = { 0 };

	if (value->type->size == 0 || value->type->size > sizeof(words))
		return value->type->size ? ABSENT_UNSUPPORTED : ABSENT_INCOMPLETE_TYPE;
	enum absence absence = value_read(reader->focus, value, 0, words, value->type->size);

	reading->kind = READING_INTEGER;
	reading->bits = (unsigned __int128)le64toh(words[1]) << 64 | le64toh(words[0]);
	if (!absence && value->type->kind == TYPE_ENUM)
		reading->label = focus_keep(reader->focus,
					    type_enum_label(value->type, (uint64_t)reading->bits));
	return absence;
}

static struct reading *read_entry(struct reader *reader, struct value pair, unsigned depth)
{
	struct value key, mapped;

	if (pair.absence || !value_find_member(reader->focus, pair, "first", &key) ||
	    !value_find_member(reader->focus, pair, "second", &mapped))
		return read_value(reader, pair, depth);
	struct reading *entry = focus_allocate(reader->focus, sizeof(*entry));

	reader->parts_left--;
	*entry = (struct reading){ .kind = READING_MEMBERS, .type = pair.type, .is_entry = true };
	entry->children = read_value(reader, key, depth);
	entry->children->name = "first";
	entry->children->next = read_value(reader, mapped, depth);
	entry->children->next->name = "second";
	return entry;
}

static bool read_nodes(struct reader *reader, struct value container, unsigned depth,
		       struct reading *reading)
{
	SCOPED(node_walk_drop) struct node_walk walk = { 0 };
	struct reading **tail = &reading->children;
	struct value element;

	if (!node_walk_start(&walk, reader->focus, container))
		return false;
	reading->kind = READING_ELEMENTS;
	reading->length = walk.count;
	for (uint64_t shown = 0; node_walk_next(&walk, &element); shown++) {
		reading->is_cut = shown == reader->limits->elements || !may_go_on(reader, depth);
		if (reading->is_cut)
			break;
		*tail = (walk.is_map ? read_entry : read_value)(reader, element, depth + 1);
		tail = &(*tail)->next;
	}
	return true;
}

/* A map, a set, an optional or one of Rust's containers. False for other types. */
static bool read_collection(struct reader *reader, struct value value, unsigned depth,
			    struct reading *reading)
{
	struct value array;
	bool is_optional = optional_contents(reader->focus, value, &array);

	if (!is_optional && !rust_contents(reader->focus, value, &array))
		return read_nodes(reader, value, depth, reading);
	/* Where the compiler kept only some of the members, those are all that there is to show. */
	if (array.absence && array.absence != ABSENT_DAMAGED)
		return false;
	reading->is_optional = is_optional;
	if (array.absence)
		reading->absence = array.absence;
	else if (is_optional)
		read_elements(reader, array, depth, reading);
	else
		reading->absence = read_array(reader, array, true, depth, reading);
	return true;
}

static enum absence read_record(struct reader *reader, struct value record, unsigned depth,
				struct reading *reading)
{
	struct focus *focus = reader->focus;
	bool raw = reader->limits->raw;
	struct value inner;

	if (record.type->has_variants) {
		inner = value_variant(focus, record, &reading->label);
		if (!inner.absence)
			read_members(reader, inner, depth, reading);
		return inner.absence;
	}
	if (!raw && container_contents(focus, record, &inner))
		return read_array(reader, inner, true, depth, reading);
	if (!raw && smart_pointer_target(focus, record, &inner))
		return read_pointer(reader, &inner, reading);
	if (raw || !read_collection(reader->of_contents, record, depth, reading)) {
		read_members(reader, record, depth, reading);
	} else if (!reader->limits->is_for_text) {
		reading->inner_workings = focus_allocate(focus, sizeof(*reading));
		read_members(reader, record, depth, reading->inner_workings);
	}
	return reading->absence;
}

static enum absence read_contents(struct reader *reader, struct value value, unsigned depth,
				  struct reading *reading)
{
	struct catalog *catalog = reader->focus->catalog;
	const struct type *type = value.type;

	switch (type->kind) {
	case TYPE_INTEGER ... TYPE_ENUM:
		return read_integer(reader, &value, reading);
	case TYPE_FLOAT:
		reading->kind = READING_REAL;
		return value_real(reader->focus, &value, &reading->real);
	case TYPE_COMPLEX:
		value.type = type_array(catalog,
					type_basic(catalog, TYPE_FLOAT, type->size / 2, false), 2);
		return read_array(reader, value, true, depth, reading);
	case TYPE_POINTER:
		return read_pointer(reader, &value, reading);
	case TYPE_FUNCTION:
		reading->kind = READING_FUNCTION;
		reading->bits = value.address;
		reading->label = focus_symbol(reader->focus, value.address);
		return PRESENT;
	case TYPE_ARRAY:
		return read_array(reader, value, false, depth, reading);
	case TYPE_RECORD:
		return type->is_incomplete ? ABSENT_INCOMPLETE_TYPE
					   : read_record(reader, value, depth, reading);
	default:
		return ABSENT_UNSUPPORTED;
	}
}

/* A value of which nothing at all can be read is absent as a whole, not member by member. */
static enum absence whole_absence(struct focus *focus, const struct value *value)
{
	uint8_t first;

	if (value->absence)
		return value->absence;
	if (value->in_memory && value->type->size && value->type->kind != TYPE_FUNCTION)
		return value_read(focus, value, 0, &first, 1);
	for (uint64_t i = 0; value->known && i < MIN(value->size, value->type->size); i++)
		if (value->known[i])
			return PRESENT;
	return value->known && value->type->size ? value->gap : PRESENT;
}

static struct reading *read_value(struct reader *reader, struct value value, unsigned depth)
{
	struct reading *reading = focus_allocate(reader->focus, sizeof(*reading));

	value = value_referent(reader->focus, value);
	reader->parts_left--;
	reading->type = value.type;
	reading->in_memory = value.in_memory;
	reading->address = value.address;
	reading->absence = whole_absence(reader->focus, &value)
				   ?: read_contents(reader, value, depth, reading);
	if (reading->absence)
		reading->kind = READING_ABSENT;
	if (reading->text)
		(reading->inner_workings ? reader->of_contents : reader)->characters_left -=
			(int64_t)reading->length;
	return reading;
}

struct reading *value_reading(struct focus *focus, struct value value,
			      const struct reading_limits *limits)
{
	struct reader reader = {
		.focus = focus,
		.limits = limits,
		.parts_left = (int64_t)MIN(
			MIN(limits->elements, READING_PARTS_MAX) * PARTS_PER_ELEMENT + 1000,
			READING_PARTS_MAX),
		.scan_left = REPEAT_SCAN_MAX,
		.characters_left = READING_CHARACTERS_MAX,
	};
	struct reader second = reader;

	reader.of_contents = second.of_contents = limits->is_for_text ? &reader : &second;
	return read_value(&reader, value, 0);
}

bool frame_readings(struct focus *focus, const struct reading_limits *limits, struct reading **out)
{
	SCOPED(vector_drop) struct variables variables = { 0 };
	struct reading *locals = NULL, **tails[] = { &locals, out };
	struct frame_scope scope;

	*out = NULL;
	if (!frame_place_scope(&focus->place, &scope))
		return false;
	frame_scope_variables(&scope, &variables);
	vector_each(variable, &variables) {
		/* The compiler's own, such as __func__. */
		if (!variable->is_argument && die_flag(&variable->die, DW_AT_artificial) &&
		    strncmp(variable->name, "__", 2) == 0)
			continue;
		struct reading *reading =
			value_reading(focus, variable_in_frame(focus, &scope, variable), limits);

		reading->name = variable->name;
		reading->is_argument = variable->is_argument;
		reading->is_shadowed = variable->is_shadowed;
		*tails[variable->is_argument] = reading;
		tails[variable->is_argument] = &reading->next;
	}
	*tails[true] = locals;
	return true;
}
