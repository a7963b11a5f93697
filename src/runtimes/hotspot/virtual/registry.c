/* Reading the JDK's thread containers and pollers, which spares a scan of the heap. */
#include "runtimes/hotspot/virtual/registry.h"

#include "runtimes/hotspot/object.h"
#include "runtimes/hotspot/text.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/hotspot/virtual/continuation.h"

#define CONTAINERS "jdk.internal.vm.ThreadContainers"
#define MAP_CLASS "java.util.concurrent.ConcurrentHashMap"
#define FLOCK_CLASS "jdk.internal.misc.ThreadFlock"
#define POLLER_CLASS "sun.nio.ch.Poller"

#define BOOT_CLASSES_MAX 65536
#define THREAD_CLASSES_NEARBY 8
#define POLLERS_MAX 4096
#define CHAIN_MAX 4096
/* In all the maps together. */
#define ENTRIES_MAX (UINT64_C(16) * TASKS_MAX)

const struct task_kind virtual_thread_kind = { "virtual-thread", "virtual thread",
					       "virtual threads" };

struct polled {
	int descriptor;
	enum wait_access access;
};

/* One reading of some maps. */
struct search {
	struct jvm *jvm;
	uint64_t entries;
	bool is_damaged;
};

void registry_forget(struct registry *registry)
{
	vector_free(&registry->threads);
	vector_free(&registry->by_id);
	map_free(&registry->joined);
	map_free(&registry->holders);
	map_free(&registry->polled);
	*registry = (struct registry){ 0 };
}

/* A cheap test: the JVM loads this class beside Thread, and its first use sets up the scheduler. */
static bool has_virtual_threads(struct jvm *jvm)
{
	for (unsigned i = 0; jvm->layout.known_thread_class.size && i < THREAD_CLASSES_NEARBY;
	     i++) {
		uint64_t klass = jvm_word(jvm, jvm->layout.known_thread_class.offset + i * WORD);

		if (text_class_is(jvm, klass, VIRTUAL_THREAD_CLASS))
			return class_static(jvm, klass, "DEFAULT_SCHEDULER") != 0;
	}
	return false;
}

/* These are never unloaded, so one that has been found is kept. */
static uint64_t find_boot_class(struct jvm *jvm, const char *name)
{
	uint64_t *known = map_obtain(&jvm->symbols, name, strlen(name), sizeof(*known), NULL);
	uint64_t loader = jvm_field(jvm, jvm_field(jvm, 0, known_thread_class), class_loader);
	uint64_t klass = *known ? 0 : jvm_field(jvm, loader, loader_classes);

	for (int i = 0; klass && i < BOOT_CLASSES_MAX; i++) {
		if (text_class_is(jvm, klass, name))
			return *known = klass;
		klass = jvm_field(jvm, klass, class_next);
	}
	return *known;
}

static void sort_distinct(struct addresses *addresses)
{
	size_t kept = 0;

	vector_sort(addresses, addresses_compare);
	vector_each(address, addresses)
		if (*address && (!kept || addresses->items[kept - 1] != *address))
			addresses->items[kept++] = *address;
	addresses->count = kept;
}

static void add_elements(struct search *search, uint64_t array, struct addresses *out)
{
	struct jvm *jvm = search->jvm;
	size_t count, size = object_reference_size(jvm);
	uint64_t slot = array ? object_elements(jvm, array, size, &count) : 0;

	jvm->remote.failed = false;
	for (; slot && count && !search->is_damaged; count--, slot += size) {
		uint64_t element = object_load(jvm, slot);

		if (element)
			vector_push(out, element);
		search->is_damaged = jvm->remote.failed || ++search->entries > ENTRIES_MAX;
	}
}

/* The entries of a ConcurrentHashMap, which has two tables while it grows. */
static void add_entries(struct search *search, uint64_t map, struct addresses *entries)
{
	struct jvm *jvm = search->jvm;
	SCOPED(vector_drop) struct addresses nodes = { 0 };

	add_elements(search, object_reference(jvm, map, MAP_CLASS, "table"), &nodes);
	add_elements(search, object_reference(jvm, map, MAP_CLASS, "nextTable"), &nodes);
	/* All the chains advance together, so that each round reads the heap in order. */
	for (int round = 0; nodes.count; round++) {
		sort_distinct(&nodes);
		vector_each(node, &nodes) {
			if (round == CHAIN_MAX || !object_is(jvm, *node, MAP_CLASS "$Node") ||
			    ++search->entries > ENTRIES_MAX) {
				search->is_damaged = true;
				*node = 0;
				continue;
			}
			vector_push(entries,
				    object_reference(jvm, *node, MAP_CLASS "$Node", "key"));
			vector_push(entries,
				    object_reference(jvm, *node, MAP_CLASS "$Node", "val"));
			*node = object_reference(jvm, *node, MAP_CLASS "$TreeBin", "first")
					?: object_reference(jvm, *node, MAP_CLASS "$Node", "next");
		}
	}
}

static void add_members(struct search *search, uint64_t key_set, struct addresses *members)
{
	SCOPED(vector_drop) struct addresses entries = { 0 };

	add_entries(search,
		    object_reference(search->jvm, key_set, MAP_CLASS "$CollectionView", "map"),
		    &entries);
	for (size_t i = 0; i < entries.count; i += 2)
		vector_push(members, entries.items[i]);
}

static uint64_t threads_of_container(struct jvm *jvm, uint64_t container)
{
	uint64_t flock =
		object_reference(jvm, container, FLOCK_CLASS "$ThreadContainerImpl", "flock");

	return object_reference(jvm, container, "java.util.concurrent.ThreadPerTaskExecutor", "threads")
		       ?: object_reference(jvm, container, "jdk.internal.vm.SharedThreadContainer", "virtualThreads")
		       ?: object_reference(jvm, flock, FLOCK_CLASS, "threads");
}

static void find_threads(struct search *search, struct addresses *threads)
{
	struct jvm *jvm = search->jvm;
	uint64_t containers = find_boot_class(jvm, CONTAINERS);
	uint64_t root = class_static(jvm, containers, "ROOT_CONTAINER");
	uint64_t unpooled = class_static(jvm, object_class(jvm, root), "VTHREADS");
	SCOPED(vector_drop) struct addresses references = { 0 };

	if (object_is(jvm, root, CONTAINERS "$RootContainer$CountingRootContainer"))
		jvm->registry.damage = target_warn(
			jvm->target, WARNING_UNSUPPORTED_JVM,
			"under -Djdk.trackAllThreads=false the JVM keeps no list of the virtual "
			"threads that no executor started, so those are left out");
	add_members(search, unpooled, threads);
	add_members(search, class_static(jvm, containers, "CONTAINER_REGISTRY"), &references);
	vector_each(reference, &references)
		add_members(search,
			    threads_of_container(jvm, object_reference(jvm, *reference,
								       "java.lang.ref.Reference",
								       "referent")),
			    threads);
	sort_distinct(threads);
}

const struct addresses *registry_threads(struct jvm *jvm)
{
	struct registry *registry = &jvm->registry;
	struct search search = { .jvm = jvm };

	if (!registry->has_threads && has_virtual_threads(jvm)) {
		jvm->remote.is_sweeping = true;
		find_threads(&search, &registry->threads);
		jvm->remote.is_sweeping = false;
	}
	registry->has_threads = true;
	if (search.is_damaged)
		registry->damage = target_warn(
			jvm->target, WARNING_DAMAGED_TASK_LIST,
			"process %d's list of virtual threads is damaged, or a collection moved "
			"it while it was read, so some may be missing",
			jvm->target->info.pid);
	return &registry->threads;
}

uint64_t registry_find(struct jvm *jvm, uint64_t id)
{
	typeof(jvm->registry.by_id) *by_id = &jvm->registry.by_id;

	if (!by_id->count) {
		const struct addresses *threads = registry_threads(jvm);

		vector_each(thread, threads)
			if (object_is(jvm, *thread, VIRTUAL_THREAD_CLASS))
				vector_push(by_id,
					    (struct virtual_entry){
						    java_thread_number(jvm, *thread), *thread });
		vector_sort(by_id, addresses_compare);
	}
	const struct virtual_entry *entry = vector_floor(by_id, id, id);

	return entry && entry->id == id ? entry->object : 0;
}

static void put(struct map *map, uint64_t key, uint64_t value)
{
	if (key)
		*(uint64_t *)map_obtain_u64(map, key, sizeof(value), NULL) = value;
}

static uint64_t get(const struct map *map, uint64_t key)
{
	const uint64_t *value = map_find_u64(map, key);

	return value ? *value : 0;
}

/* To join a virtual thread is to await a latch of its own. */
uint64_t registry_find_joined(struct jvm *jvm, uint64_t park_blocker)
{
	const struct addresses *threads = registry_threads(jvm);

	for (size_t i = 0; !jvm->registry.has_joined && i < threads->count; i++) {
		uint64_t thread = threads->items[i];
		uint64_t latch = object_reference(jvm, thread, VIRTUAL_THREAD_CLASS, "termination");

		put(&jvm->registry.joined,
		    object_reference(jvm, latch, "java.util.concurrent.CountDownLatch", "sync"),
		    thread);
	}
	jvm->registry.has_joined = true;
	return get(&jvm->registry.joined, park_blocker);
}

uint64_t registry_find_unmounted_holder(struct jvm *jvm, uint64_t locked_object)
{
	const struct addresses *threads = registry_threads(jvm);

	for (size_t i = 0; !jvm->registry.has_holders && i < threads->count; i++) {
		uint64_t thread = threads->items[i], locked;

		for (unsigned n = 0; (locked = continuation_locked_object(jvm, thread, n)); n++)
			put(&jvm->registry.holders, locked, thread);
	}
	jvm->registry.has_holders = true;
	return get(&jvm->registry.holders, locked_object);
}

static void add_polled(struct jvm *jvm, uint64_t array, enum wait_access access)
{
	SCOPED(vector_drop) struct addresses pollers = { 0 };
	SCOPED(vector_drop) struct addresses entries = { 0 };
	struct search search = { .jvm = jvm };

	add_elements(&search, array, &pollers);
	for (size_t i = 0; i < MIN(pollers.count, POLLERS_MAX); i++)
		add_entries(&search, object_reference(jvm, pollers.items[i], POLLER_CLASS, "map"),
			    &entries);
	for (size_t i = 0; i + 1 < entries.count; i += 2) {
		int fd =
			(int)object_integer(jvm, entries.items[i], "java.lang.Integer", "value", 4);

		*(struct polled *)map_obtain_u64(&jvm->registry.polled, entries.items[i + 1],
						 sizeof(struct polled), NULL) =
			(struct polled){ fd, access };
	}
}

bool registry_find_descriptor(struct jvm *jvm, uint64_t thread, struct wait *wait)
{
	if (!jvm->registry.has_polled) {
		uint64_t klass = find_boot_class(jvm, POLLER_CLASS);
		uint64_t all = class_static(jvm, klass, "POLLERS"); /* since JDK 22 */

		add_polled(jvm,
			   object_reference(jvm, all, POLLER_CLASS "$Pollers", "readPollers")
				   ?: class_static(jvm, klass, "READ_POLLERS"),
			   ACCESS_READ);
		add_polled(jvm,
			   object_reference(jvm, all, POLLER_CLASS "$Pollers", "writePollers")
				   ?: class_static(jvm, klass, "WRITE_POLLERS"),
			   ACCESS_WRITE);
	}
	jvm->registry.has_polled = true;
	const struct polled *polled = map_find_u64(&jvm->registry.polled, thread);

	if (!polled)
		return false;
	wait->has_descriptor = true;
	wait->descriptor = polled->descriptor;
	wait->access = polled->access;
	return true;
}
