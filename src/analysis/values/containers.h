/* Seeing through the standard library's strings, vectors and smart pointers to what they hold. */
#pragma once

#include "analysis/values/value.h"

/* The characters of a string or the elements of a vector, as an array. False for other types. */
bool container_contents(struct focus *focus, struct value container, struct value *out);

/* The same for Rust's Vec, String and slices. It is absent if they can't be trusted. */
bool rust_contents(struct focus *focus, struct value container, struct value *out);

/* What a std::optional holds, as an array of one or none, or absent. False for other types. */
bool optional_contents(struct focus *focus, struct value optional, struct value *out);

/* The plain pointer in a unique_ptr or a shared_ptr. False for other types. */
bool smart_pointer_target(struct focus *focus, struct value owner, struct value *out);
