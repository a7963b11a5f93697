/* Reading HotSpot's VMStructs tables. */
#include "runtimes/hotspot/vmstructs.h"

#include <stdio.h>

/* Real tables have about a thousand entries. */
#define ENTRIES_MAX 8192

/* A table's shape is itself exported, in variables that are named after it. */
struct table {
	struct remote *remote;
	const struct image *libjvm;
	const char *name;
};

static uint64_t table_variable(const struct table *table, const char *suffix)
{
	char name[VM_NAME_SIZE];

	snprintf(name, sizeof(name), "gHotSpotVM%s%s", table->name, suffix);
	return remote_u64(table->remote, image_anchor(table->libjvm, name));
}

bool vm_name_read(struct remote *remote, uint64_t address, char name[VM_NAME_SIZE])
{
	/* An aligned piece never crosses into a page that may be missing. */
	const size_t piece = 64;
	size_t length = 0;

	while (length < VM_NAME_SIZE - 1 && !memchr(name, '\0', length)) {
		size_t size = MIN(piece - (address + length) % piece, VM_NAME_SIZE - 1 - length);

		if (!remote_read(remote, address + length, name + length, size))
			return false;
		length += size;
	}
	name[length] = '\0';
	return name[0] != '\0';
}

static bool read_name_at(struct remote *remote, uint64_t pointer, char name[VM_NAME_SIZE])
{
	uint64_t address = remote_u64(remote, pointer);

	return address && vm_name_read(remote, address, name);
}

static void read_types(const struct table *table, struct vmstructs *tables)
{
	uint64_t entry = table_variable(table, "s");
	uint64_t stride = table_variable(table, "EntryArrayStride");
	uint64_t name_at = table_variable(table, "EntryTypeNameOffset");
	uint64_t size_at = table_variable(table, "EntrySizeOffset");
	char name[VM_NAME_SIZE];

	for (int i = 0; i < ENTRIES_MAX && read_name_at(table->remote, entry + name_at, name);
	     i++, entry += stride) {
		uint64_t *size =
			map_obtain(&tables->sizes, name, strlen(name), sizeof(*size), NULL);

		*size = remote_u64(table->remote, entry + size_at);
	}
}

/* Some integers shrink from one release to the next. What is not a small type is a word. */
static uint8_t value_size(const struct vmstructs *tables, const char *type)
{
	static const char qualifier[] = "const ";

	if (strncmp(type, qualifier, strlen(qualifier)) == 0)
		type += strlen(qualifier);
	const uint64_t *size = map_find(&tables->sizes, type, strlen(type));

	return size && *size && *size < sizeof(uint64_t) ? (uint8_t)*size : sizeof(uint64_t);
}

static void read_fields(const struct table *table, struct vmstructs *tables)
{
	struct remote *remote = table->remote;
	uint64_t entry = table_variable(table, "s");
	uint64_t stride = table_variable(table, "EntryArrayStride");
	uint64_t owner_at = table_variable(table, "EntryTypeNameOffset");
	uint64_t name_at = table_variable(table, "EntryFieldNameOffset");
	uint64_t type_at = table_variable(table, "EntryTypeStringOffset");
	uint64_t is_static_at = table_variable(table, "EntryIsStaticOffset");
	uint64_t offset_at = table_variable(table, "EntryOffsetOffset");
	uint64_t address_at = table_variable(table, "EntryAddressOffset");
	char owner[VM_NAME_SIZE], name[VM_NAME_SIZE], type[VM_NAME_SIZE];

	for (int i = 0; i < ENTRIES_MAX && read_name_at(remote, entry + owner_at, owner) &&
			read_name_at(remote, entry + name_at, name);
	     i++, entry += stride) {
		char key[2 * VM_NAME_SIZE + 2];
		size_t length = (size_t)snprintf(key, sizeof(key), "%s::%s", owner, name);
		struct vm_field *field =
			map_obtain(&tables->fields, key, length, sizeof(*field), NULL);
		bool is_static = remote_u32(remote, entry + is_static_at);

		field->offset = remote_u64(remote, entry + (is_static ? address_at : offset_at));
		field->size =
			value_size(tables, read_name_at(remote, entry + type_at, type) ? type : "");
	}
}

void vmstructs_read(struct remote *remote, const struct image *libjvm, struct vmstructs *tables)
{
	read_types(&(struct table){ remote, libjvm, "Type" }, tables);
	read_fields(&(struct table){ remote, libjvm, "Struct" }, tables);
}

void vmstructs_release(struct vmstructs *tables)
{
	map_free(&tables->fields);
	map_free(&tables->sizes);
}

static const void *find_first(const struct map *map, const char *names)
{
	const void *found = NULL;

	while (*names && !found) {
		size_t length = strcspn(names, " ");

		found = map_find(map, names, length);
		names += length + (names[length] == ' ');
	}
	return found;
}

struct vm_field vmstructs_field(const struct vmstructs *tables, const char *names)
{
	const struct vm_field *field = find_first(&tables->fields, names);

	return field ? *field : (struct vm_field){ 0 };
}

uint64_t vmstructs_size(const struct vmstructs *tables, const char *names)
{
	const uint64_t *size = find_first(&tables->sizes, names);

	return size ? *size : 0;
}
