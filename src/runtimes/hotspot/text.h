/* Java's texts, as UTF-8. Each result is interned with the locations, or NULL if unreadable. */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* A longer text is cut. */
#define JAVA_TEXT_MAX 1024

/* From Latin-1 or UTF-16. An empty text gives NULL. */
const char *text_from_units(struct jvm *jvm, struct cursor units, size_t unit_size);

const char *text_of_symbol(struct jvm *jvm, uint64_t symbol);

/* The text at an index of a constant pool. */
const char *text_of_constant(struct jvm *jvm, uint64_t pool, uint64_t index);

/* As Class.getName gives it. */
const char *text_of_class(struct jvm *jvm, uint64_t klass);

/* name is in ASCII. */
bool text_class_is(struct jvm *jvm, uint64_t klass, const char *name);

/* "package.Class.member". NULL if member is. */
const char *text_of_class_member(struct jvm *jvm, uint64_t klass, const char *member);
