/* Reading the JVM's symbols, and converting Java's encodings. */
#include "runtimes/hotspot/text.h"

#include "runtimes/unicode.h"

#define CONSTANT_UTF8 1

const char *text_from_units(struct jvm *jvm, struct cursor units, size_t unit_size)
{
	if (!units.left)
		return NULL;
	SCOPED(memory_drop) char *text = unicode_to_utf8(units, unit_size);

	return map_intern(&jvm->locations->strings, text);
}

static const char *from_utf16(struct jvm *jvm, uint16_t *units, size_t count)
{
	for (size_t i = 0; i < count; i++)
		units[i] = htole16(units[i]);
	return text_from_units(jvm, cursor_over(units, count * sizeof(*units)), sizeof(*units));
}

/*
 * Decodes a symbol's "modified UTF-8" into UTF-16 units. Gives their count, or 0 if it is invalid.
 */
static size_t read_symbol(struct jvm *jvm, uint64_t symbol, uint16_t units[JAVA_TEXT_MAX])
{
	uint8_t bytes[JAVA_TEXT_MAX];
	size_t size = MIN(jvm_field(jvm, symbol, symbol_length), sizeof(bytes)), count = 0;

	if (!remote_read(&jvm->remote, symbol + jvm->layout.symbol_text.offset, bytes, size))
		return 0;
	for (size_t i = 0; i < size;) {
		uint8_t lead = bytes[i++];
		unsigned more = (lead >= 0xc0) + (lead >= 0xe0), unit = more ? lead & 0x1fu : lead;

		if (lead == 0 || (lead & 0xc0) == 0x80 || lead >= 0xf0)
			return 0;
		for (; more && i < size; more--)
			unit = unit << 6 | (bytes[i++] & 0x3f);
		units[count++] = (uint16_t)unit;
	}
	return count;
}

const char *text_of_symbol(struct jvm *jvm, uint64_t symbol)
{
	uint16_t units[JAVA_TEXT_MAX];
	size_t count = read_symbol(jvm, symbol, units);

	return from_utf16(jvm, units, count);
}

const char *text_of_constant(struct jvm *jvm, uint64_t pool, uint64_t index)
{
	uint64_t tags = jvm_field(jvm, pool, pool_tags) + jvm->layout.array_bytes.offset;

	if (index >= jvm_field(jvm, pool, pool_length) ||
	    remote_u8(&jvm->remote, tags + index) != CONSTANT_UTF8)
		return NULL;
	return text_of_symbol(jvm, jvm_word(jvm, pool + jvm->layout.pool_size + index * WORD));
}

static const char *read_class_name(struct jvm *jvm, uint64_t klass)
{
	uint16_t units[JAVA_TEXT_MAX];
	size_t count = read_symbol(jvm, jvm_field(jvm, klass, class_name), units);

	for (size_t i = 0; i < count; i++) {
		if (units[i] == '/')
			units[i] = '.';
		/* A hidden class is named "Host+0x..." inside the JVM, and "Host/0x..." outside. */
		else if (units[i] == '+' && i + 2 < count && units[i + 1] == '0' &&
			 units[i + 2] == 'x')
			units[i] = '/';
	}
	return from_utf16(jvm, units, count);
}

const char *text_of_class(struct jvm *jvm, uint64_t klass)
{
	return klass ? jvm_remembered(jvm, klass, 0, __func__, read_class_name(jvm, klass)) : NULL;
}

bool text_class_is(struct jvm *jvm, uint64_t klass, const char *name)
{
	return jvm_field(jvm, jvm_field(jvm, klass, class_name), symbol_length) == strlen(name) &&
	       strcmp(text_of_class(jvm, klass) ?: "", name) == 0;
}

const char *text_of_class_member(struct jvm *jvm, uint64_t klass, const char *member)
{
	const char *holder = member ? text_of_class(jvm, klass) : NULL;

	if (!holder)
		return NULL;
	SCOPED(memory_drop) char *name = concat(holder, ".", member, NULL);

	return map_intern(&jvm->locations->strings, name);
}
