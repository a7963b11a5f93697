/* Running DWARF expressions in a frame: its registers, its base, and what its caller passed. */
#pragma once

#include "analysis/values/focus.h"
#include "frames/expression.h"

#define HOPS_MAX 8

struct activation {
	struct focus *focus;
	const struct image *image;
	struct frame_place place; /* its thread is NULL for an expression that has no frame */
	struct frame_scope scope;
	struct registers registers;
	uint64_t cfa;        /* 0 if unknown */
	enum absence reason; /* for the last failure, where its status doesn't tell */
	int hops;            /* through callers for an entry value, or through synthetic pointers */
};

void activation_of_frame(struct focus *focus, struct frame_place place,
			 const struct frame_scope *scope, struct activation *out);

/* The attribute's expression at the frame's pc. False if it has none there. */
bool activation_operations(struct activation *activation, Dwarf_Attribute *attribute,
			   Dwarf_Op **ops, size_t *count);

struct expression_context activation_context(struct activation *activation,
					     Dwarf_Attribute *attribute);

/* The number that die's attribute computes. */
enum expression_status activation_compute(struct activation *activation, Dwarf_Die *die,
					  unsigned attribute_name, uint64_t *out);

/* Why an expression that ended with status gave no value. */
enum absence activation_absence(struct activation *activation, enum expression_status status);
