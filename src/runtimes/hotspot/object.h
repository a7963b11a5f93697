/* Objects on the Java heap. An object is its plain address, and 0 is null or unreadable. */
#pragma once

#include "frames/wait.h"
#include "runtimes/hotspot/jvm.h"

/* The object that a handle refers to, given the address of the handle. */
uint64_t object_of_handle(struct jvm *jvm, uint64_t address);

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
