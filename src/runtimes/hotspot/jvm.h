/* One target's JVM: what the files of this folder share. */
#pragma once

#include "runtimes/hotspot/layout.h"
#include "runtimes/hotspot/virtual/registry.h"

/* Only 64-bit JVMs are read. */
#define WORD UINT64_C(8)
#define CODE_HEAPS_MAX 8

extern const struct language java_language;

/* How 32 bits stand for an address. */
struct compression {
	uint64_t base;
	unsigned shift;
};

struct code_heap {
	uint64_t start, end; /* as reserved, so they never change */
	uint64_t segment_map;
	unsigned segment_shift;
};

/* An entry of the cache of recent answers. */
struct recent {
	uint64_t key[3], answer;
	uint64_t look;
};
#define RECENT_BITS 11

struct jvm {
	struct target *target;
	const struct image *libjvm;
	struct location_pool *locations;
	struct remote remote;
	uint8_t walker; /* what its frames are marked with */
	enum { JVM_STARTING, JVM_READY, JVM_REFUSED } state;
	uint64_t started_sign; /* while it starts: the word that is set once it can be read */

	/* Fixed once it is ready. */
	struct vmstructs tables;
	struct layout layout;
	struct code_heap code_heaps[CODE_HEAPS_MAX];
	size_t code_heap_count;
	uint64_t call_stub_return;
	struct compression references, classes;

	/* Valid for one look, since classes and code get unloaded. */
	struct map blob_at_pc, blobs, methods, method_lines;
	bool threads_are_current, threads_are_matched;
	struct registry registry;
	struct recent recent[1 << RECENT_BITS];
	uint64_t look; /* counts from 1 */

	/* Kept from look to look. The file that fills each says why it stays true. */
	struct map sites, field_offsets, threads, routine_names, symbols;
	VECTOR(uint64_t) thread_list;
	uint64_t zgc_forwarding[2];
};

/* NULL, and quickly, if the target has not loaded HotSpot. */
struct jvm *jvm_open(struct target *t);
void jvm_close(struct jvm *jvm);

/* Starts a look: forgets what may have changed, and sees whether the JVM has started by now. */
void jvm_begin(struct jvm *jvm);

/* A variable that the tables leave out, by its mangled name. 0 if libjvm is stripped. */
uint64_t jvm_symbol(struct jvm *jvm, const char *name);

/* Warns that something did not add up. what completes "cannot read". */
void jvm_warn_unreadable(struct jvm *jvm, const char *what);

/* 0 if the memory is unreadable or the JVM has no such field. A static field's object is 0. */
#define jvm_field(jvm, object, field) vm_field_read(&(jvm)->remote, object, (jvm)->layout.field)

static inline uint64_t jvm_word(struct jvm *jvm, uint64_t address)
{
	return remote_u64(&jvm->remote, address);
}

/*
 * The cache's slot for a key in this look, which holds 0 if it is empty. Any later call may give
 * the slot to another key, so call this again to store an answer.
 */
static inline uint64_t *jvm_recent(struct jvm *jvm, uint64_t a, uint64_t b, uint64_t c)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	struct recent *entry =
		&jvm->recent[(((a * odd + b) * odd + c) * odd) >> (64 - RECENT_BITS)];

	if (entry->look != jvm->look || entry->key[0] != a || entry->key[1] != b ||
	    entry->key[2] != c)
		*entry = (struct recent){ { a, b, c }, 0, jvm->look };
	return &entry->answer;
}

/* Evaluates `value` unless it is cached under a, b and question, a string that names the query. */
#define jvm_remembered(jvm, a, b, question, value)                                \
	({                                                                        \
		uint64_t answer_ = *jvm_recent(jvm, a, b, (uintptr_t)(question)); \
		if (!answer_) {                                                   \
			answer_ = (uint64_t)(value) + 1;                          \
			*jvm_recent(jvm, a, b, (uintptr_t)(question)) = answer_;  \
		}                                                                 \
		(typeof(value))(answer_ - 1);                                     \
	})

/* Reads one of HotSpot's variable-length integers at *address, and steps over it. */
uint32_t jvm_next_uint(struct jvm *jvm, uint64_t *address);
int32_t jvm_next_int(struct jvm *jvm, uint64_t *address);
