/* The types of a program's data, decoded from DWARF or made up. They live in the catalog. */
#pragma once

#include "symbols/data/catalog.h"

enum type_kind {
	TYPE_UNKNOWN, /* sonde can't show it */
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_CHARACTER,
	TYPE_BOOLEAN,
	TYPE_ENUM,
	TYPE_FLOAT,
	TYPE_COMPLEX,
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_ARRAY,
	TYPE_RECORD, /* a struct, a class or a union */
	TYPE_FUNCTION,
};

#define COUNT_UNKNOWN UINT64_MAX

/* A typedef or a qualified type is a copy of what it stands for, and differs only in its name. */
struct type {
	enum type_kind kind;
	uint64_t size;
	bool is_signed;
	bool is_incomplete;        /* only declared: see type_complete */
	bool has_variants;         /* a record that is one of several, as Rust's enums are */
	const struct type *target; /* what is pointed at, held or returned */
	uint64_t count;            /* of an array's elements */
	struct module *module;
	Dwarf_Die die; /* an array's is the subrange that bounds it; zeroed if made up */

	const char *name; /* of one that is made up */
	const struct type *aliased;
	Dwarf_Die alias;
};

/* None of these returns NULL. */
const struct type *type_decode(struct catalog *catalog, struct module *module, Dwarf_Die *die);

/* The type of a variable, a member or the like. */
const struct type *type_of(struct catalog *catalog, struct module *module, Dwarf_Die *die);

const struct type *type_basic(struct catalog *catalog, enum type_kind kind, uint64_t size,
			      bool is_signed);
const struct type *type_pointer(struct catalog *catalog, const struct type *target);
const struct type *type_array(struct catalog *catalog, const struct type *element, uint64_t count);

/* The definition of a type that its unit only declares, where there is one; else type. */
const struct type *type_complete(struct catalog *catalog, const struct type *type);

/* As C spells it: "const char *", "int (*)[3]". */
const char *type_name(struct catalog *catalog, const struct type *type);

/* A declaration, cut in two where the definition of a struct, a union or an enum belongs. */
struct declaration {
	const char *before, *after;
	const struct type *defined; /* if NULL, before is all of it */
};

/* Of a member, whose name may be NULL. Only a type that has no name is left to be defined. */
struct declaration type_declare(struct catalog *catalog, const struct type *type, const char *name);

/* With the typedefs resolved, and the type at the bottom of any pointers left to be defined. */
struct declaration type_resolve(struct catalog *catalog, const struct type *type);

/* One of a template's type arguments, counted from 0. NULL if there is none. */
const struct type *type_argument(struct catalog *catalog, const struct type *type, unsigned index);

/* Whether type is a record whose qualified name starts with scope and then with name. */
bool type_is_named(struct catalog *catalog, const struct type *type, const char *scope,
		   const char *name);

static inline bool type_is_integral(const struct type *type)
{
	return type->kind >= TYPE_INTEGER && type->kind <= TYPE_ENUM;
}

/* A data member or a base class. */
struct member {
	Dwarf_Die die;
	const char *name; /* NULL for a base class or an anonymous member */
	const struct type *type;
	bool is_base;
	bool is_virtual; /* its DW_AT_data_member_location must be run to find it */
	uint64_t bit_offset;
	uint64_t bit_size; /* 0 unless it is a bit-field */
};

/* Start with a zeroed member. */
bool type_next_member(struct catalog *catalog, const struct type *record, struct member *member);

/* The member that says which variant a record holds. False if it has only one. */
bool type_discriminant(struct catalog *catalog, const struct type *record, struct member *out);

struct variant {
	Dwarf_Die die;
	struct member member; /* a record, with the variant's name */
	bool is_default;      /* it stands for every discriminant that no other has */
	unsigned __int128 discriminant;
};

/* Start with a zeroed variant. */
bool type_next_variant(struct catalog *catalog, const struct type *record, struct variant *variant);

struct enumerator {
	Dwarf_Die die;
	const char *name;
	uint64_t bits; /* not extended */
};

/* Start with a zeroed enumerator. */
bool type_next_enumerator(const struct type *type, struct enumerator *enumerator);

/* The enumerator with these bits, or the flags that make them up; the caller frees it. Or NULL. */
char *type_enum_label(const struct type *type, uint64_t bits);
