/* Finding a variable's value from its DWARF location. */
#pragma once

#include "analysis/values/value.h"

/* One of those that frame_scope_variables gives for the frame in focus. */
struct value variable_in_frame(struct focus *focus, const struct frame_scope *scope,
			       const struct variable *variable);

/* One that needs no frame: a global, a static, a thread-local or a constant of that image. */
struct value variable_in_image(struct focus *focus, const struct image *image, Dwarf_Die *die);

/*
 * Where the program really keeps a global that image defines at own_address. The loader may have
 * bound it to another's definition, or to a copy in the executable. name is not demangled.
 */
uint64_t variable_bound_address(struct focus *focus, const struct image *image, const char *name,
				uint64_t own_address);
