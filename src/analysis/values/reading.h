/* Readings: as much of a value as is to be shown, read out of the target into a tree. */
#pragma once

#include "analysis/values/value.h"

enum reading_kind {
	READING_ABSENT,
	READING_INTEGER, /* also a character, a bool or an enum, as its type says */
	READING_REAL,
	READING_POINTER,
	READING_FUNCTION,
	READING_TEXT,
	READING_ELEMENTS,
	READING_MEMBERS,
};

struct reading {
	enum reading_kind kind;
	const char *name; /* of a variable or a member; a base class goes by its type's */
	const struct type *type;
	bool is_base, is_argument, is_shadowed;
	bool is_entry;    /* of a map: its two children are a key and a value */
	bool is_optional; /* it has one element or none */
	bool in_memory;
	uint64_t address;
	enum absence absence;

	unsigned __int128 bits; /* of an integer or a pointer, not extended */
	long double real;
	const char *label; /* an enumerator, a variant, or the symbol pointed at; else NULL */

	const uint8_t *text; /* also what a pointer to characters leads to; else NULL */
	uint64_t length;     /* the bytes of text, or all the elements that there are */
	bool is_cut;         /* there is more text, or there are more children */
	bool text_is_unreadable;
	uint64_t repeats; /* how many further elements are the same as this one */
	struct reading *children, *next;
	struct reading *inner_workings; /* a container's own members, where they are kept */
};

struct reading_limits {
	uint64_t elements, characters;
	unsigned depth;
	/*
	 * Text folds elements that repeat. JSON has each one, and beside the contents of a map, a
	 * set, an optional or one of Rust's containers, it has the members too.
	 */
	bool is_for_text;
	bool characters_as_numbers;
	bool raw; /* show a container's members, not its contents */
};

/* Whatever the limits, no reading has more parts or characters. */
#define READING_PARTS_MAX 100000
#define READING_CHARACTERS_MAX (1 << 20)

struct reading *value_reading(struct focus *focus, struct value value,
			      const struct reading_limits *limits);

/* The frame's arguments and then its locals, as a list. False without debug information. */
bool frame_readings(struct focus *focus, const struct reading_limits *limits, struct reading **out);

/* Reads a C string into reading's text. */
enum absence reading_c_string(struct focus *focus, uint64_t address, uint64_t limit,
			      struct reading *reading);
