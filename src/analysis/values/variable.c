/* Finding a variable's value from its DWARF location. */
#include "analysis/values/variable.h"

#include "analysis/values/activation.h"
#include "symbols/names/imports.h"

#define VARIABLE_DIMENSIONS_MAX 8

static struct value constant_value(struct focus *focus, const struct type *type,
				   Dwarf_Attribute *attribute)
{
	const char *text = dwarf_formstring(attribute);
	Dwarf_Block block;
	Dwarf_Word number;

	if (text)
		return value_from_bytes(type, text, strlen(text) + 1);
	if (dwarf_formblock(attribute, &block) == 0)
		return value_from_bytes(type, block.data, block.length);
	if (dwarf_formudata(attribute, &number) != 0)
		return value_absent(type, ABSENT_UNSUPPORTED);
	return value_from_integer(focus, type, number);
}

static struct value value_of(struct activation *activation, Dwarf_Die *die,
			     const struct type *type);

/* The optimizer has done away with a pointer, but may still know what it pointed at. */
static struct value synthetic_pointer(struct activation activation, const struct type *type,
				      struct expression_piece piece)
{
	struct focus *focus = activation.focus;
	struct value pointer = value_absent(type, ABSENT_SYNTHETIC_POINTER);

	if (++activation.hops > HOPS_MAX || piece.bit_size)
		return pointer;
	struct value *pointee = focus_allocate(focus, sizeof(*pointee));
	const struct type *whole =
		type_of(focus->catalog, activation.image->module, &piece.pointee);

	*pointee = value_part(focus, value_of(&activation, &piece.pointee, whole), whole,
			      piece.number);
	pointer.pointee = pointee;
	return pointer;
}

/* One piece, as a value of its own. */
static struct value piece_value(struct activation *activation, const struct type *type,
				const struct expression_piece *piece)
{
	struct value value;

	if (piece->status != EXPRESSION_OK)
		return value_absent(type, activation_absence(activation, piece->status));
	switch (piece->kind) {
	case PIECE_MEMORY:
		return value_at(activation->focus, type, piece->number);
	case PIECE_NUMBER:
		value = value_from_integer(activation->focus, type, piece->number);
		value.size = sizeof(piece->number);
		value.gap = ABSENT_REGISTER; /* the upper part of a vector register */
		return value;
	case PIECE_BYTES:
		return value_from_bytes(type, piece->bytes.at, piece->bytes.left);
	default:
		return synthetic_pointer(*activation, type, *piece);
	}
}

static struct value located_value(struct activation *activation, const struct type *type,
				  Dwarf_Attribute *attribute, const Dwarf_Op *ops, size_t count)
{
	struct focus *focus = activation->focus;
	struct expression_context context = activation_context(activation, attribute);
	struct expression_piece piece;
	uint64_t size = MIN(type->size, HELD_SIZE_MAX), filled = 0;
	size_t position = 0;

	expression_next_piece(ops, count, &position, &context, &piece);
	if (piece.bit_size == 0)
		return piece_value(activation, type, &piece);

	uint8_t *bytes = focus_allocate(focus, size), *known = focus_allocate(focus, size);
	SCOPED(memory_drop) uint8_t *scratch = xmalloc(size + 1);
	struct value whole = value_from_bytes(type, bytes, size);

	whole.known = known;
	do {
		uint64_t bits = MIN(piece.bit_size, size * 8 - filled),
			 shift = piece.bit_offset % 8;
		struct value part = piece_value(activation, type, &piece);
		enum absence absence = value_read(focus, &part, piece.bit_offset / 8, scratch,
						  (shift + bits + 7) / 8);

		if (absence == PRESENT) {
			bits_copy(bytes, filled, scratch, shift, bits);
			bits_copy(known, filled, memset(scratch, UINT8_MAX, (bits + 7) / 8), 0,
				  bits);
		} else if (absence != ABSENT_SYNTHETIC_POINTER) {
			whole.gap = absence;
		}
		filled += bits;
	} while (expression_next_piece(ops, count, &position, &context, &piece));
	return whole;
}

static struct value value_of(struct activation *activation, Dwarf_Die *die, const struct type *type)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (activation_operations(activation, dwarf_attr(die, DW_AT_location, &attribute), &ops,
				  &count))
		return located_value(activation, type, &attribute, ops, count);
	if (!dwarf_hasattr(die, DW_AT_location) &&
	    dwarf_attr_integrate(die, DW_AT_const_value, &attribute))
		return constant_value(activation->focus, type, &attribute);
	return value_absent(type, ABSENT_OPTIMIZED_OUT);
}

/* A bound that only the running program knows: an expression, or a hidden variable. */
static bool variable_bound(struct activation *activation, Dwarf_Die subrange, unsigned name,
			   uint64_t *out)
{
	struct focus *focus = activation->focus;
	Dwarf_Die variable;

	if (!die_follow(&subrange, name, &variable))
		return activation_compute(activation, &subrange, name, out) == EXPRESSION_OK;
	struct value bound =
		value_of(activation, &variable,
			 type_of(focus->catalog, activation->image->module, &variable));

	return value_integer(focus, &bound, out) == PRESENT;
}

/* type, with the lengths that its variable-length arrays have in this frame. */
static const struct type *sized_type(struct activation *activation, const struct type *type,
				     int depth)
{
	struct catalog *catalog = activation->focus->catalog;

	if (depth > VARIABLE_DIMENSIONS_MAX ||
	    (type->kind != TYPE_ARRAY && type->kind != TYPE_POINTER))
		return type;
	const struct type *target = sized_type(activation, type->target, depth + 1);
	uint64_t count = type->count, bound;

	if (type->kind == TYPE_POINTER)
		return target == type->target ? type : type_pointer(catalog, target);
	if (count == COUNT_UNKNOWN && variable_bound(activation, type->die, DW_AT_count, &bound))
		count = bound;
	else if (count == COUNT_UNKNOWN &&
		 variable_bound(activation, type->die, DW_AT_upper_bound, &bound))
		count = arch_address(activation->focus->target->info.arch, bound + 1);
	return target == type->target && count == type->count ? type
							      : type_array(catalog, target, count);
}

uint64_t variable_bound_address(struct focus *focus, const struct image *image, const char *name,
				uint64_t own_address)
{
	const struct image *main_image = target_main_image(focus->target);
	uint64_t place, address;

	if (image == main_image || !name || !module_exports(image->module, name))
		return own_address;
	if (import_slot_of(image->module, name, &place) &&
	    target_read_word(focus->target, place + image->bias, &address))
		return address;
	if (main_image && import_copy_of(main_image->module, name, &place))
		return place + main_image->bias;
	return own_address;
}

struct value variable_in_image(struct focus *focus, const struct image *image, Dwarf_Die *die)
{
	struct activation activation = { .focus = focus, .image = image };
	struct value value = value_of(
		&activation, die,
		type_complete(focus->catalog, type_of(focus->catalog, image->module, die)));

	if (value.in_memory && die_flag(die, DW_AT_external))
		value.address =
			variable_bound_address(focus, image, die_linkage_name(die), value.address);
	return value;
}

struct value variable_in_frame(struct focus *focus, const struct frame_scope *scope,
			       const struct variable *variable)
{
	struct activation activation;
	Dwarf_Die die = variable->die, origin = die_origin(die);

	activation_of_frame(focus, focus->place, scope, &activation);
	if (!activation.image) /* unloaded since the look */
		return value_absent(value_void(focus).type, ABSENT_UNREADABLE);
	const struct type *type = type_of(focus->catalog, activation.image->module, &die);

	/* A static is described once for all the copies of its function. */
	if (variable->is_inherited ||
	    (!dwarf_hasattr(&die, DW_AT_location) && !dwarf_hasattr(&die, DW_AT_const_value)))
		return variable_in_image(focus, activation.image, &origin);
	return value_of(&activation, &die,
			type_complete(focus->catalog, sized_type(&activation, type, 0)));
}
