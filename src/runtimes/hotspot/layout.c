/* Filling the layout from a JVM's tables and options. */
#include "runtimes/hotspot/layout.h"

#define FLAGS_MAX 8192

static const struct {
	size_t member;
	unsigned first, last;
	const char *names;
} fields[] = {
#define ROW(member, first, last, names) { offsetof(struct layout, member), first, last, names },
	LAYOUT_FIELDS(ROW)
#undef ROW
};

static const struct {
	size_t member;
	const char *name;
}
#define ROW(member, name) { offsetof(struct layout, member), name },
sizes[] = { LAYOUT_SIZES(ROW) },
	options[] = { LAYOUT_OPTIONS(ROW) };
#undef ROW

static void *member_at(struct layout *layout, size_t offset)
{
	return (char *)layout + offset;
}

static struct error *lacks(const struct layout *layout, const char *names)
{
	return error_new(layout_is_tested(layout) ? ERROR_CORRUPT : ERROR_UNSUPPORTED,
			 "the tables of this JDK %u do not describe %.*s", layout->jdk,
			 (int)strcspn(names, " "), names);
}

static struct error *read_options(struct remote *remote, struct layout *layout)
{
	uint64_t flag = vm_field_read(remote, 0, layout->flags);
	uint64_t count = MIN(vm_field_read(remote, 0, layout->flag_count), FLAGS_MAX);
	size_t found = 0;

	for (; count; count--, flag += layout->flag_size) {
		char name[VM_NAME_SIZE];

		if (!vm_name_read(remote, vm_field_read(remote, flag, layout->flag_name), name))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
			if (strcmp(name, options[i].name) != 0)
				continue;
			*(bool *)member_at(layout, options[i].member) =
				remote_u8(remote, vm_field_read(remote, flag, layout->flag_value));
			found++;
		}
	}
	/* The option went when there was no other kind left. */
	layout->zgc_generational |= layout->jdk >= 24;
	if (layout->zgc && layout->jdk < 17)
		return error_new(ERROR_UNSUPPORTED, "sonde reads ZGC's heap from JDK 17 on");
	return found ? NULL : error_new(ERROR_CORRUPT, "the JVM's options cannot be read");
}

/* Until JDK 8, HotSpot had numbers of its own, and JDK 8's is 25. */
static unsigned read_release(struct remote *remote, const struct vmstructs *tables)
{
	uint64_t current = vmstructs_field(tables, "JDK_Version::_current").offset;
	struct vm_field major = vmstructs_field(tables, "JDK_Version::_major");
	uint64_t release = current && major.size ? vm_field_read(remote, current, major) : 0;

	if (!release || release > 8)
		release = vm_field_read(
			remote, 0,
			vmstructs_field(tables, "Abstract_VM_Version::_vm_major_version"));
	return (unsigned)release;
}

struct error *layout_resolve(struct remote *remote, const struct vmstructs *tables,
			     struct layout *out)
{
	*out = (struct layout){ .jdk = read_release(remote, tables) };
	if (out->jdk < JDK_OLDEST)
		return error_new(ERROR_UNSUPPORTED,
				 "this JVM is version %u, and sonde reads JDK %d and later",
				 out->jdk, JDK_OLDEST);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct vm_field *field = member_at(out, fields[i].member);

		*field = vmstructs_field(tables, fields[i].names);
		if (!field->size && out->jdk >= fields[i].first && out->jdk <= fields[i].last)
			return lacks(out, fields[i].names);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		uint64_t *size = member_at(out, sizes[i].member);

		*size = vmstructs_size(tables, sizes[i].name);
		if (!*size)
			return lacks(out, sizes[i].name);
	}
	/* They were bit fields, which the tables leave out. */
	if (out->jdk == 8)
		out->method_flags = (struct vm_field){ out->method_intrinsic.offset + 1, 1 };
	return read_options(remote, out);
}
