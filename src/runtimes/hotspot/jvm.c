/* Finding a target's JVM, and waiting until it has set itself up. */
#include "runtimes/hotspot/jvm.h"

#include "runtimes/runtime.h"

#define SEGMENT_SHIFT_MAX 16

static void refuse(struct jvm *jvm, struct error *why)
{
	target_note_blind_spot(
		jvm->target,
		why->code == ERROR_UNSUPPORTED ? WARNING_UNSUPPORTED_JVM : WARNING_UNREADABLE_JVM,
		"%s, so only native frames are shown; `jcmd PID Thread.print` gives the Java "
		"frames of a JVM that still answers",
		why->message);
	error_free(why);
	jvm->state = JVM_REFUSED;
}

static struct error *read_code_heaps(struct jvm *jvm)
{
	uint64_t list = jvm_field(jvm, 0, code_heaps);
	uint64_t items = jvm_field(jvm, list, list_items);

	jvm->code_heap_count = MIN(jvm_field(jvm, list, list_length), CODE_HEAPS_MAX);
	if (jvm->layout.code_heap.size) {
		items = jvm->layout.code_heap.offset;
		jvm->code_heap_count = 1;
	}
	bool sound = jvm->code_heap_count > 0;

	for (size_t i = 0; i < jvm->code_heap_count; i++) {
		uint64_t address = jvm_word(jvm, items + i * WORD);
		uint64_t memory = address + jvm->layout.heap_memory.offset;
		uint64_t map = address + jvm->layout.heap_segment_map.offset;
		struct code_heap *heap = &jvm->code_heaps[i];

		heap->start = jvm_field(jvm, memory, space_start);
		heap->end = jvm_field(jvm, memory, space_end);
		heap->segment_map = jvm_field(jvm, map, space_start);
		heap->segment_shift = (unsigned)jvm_field(jvm, address, heap_segment_shift);
		sound &= heap->start < heap->end && heap->segment_shift <= SEGMENT_SHIFT_MAX;
	}
	jvm->call_stub_return = jvm_field(jvm, 0, call_stub_return);
	return sound ? NULL : error_new(ERROR_CORRUPT, "the JVM's code cache cannot be read");
}

/*
 * The tables are filled when libjvm is loaded. The options, the code cache and the heap are
 * settled by the time that the interpreter is made.
 */
static void try_to_start(struct jvm *jvm)
{
	if (jvm->started_sign && !jvm_word(jvm, jvm->started_sign))
		return;
	vmstructs_release(&jvm->tables);
	vmstructs_read(&jvm->remote, jvm->libjvm, &jvm->tables);
	jvm->started_sign = vmstructs_field(&jvm->tables, "AbstractInterpreter::_code").offset;
	if (!jvm_word(jvm, jvm->started_sign))
		return;
	struct error *err = layout_resolve(&jvm->remote, &jvm->tables, &jvm->layout);

	if (!err)
		err = read_code_heaps(jvm);
	if (err) {
		refuse(jvm, err);
		return;
	}
	jvm->references = (struct compression){ jvm_field(jvm, 0, reference_base),
						jvm_field(jvm, 0, reference_shift) % 64 };
	jvm->classes = (struct compression){ jvm_field(jvm, 0, class_base),
					     jvm_field(jvm, 0, class_shift) % 64 };
	jvm->state = JVM_READY;
	if (!layout_is_tested(&jvm->layout))
		warnings_add(jvm->target->warnings, WARNING_UNTESTED_JVM,
			     "sonde has not been tested on JDK %u, and reads it by its own tables; "
			     "check what matters against `jcmd PID Thread.print`",
			     jvm->layout.jdk);
}

struct jvm *jvm_open(struct target *t)
{
	const struct image *libjvm = address_space_find_image(t->space, "libjvm.so");

	if (!libjvm)
		return NULL;
	struct jvm *jvm = xcalloc(1, sizeof(*jvm));

	jvm->target = t;
	jvm->libjvm = libjvm;
	jvm->locations = module_store_locations(t->modules);
	jvm->remote.target = t;
	jvm->walker = (uint8_t)walker_named("hotspot");
	jvm->look = 1;
	if (t->info.arch != &arch_x86_64)
		refuse(jvm, error_new(ERROR_UNSUPPORTED, "sonde reads JVMs on x86_64, not on %s",
				      t->info.arch->name));
	else if (!image_anchor(libjvm, "gHotSpotVMStructs"))
		refuse(jvm, error_new(ERROR_UNSUPPORTED, "%s is missing, or is not HotSpot",
				      module_path(libjvm->module)));
	else
		try_to_start(jvm);
	return jvm;
}

static void forget_look(struct jvm *jvm)
{
	remote_forget(&jvm->remote);
	map_free(&jvm->blob_at_pc);
	map_free(&jvm->blobs);
	map_free(&jvm->methods);
	map_free(&jvm->method_lines);
	registry_forget(&jvm->registry);
	jvm->look++;
	jvm->threads_are_current = jvm->threads_are_matched = false;
}

void jvm_close(struct jvm *jvm)
{
	forget_look(jvm);
	vmstructs_release(&jvm->tables);
	map_free(&jvm->sites);
	map_free(&jvm->field_offsets);
	map_free(&jvm->threads);
	map_free(&jvm->routine_names);
	map_free(&jvm->symbols);
	vector_free(&jvm->thread_list);
	free(jvm);
}

void jvm_begin(struct jvm *jvm)
{
	if (!target_is_live(jvm->target))
		return;
	forget_look(jvm);
	if (jvm->state == JVM_STARTING)
		try_to_start(jvm);
}

uint64_t jvm_symbol(struct jvm *jvm, const char *name)
{
	bool added;
	uint64_t *address = map_obtain(&jvm->symbols, name, strlen(name), sizeof(*address), &added);

	if (added)
		*address = image_anchor(jvm->libjvm, name);
	return *address;
}

void jvm_warn_unreadable(struct jvm *jvm, const char *what)
{
	warnings_add(
		jvm->target->warnings, WARNING_UNREADABLE_JVM, "cannot read %s: %s", what,
		target_is_live(jvm->target)
			? "the JVM was changing its structures, or they are damaged; look again"
			: "the JVM's structures are damaged, or missing from the core");
}

uint32_t jvm_next_uint(struct jvm *jvm, uint64_t *address)
{
	/* Each byte adds six bits' worth, and a low one is the last. Newer streams avoid zeros. */
	const uint32_t first_high_byte = 192, bias = jvm->layout.jdk >= 20;
	uint32_t sum = 0;

	for (unsigned shift = 0; shift < 32 - 6; shift += 6) {
		uint32_t byte = remote_u8(&jvm->remote, (*address)++);

		sum += (byte - bias) << shift;
		if (byte < first_high_byte)
			break;
	}
	return sum;
}

int32_t jvm_next_int(struct jvm *jvm, uint64_t *address)
{
	uint32_t zigzag = jvm_next_uint(jvm, address);

	return (int32_t)(zigzag >> 1 ^ -(zigzag & 1));
}
