/* Following ZGC's forwarding tables, in the single-generation collector and the generational. */
#include "runtimes/hotspot/zgc.h"

#define GRANULE_SHIFT 21
#define PROBES_MAX 4096
#define HEAP_STRUCT_BYTES_MAX 65536

/* A forwarding entry: a bit for "in use", the new offset in the heap, the object's old index. */
#define ENTRY_OFFSET_BITS 45

/*
 * A generational pointer's low bits. Of the four remap bits one is set: bit 0 of its number flips
 * with each young collection, and bit 1 with each old one. The address starts just above it.
 */
#define REMAP_SHIFT 12
#define REMAP_MASK 0xf
#define REMEMBERED_BITS 0x30
enum generation { YOUNG, OLD };

/* In JDK 21 to 23, which have both collectors, the older one's types start with X. */
static bool is_renamed(const struct jvm *jvm)
{
	return !jvm->layout.zgc_generational && jvm->layout.jdk >= 21;
}

/* The field that is called z_name, or x_name if the types are renamed. */
static struct vm_field field_named(const struct jvm *jvm, const char *z_name, const char *x_name)
{
	return vmstructs_field(&jvm->tables, is_renamed(jvm) ? x_name : z_name);
}

#define FIELD(jvm, type, name) field_named(jvm, "Z" type "::" name, "X" type "::" name)

#define GLOBAL(jvm, name)                                                  \
	read_global(jvm, field_named(jvm, "ZGlobalsForVMStructs::_Z" name, \
				     "XGlobalsForVMStructs::_X" name))

static uint64_t read_global(struct jvm *jvm, struct vm_field pointer)
{
	uint64_t globals =
		vm_field_read(&jvm->remote, 0, FIELD(jvm, "GlobalsForVMStructs", "_instance_p"));

	return jvm_word(jvm, vm_field_read(&jvm->remote, globals, pointer));
}

/*
 * The generations' tables are not exported. Each generation, inside the heap's struct, starts with
 * its id, pointers to the heap's page allocator and page table, and then its forwarding table,
 * whose size is at most the page table's.
 */
static void find_tables(struct jvm *jvm)
{
	uint64_t heap = jvm_field(jvm, 0, heap) + FIELD(jvm, "CollectedHeap", "_heap").offset;
	uint64_t allocator = heap + FIELD(jvm, "Heap", "_page_allocator").offset;
	uint64_t pages = heap + FIELD(jvm, "Heap", "_page_table").offset;
	uint64_t map = FIELD(jvm, "GranuleMapForForwarding", "_map").offset;
	uint64_t end = heap + MIN(vmstructs_size(&jvm->tables, "ZHeap"), HEAP_STRUCT_BYTES_MAX);

	if (!jvm->layout.zgc_generational) {
		jvm->zgc_forwarding[YOUNG] =
			jvm_word(jvm, heap + FIELD(jvm, "Heap", "_forwarding_table").offset + map);
		return;
	}
	for (uint64_t at = heap; at < end; at += WORD) {
		uint8_t id = remote_u8(&jvm->remote, at);

		if (id <= OLD && jvm_word(jvm, at + WORD) == allocator &&
		    jvm_word(jvm, at + 2 * WORD) == pages &&
		    jvm_word(jvm, at + 3 * WORD) <= jvm_word(jvm, pages))
			jvm->zgc_forwarding[id] = jvm_word(jvm, at + 3 * WORD + map);
	}
}

/* The record of where a page's objects went, or 0 if the generation did not move that page. */
static uint64_t forwarding_of(struct jvm *jvm, enum generation generation, uint64_t address)
{
	uint64_t granule = (address & GLOBAL(jvm, "AddressOffsetMask")) >> GRANULE_SHIFT;

	if (!jvm->zgc_forwarding[YOUNG])
		find_tables(jvm);
	return jvm_word(jvm, jvm->zgc_forwarding[generation] + granule * WORD);
}

/* Thomas Wang's integer hash, by which the collector places its entries. */
static uint32_t entry_hash(uint32_t key)
{
	key = (key << 15) - key - 1;
	key = (key ^ key >> 12) * 5;
	key = (key ^ key >> 4) * 2057;
	return key ^ key >> 16;
}

/* An object that has no entry has not moved yet. */
static uint64_t forward(struct jvm *jvm, enum generation generation, uint64_t address)
{
	struct remote *remote = &jvm->remote;
	uint64_t record = forwarding_of(jvm, generation, address);

	if (!record)
		return address;
	uint64_t mask = GLOBAL(jvm, "AddressOffsetMask");
	uint64_t page = vm_field_read(remote, record, FIELD(jvm, "Forwarding", "_virtual"));
	uint64_t shift =
		vm_field_read(remote, record, FIELD(jvm, "Forwarding", "_object_alignment_shift"));
	uint64_t count = vm_field_read(remote, record, FIELD(jvm, "Forwarding", "_entries"));
	uint64_t entries = record + vmstructs_size(&jvm->tables,
						   is_renamed(jvm) ? "XForwarding" : "ZForwarding");
	uint64_t index = ((address & mask) - page) >> shift % 64;
	uint64_t slot = entry_hash((uint32_t)index);

	for (int probes = 0; probes < PROBES_MAX; probes++, slot++) {
		uint64_t entry = jvm_word(jvm, entries + (slot & (count - 1)) * WORD);

		if (!(entry & 1))
			break;
		if (entry >> (1 + ENTRY_OFFSET_BITS) == index)
			return (address & ~mask) |
			       (entry >> 1 & ((UINT64_C(1) << ENTRY_OFFSET_BITS) - 1));
	}
	return address;
}

static int remap_number(uint64_t pointer)
{
	return __builtin_ffs((int)(pointer >> REMAP_SHIFT & REMAP_MASK)) - 1;
}

static uint64_t resolve_generational(struct jvm *jvm, uint64_t pointer)
{
	int number = remap_number(pointer);

	if (number < 0)
		return 0;
	uint64_t address = pointer >> (REMAP_SHIFT + number + 1);
	int missed = number ^ remap_number(GLOBAL(jvm, "PointerLoadGoodMask"));
	bool missed_young = missed & 1, missed_old = missed & 2;

	if (!address || !missed)
		return address;
	/* A pointer that missed both collections is to an old object, unless a young page moved. */
	if (missed_young && missed_old)
		missed_young = (pointer & REMEMBERED_BITS) != REMEMBERED_BITS &&
			       forwarding_of(jvm, YOUNG, address);
	return forward(jvm, missed_young ? YOUNG : OLD, address);
}

uint64_t zgc_resolve(struct jvm *jvm, uint64_t pointer)
{
	if (jvm->layout.zgc_generational)
		return resolve_generational(jvm, pointer);
	uint64_t mask = GLOBAL(jvm, "AddressOffsetMask");

	if (pointer & GLOBAL(jvm, "AddressWeakBadMask"))
		pointer = forward(jvm, YOUNG, pointer);
	/* The heap is mapped once for each colour. Using the first makes addresses comparable. */
	return (pointer & mask) | (mask + 1);
}

bool zgc_root_leads_to(struct jvm *jvm, uint64_t root, uint64_t object)
{
	uint64_t mask = GLOBAL(jvm, "AddressOffsetMask");

	if (!jvm->layout.zgc_generational)
		return ((zgc_resolve(jvm, root) ^ object) & mask) == 0;
	return forward(jvm, YOUNG, root) == object || forward(jvm, OLD, root) == object;
}
