/* Reading Java objects, whichever way the JVM's options have them stored. */
#include "runtimes/hotspot/object.h"

#include "runtimes/hotspot/text.h"
#include "runtimes/hotspot/zgc.h"

#define CLASS_DEPTH_MAX 64
#define FIELDS_MAX 1024
#define COMPACT_CLASS_SHIFT 42
#define MARK_FORWARDED UINT64_C(3)

/* Until JDK 20, a field is six u2s. */
enum { ENTRY_NAME = 1, ENTRY_OFFSET = 4, ENTRY_SLOTS = 6 };
#define ENTRY_OFFSET_SHIFT 2

/* Since, it is a run of integers, with one more for each of these flags. */
#define STREAM_OPTIONAL_FLAGS 0x15

static uint64_t load_reference(struct jvm *jvm, uint64_t address, bool narrow)
{
	uint64_t object = remote_uint(&jvm->remote, address, narrow ? 4 : WORD);

	if (!object)
		return 0;
	if (jvm->layout.zgc)
		return zgc_resolve(jvm, object);
	if (narrow)
		object = jvm->references.base + (object << jvm->references.shift);
	/* Shenandoah moves objects while the program runs, and leaves their new address behind. */
	uint64_t mark = jvm->layout.shenandoah ? jvm_word(jvm, object) : 0;

	return (mark & MARK_FORWARDED) == MARK_FORWARDED ? mark & ~MARK_FORWARDED : object;
}

uint64_t object_load(struct jvm *jvm, uint64_t address)
{
	return load_reference(jvm, address, jvm->layout.narrow_references);
}

uint64_t object_of_handle(struct jvm *jvm, uint64_t address, unsigned since)
{
	uint64_t slot = jvm->layout.jdk >= since ? jvm_word(jvm, address) : address;

	return slot ? load_reference(jvm, slot, false) : 0;
}

bool object_is_root(struct jvm *jvm, uint64_t object, uint64_t root)
{
	return root == object || (jvm->layout.zgc && zgc_root_leads_to(jvm, root, object));
}

uint64_t object_class(struct jvm *jvm, uint64_t object)
{
	uint64_t field = object + jvm->layout.object_class.offset;

	if (!object)
		return 0;
	if (!jvm->layout.narrow_classes)
		return jvm_word(jvm, field);
	uint64_t narrow = jvm->layout.compact_headers ? jvm_word(jvm, object) >> COMPACT_CLASS_SHIFT
						      : remote_u32(&jvm->remote, field);

	return narrow ? jvm->classes.base + (narrow << jvm->classes.shift) : 0;
}

const char *object_describe(struct jvm *jvm, uint64_t object)
{
	const char *name = text_of_class(jvm, object_class(jvm, object));

	if (!name || strcmp(name, "java.lang.Class") != 0)
		return name;
	uint64_t mirrored = jvm_word(jvm, object + jvm_field(jvm, 0, mirror_class_offset));

	return text_of_class_member(jvm, mirrored, "class") ?: name;
}

/* The class or its superclass of that name, or 0. */
static uint64_t find_class(struct jvm *jvm, uint64_t klass, const char *class_name)
{
	for (int depth = 0; klass && depth < CLASS_DEPTH_MAX; depth++) {
		if (text_class_is(jvm, klass, class_name))
			return klass;
		klass = jvm_field(jvm, klass, class_super);
	}
	return 0;
}

bool object_is(struct jvm *jvm, uint64_t object, const char *class_name)
{
	uint64_t klass = object_class(jvm, object);

	return klass && jvm_remembered(jvm, klass, (uintptr_t)class_name, __func__,
				       find_class(jvm, klass, class_name));
}

uint64_t object_end(struct jvm *jvm, uint64_t object)
{
	return object + (jvm_field(jvm, object_class(jvm, object), class_layout) & ~(WORD - 1));
}

static bool field_is_named(struct jvm *jvm, uint64_t klass, uint64_t index, const char *field)
{
	const char *name = text_of_constant(jvm, jvm_field(jvm, klass, class_pool), index);

	return name && strcmp(name, field) == 0;
}

/* The JVM adds fields to a few classes, and names them from a list of its own. */
static bool added_field_is_named(struct jvm *jvm, uint64_t index, const char *field)
{
	uint64_t symbol = jvm_word(jvm, jvm->layout.known_symbols.offset + index * WORD);

	return strcmp(text_of_symbol(jvm, symbol) ?: "", field) == 0;
}

static uint32_t find_in_table(struct jvm *jvm, uint64_t klass, const char *field)
{
	const size_t slot = sizeof(uint16_t);
	uint64_t entry = jvm_field(jvm, klass, class_field_table) + jvm->layout.array_bytes.offset;
	uint64_t count = MIN(jvm_field(jvm, klass, class_field_count), FIELDS_MAX);

	for (; count; count--, entry += ENTRY_SLOTS * slot)
		if (field_is_named(jvm, klass, remote_u16(&jvm->remote, entry + ENTRY_NAME * slot),
				   field))
			return remote_u32(&jvm->remote, entry + ENTRY_OFFSET * slot) >>
			       ENTRY_OFFSET_SHIFT;
	return 0;
}

static uint32_t find_in_stream(struct jvm *jvm, uint64_t klass, const char *field)
{
	uint64_t at = jvm_field(jvm, klass, class_field_stream) + jvm->layout.array_bytes.offset;
	uint32_t declared = jvm_next_uint(jvm, &at), count = declared + jvm_next_uint(jvm, &at);

	for (uint32_t i = 0; i < MIN(count, FIELDS_MAX); i++) {
		enum { NAME, SIGNATURE, OFFSET, ACCESS, FLAGS, COUNT };
		uint32_t entry[COUNT];

		for (int j = 0; j < COUNT; j++)
			entry[j] = jvm_next_uint(jvm, &at);
		if (i < declared ? field_is_named(jvm, klass, entry[NAME], field)
				 : added_field_is_named(jvm, entry[NAME], field))
			return entry[OFFSET];
		for (int j = __builtin_popcount(entry[FLAGS] & STREAM_OPTIONAL_FLAGS); j > 0; j--)
			jvm_next_uint(jvm, &at);
	}
	return 0;
}

/* 0 if the class does not declare it. */
static uint32_t field_offset(struct jvm *jvm, uint64_t klass, const char *field)
{
	const uint64_t key[] = { klass, (uintptr_t)field };

	if (!klass)
		return 0;
	/* The JDK's own classes are never unloaded, so their offsets are kept. */
	uint32_t *offset = map_obtain(&jvm->field_offsets, key, sizeof(key), sizeof(*offset), NULL);

	if (!*offset)
		*offset = jvm->layout.class_field_stream.size ? find_in_stream(jvm, klass, field)
							      : find_in_table(jvm, klass, field);
	return *offset;
}

static uint64_t field_address(struct jvm *jvm, uint64_t object, const char *class_name,
			      const char *field)
{
	uint64_t klass = object_class(jvm, object);

	if (!klass)
		return 0;
	uint32_t offset =
		jvm_remembered(jvm, klass, (uintptr_t)class_name, field,
			       field_offset(jvm, find_class(jvm, klass, class_name), field));

	return offset ? object + offset : 0;
}

uint64_t class_mirror(struct jvm *jvm, uint64_t klass)
{
	return klass ? object_of_handle(jvm, klass + jvm->layout.class_mirror.offset, 10) : 0;
}

uint64_t class_static(struct jvm *jvm, uint64_t klass, const char *field)
{
	uint64_t mirror = class_mirror(jvm, klass), offset = field_offset(jvm, klass, field);

	return mirror && offset ? object_load(jvm, mirror + offset) : 0;
}

uint64_t object_reference(struct jvm *jvm, uint64_t object, const char *class_name,
			  const char *field)
{
	uint64_t address = field_address(jvm, object, class_name, field);

	return address ? object_load(jvm, address) : 0;
}

uint64_t object_integer(struct jvm *jvm, uint64_t object, const char *class_name, const char *field,
			size_t size)
{
	uint64_t address = field_address(jvm, object, class_name, field);

	return address ? remote_uint(&jvm->remote, address, size) : 0;
}

uint64_t object_elements(struct jvm *jvm, uint64_t array, size_t size, size_t *count)
{
	const struct layout *layout = &jvm->layout;
	size_t class_size = layout->compact_headers ? 0 : layout->narrow_classes ? 4 : WORD;
	uint64_t length_field = array + WORD + class_size;
	/* Until JDK 22, the elements start at a whole word. */
	uint64_t alignment = layout->jdk >= 23 ? size : WORD;

	*count = remote_u32(&jvm->remote, length_field);
	return roundup(length_field + 4, alignment);
}

const char *object_string(struct jvm *jvm, uint64_t string)
{
	uint64_t array = object_reference(jvm, string, "java.lang.String", "value");
	bool has_chars = jvm->layout.jdk == 8;
	size_t count;

	if (!object_is(jvm, array, has_chars ? "[C" : "[B"))
		return NULL;
	size_t unit_size =
		has_chars || object_integer(jvm, string, "java.lang.String", "coder", 1) ? 2 : 1;
	uint64_t start = object_elements(jvm, array, 1, &count);
	uint8_t bytes[2 * JAVA_TEXT_MAX];

	count = MIN(has_chars ? count : count / unit_size, JAVA_TEXT_MAX);
	if (!remote_read(&jvm->remote, start, bytes, count * unit_size))
		return NULL;
	return text_from_units(jvm, cursor_over(bytes, count * unit_size), unit_size);
}
