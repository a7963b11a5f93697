/*
 * Finding a thread's current exception. The runtime keeps a pointer to it in a thread-local
 * variable that has no exported name, so the words around the thread pointer are tried until one
 * leads to an exception's header, which starts with an unmistakable tag.
 */
#include "analysis/crash/exception.h"

#include "arch/accessor.h"
#include "targets/remote.h"

#define TAG_GNU UINT64_C(0x474e5543432b2b)  /* "GNUCC++", then 1 if it is a rethrown one */
#define TAG_LLVM UINT64_C(0x434c4e47432b2b) /* "CLNGC++" */
#define UNWIND_HEADER_SIZE 32
#define PREFIX_SIZE 16 /* of the reference count, before the header */
#define COUNT_MAX 4096
#define SEARCH_BYTES 65536
#define BASES_MAX 64
#define TEXT_MAX 4096

struct reader {
	struct remote remote;
	size_t word;        /* its size */
	size_t header_size; /* from the exception's type up to its tag */
	unsigned bases_seen;
};

static uint64_t word_at(struct reader *reader, uint64_t address, int index)
{
	return remote_uint(&reader->remote, address + index * (int64_t)reader->word, reader->word);
}

/* The thrown object, if a live exception's tag lies at that address; else 0. */
static uint64_t object_at_tag(struct reader *reader, uint64_t address)
{
	uint64_t tag = remote_u64(&reader->remote, address);
	uint64_t header = address - reader->header_size;

	if ((tag >> 8 != TAG_GNU && tag >> 8 != TAG_LLVM) || (uint8_t)tag > 1 ||
	    !remote_u32(&reader->remote, header + 5 * reader->word)) /* no handler has it */
		return 0;
	if ((uint8_t)tag)
		return word_at(reader, header, tag >> 8 == TAG_GNU ? 0 : -1);
	/* Freeing a handled exception overwrites its reference count. */
	if (tag >> 8 == TAG_GNU &&
	    remote_u32(&reader->remote, header - PREFIX_SIZE) - 1 >= COUNT_MAX)
		return 0;
	return address + UNWIND_HEADER_SIZE;
}

static uint64_t search(struct reader *reader, uint64_t start, int direction)
{
	const uint64_t distances[] = { reader->header_size, reader->header_size + PREFIX_SIZE, 0 };

	for (int i = 0; start && i < (int)(SEARCH_BYTES / reader->word); i++) {
		uint64_t pointer = word_at(reader, start, i * direction), object;

		if (pointer % 8 || !address_space_mapping_at(reader->remote.target->space, pointer))
			continue;
		for (size_t j = 0; j < ARRAY_SIZE(distances); j++)
			if ((object = object_at_tag(reader, pointer + distances[j])))
				return object;
	}
	return 0;
}

/* The mangled name in a std::type_info. The caller frees it. */
static char *type_name(struct reader *reader, uint64_t type)
{
	return target_read_string(reader->remote.target, word_at(reader, type, 1), TEXT_MAX);
}

static bool type_is(struct reader *reader, uint64_t type, const char *name)
{
	SCOPED(memory_drop) char *found = type_name(reader, type);

	return found && strcmp(found, name) == 0;
}

/* The address of the part of object that has the named class, or 0. */
static uint64_t find_base(struct reader *reader, uint64_t type, uint64_t object, const char *name)
{
	uint64_t sort =
		word_at(reader, word_at(reader, type, 0), -1); /* the type_info's own type */
	uint64_t bases = type + 2 * reader->word + 8, part = 0;

	if (++reader->bases_seen > BASES_MAX)
		return 0;
	if (type_is(reader, type, name))
		return object;
	if (type_is(reader, sort, "N10__cxxabiv120__si_class_type_infoE"))
		return find_base(reader, word_at(reader, type, 2), object, name);
	if (!type_is(reader, sort, "N10__cxxabiv121__vmi_class_type_infoE"))
		return 0;
	for (int i = 0; !part && i < (int)MIN(remote_u32(&reader->remote, bases - 4), BASES_MAX);
	     i++) {
		int64_t placing = sign_extend(word_at(reader, bases, 2 * i + 1), reader->word);
		uint64_t offset = (uint64_t)(placing >> 8);

		if (placing & 1) /* a virtual base's offset is in the object's vtable */
			offset = word_at(reader, word_at(reader, object, 0) + offset, 0);
		part = find_base(reader, word_at(reader, bases, 2 * i), object + offset, name);
	}
	return part;
}

static uint64_t base_of(struct reader *reader, uint64_t type, uint64_t object, const char *name)
{
	reader->bases_seen = 0;
	return find_base(reader, type, object, name);
}

/* The standard classes keep their text behind the vtable, unless a subclass overrides what(). */
static uint64_t standard_text(struct reader *reader, uint64_t type, uint64_t object, uint64_t what)
{
	const struct image *image = address_space_image_at(reader->remote.target->space, what);
	uint64_t part;

	if ((part = base_of(reader, type, object, "St13runtime_error")) &&
	    what == image_anchor(image, "_ZNKSt13runtime_error4whatEv"))
		return word_at(reader, part, 1);
	if ((part = base_of(reader, type, object, "St11logic_error")) &&
	    what == image_anchor(image, "_ZNKSt11logic_error4whatEv"))
		return word_at(reader, part, 1);
	return 0;
}

static uint64_t find_text(struct reader *reader, uint64_t type, uint64_t object)
{
	struct target *t = reader->remote.target;
	const struct accessor_memory memory = { target_read_callback, t };
	uint64_t part = base_of(reader, type, object, "St9exception"), text;

	if (type_is(reader, type, "PKc") || type_is(reader, type, "Pc"))
		return word_at(reader, object, 0);
	if (!part)
		return 0;
	uint64_t what = word_at(reader, word_at(reader, part, 0), 2); /* after two destructors */

	if (accessor_evaluate(t->info.arch, &memory, what, part, &text))
		return text;
	return standard_text(reader, type, object, what);
}

/* Goes by way of the name's symbol, since symbol_demangle bounds what a name may expand to. */
static char *demangle_type(const char *name)
{
	static const char lead[] = "typeinfo name for ";
	/* A star marks a type that is local to its file. */
	SCOPED(memory_drop) char *symbol = concat("_ZTS", name + (name[0] == '*'), NULL);
	SCOPED(memory_drop) char *words = symbol_demangle(symbol);

	return xstrdup(words && strncmp(words, lead, strlen(lead)) == 0 ? words + strlen(lead)
									: name);
}

static bool describe(struct reader *reader, uint64_t object, struct exception *out)
{
	uint64_t type = word_at(reader, object - UNWIND_HEADER_SIZE - reader->header_size, 0);
	SCOPED(memory_drop) char *name = type_name(reader, type);

	if (!name)
		return false;
	uint64_t text = find_text(reader, type, object);

	out->type = demangle_type(name);
	out->what = text ? target_read_string(reader->remote.target, text, TEXT_MAX) : NULL;
	return true;
}

bool exception_find(struct target *t, const struct thread_snapshot *thread, bool search_stack,
		    struct exception *out)
{
	const struct arch *arch = t->info.arch;
	struct reader reader = {
		.remote = { .target = t },
		.word = arch->word_size,
		.header_size = arch->word_size == 8 ? 80 : 48,
	};
	uint64_t object = search(&reader, thread->thread_pointer, arch == &arch_aarch64 ? 1 : -1);

	if (!object && search_stack)
		object = search(&reader, thread->registers.values[arch->sp], 1);
	bool found = object && describe(&reader, object, out);

	remote_forget(&reader.remote);
	return found;
}
