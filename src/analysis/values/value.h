/*
 * Values: typed places that are read only when needed. A missing value passes its absence on to
 * whatever is made of it, while a mistake in the types fails the focus.
 */
#pragma once

#include "analysis/values/focus.h"
#include "symbols/data/type.h"

/* The most bytes of a value that is not in the target's memory. */
#define HELD_SIZE_MAX 65536

struct value {
	const struct type *type;
	enum absence absence;
	bool in_memory;
	uint64_t address; /* also where reading failed, if it is unreadable */

	const struct value *pointee; /* of a synthetic pointer, where that is known */

	/* One that is held instead: in registers, in pieces or in the debug information. */
	const uint8_t *bytes;
	uint64_t size;
	const uint8_t *known; /* a bit for each of its bits; NULL if all are known */
	enum absence gap;     /* why the others aren't */
};

struct value value_at(struct focus *focus, const struct type *type, uint64_t address);
struct value value_absent(const struct type *type, enum absence absence);

/* Fails the focus, and gives a stand-in for the result. */
#define value_fail(focus, ...) (focus_fail(focus, __VA_ARGS__), value_void(focus))
struct value value_void(struct focus *focus);

/* Borrows the bytes. */
struct value value_from_bytes(const struct type *type, const void *bytes, uint64_t size);
struct value value_from_integer(struct focus *focus, const struct type *type, uint64_t bits);
struct value value_from_real(struct focus *focus, double real);

/* Reads size bytes from offset on. */
enum absence value_read(struct focus *focus, const struct value *value, uint64_t offset,
			void *buffer, size_t size);

/* The bits of an integer or a pointer, extended by its sign, and the number in a float. */
enum absence value_integer(struct focus *focus, const struct value *value, uint64_t *out);
enum absence value_real(struct focus *focus, const struct value *value, long double *out);

/* What lies offset bytes into whole. */
struct value value_part(struct focus *focus, struct value whole, const struct type *type,
			uint64_t offset);
struct value value_member(struct focus *focus, struct value record, const struct member *member);

/* Looks in base classes and anonymous members too. */
bool value_find_member(struct focus *focus, struct value record, const char *name,
		       struct value *out);

/* The same along a path of names, such as "outer.inner". */
bool value_find_path(struct focus *focus, struct value record, const char *path, struct value *out);

/* The word that lies offset bytes into a value. */
enum absence value_word(struct focus *focus, struct value whole, uint64_t offset, uint64_t *out);

/* The variant that a record with variants now holds, and its name unless that is absent. */
struct value value_variant(struct focus *focus, struct value record, const char **name);

/* What a pointer or a reference leads to. */
struct value value_target(struct focus *focus, struct value pointer);

/* What a reference leads to; any other value stands for itself. */
struct value value_referent(struct focus *focus, struct value value);

/* The result of an operation that couldn't read operand. */
struct value value_lacking(const struct type *type, const struct value *operand,
			   enum absence absence);

void bits_copy(uint8_t *to, uint64_t to_offset, const uint8_t *from, uint64_t from_offset,
	       uint64_t count);
