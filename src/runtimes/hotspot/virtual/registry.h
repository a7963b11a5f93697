/* Finding virtual threads where the JDK keeps track of them. Each is a java.lang.VirtualThread. */
#pragma once

#include "base/addresses.h"
#include "frames/task.h"

struct jvm;

extern const struct task_kind virtual_thread_kind;

struct virtual_entry {
	uint64_t id, object;
};

/* Each part is read on first use, and lasts for one look since objects move. */
struct registry {
	bool has_threads, has_joined, has_holders, has_polled;
	struct addresses threads;
	struct warning damage; /* why some of those are missing; else zeroed */
	VECTOR(struct virtual_entry) by_id;
	struct map joined, holders, polled;
	bool is_listed;     /* the tasks' waits are of this look */
	size_t descriptors; /* how many have been described */
};

void registry_forget(struct registry *registry);

/*
 * In the order of their addresses, which is the quickest to read them in. An executor's platform
 * threads are among them, since telling those apart would take another pass over the heap.
 */
const struct addresses *registry_threads(struct jvm *jvm);

/* Each gives a virtual thread, or 0. */
uint64_t registry_find(struct jvm *jvm, uint64_t id);
uint64_t registry_find_joined(struct jvm *jvm, uint64_t park_blocker);
uint64_t registry_find_unmounted_holder(struct jvm *jvm, uint64_t locked_object);

/* Fills in the descriptor and the access, if the thread is parked until one is ready. */
bool registry_find_descriptor(struct jvm *jvm, uint64_t thread, struct wait *wait);
