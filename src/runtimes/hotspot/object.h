/*
 * Objects on the Java heap. An object is its plain address, and 0 is null or unreadable. The names
 * of classes and fields are remembered by their addresses, so they must be literals.
 */
#pragma once

#include "frames/wait.h"
#include "runtimes/hotspot/jvm.h"

/* The object in a JVM field at address. From JDK `since` on, the field holds a handle. */
uint64_t object_of_handle(struct jvm *jvm, uint64_t address, unsigned since);

/* The object that a field or an element on the heap refers to, given its address. */
uint64_t object_load(struct jvm *jvm, uint64_t address);

static inline size_t object_reference_size(const struct jvm *jvm)
{
	return jvm->layout.narrow_references ? 4 : WORD;
}

/* The address of an array's first element, given the size of one. */
uint64_t object_elements(struct jvm *jvm, uint64_t array, size_t size, size_t *count);

/* Its Klass. */
uint64_t object_class(struct jvm *jvm, uint64_t object);

/* Of a Klass: its java.lang.Class, and the object in a static field that it declares. */
uint64_t class_mirror(struct jvm *jvm, uint64_t klass);
uint64_t class_static(struct jvm *jvm, uint64_t klass, const char *field);

/* Whether a pointer from a thread's own roots, which may predate a move, means this object. */
bool object_is_root(struct jvm *jvm, uint64_t object, uint64_t root);

/* Its class's name, or "Name.class" if it is a class itself. NULL if it is no object. */
const char *object_describe(struct jvm *jvm, uint64_t object);

static inline struct wait object_wait(struct jvm *jvm, enum wait_kind kind, uint64_t object)
{
	return (struct wait){ .kind = kind,
			      .address = object,
			      .object = object_describe(jvm, object) };
}

/* Whether it is an instance of a class, such as "java.lang.Thread". */
bool object_is(struct jvm *jvm, uint64_t object, const char *class_name);

/* The address just past an instance's fields. */
uint64_t object_end(struct jvm *jvm, uint64_t object);

/* Each reads a field that a class of the JDK declares, and gives 0 for any other kind of object. */
uint64_t object_reference(struct jvm *jvm, uint64_t object, const char *class_name,
			  const char *field);
uint64_t object_integer(struct jvm *jvm, uint64_t object, const char *class_name, const char *field,
			size_t size);

/* A String's text, interned with the locations, or NULL. */
const char *object_string(struct jvm *jvm, uint64_t string);
