/* The tables in which HotSpot describes its own C++ types, for debuggers. */
#pragma once

#include "targets/remote.h"

struct vm_field {
	uint64_t offset; /* the address, for a static field */
	uint8_t size;    /* of its value; 0 if this JVM has no such field */
};

struct vmstructs {
	struct map fields; /* "Type::_field" to struct vm_field */
	struct map sizes;  /* "Type" to uint64_t */
};

/* Fills a zeroed tables. It stays empty, or short, where memory can't be read. */
void vmstructs_read(struct remote *remote, const struct image *libjvm, struct vmstructs *tables);
void vmstructs_release(struct vmstructs *tables);

/* The first that exists of the names, which are separated by spaces. */
struct vm_field vmstructs_field(const struct vmstructs *tables, const char *names);

/* Likewise. 0 if there is no such type. */
uint64_t vmstructs_size(const struct vmstructs *tables, const char *names);

#define VM_NAME_SIZE 128

/* Copies a C string, cut to fit. False if it is unreadable or empty. */
bool vm_name_read(struct remote *remote, uint64_t address, char name[VM_NAME_SIZE]);
