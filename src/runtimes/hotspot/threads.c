/* Matching the JVM's threads with the kernel's, and with their Java objects. */
#include "runtimes/hotspot/threads.h"

#include "runtimes/hotspot/object.h"

#define JAVA_THREADS_MAX (1 << 20)

pid_t java_thread_id(struct jvm *jvm, uint64_t thread)
{
	pid_t inner_id = (pid_t)jvm_field(jvm, jvm_field(jvm, thread, thread_os), os_thread_id);

	return thread && inner_id > 0 ? target_own_id(jvm->target, inner_id) : 0;
}

static uint64_t *entry_for(struct jvm *jvm, pid_t tid)
{
	return map_obtain_u64(&jvm->threads, (uint64_t)tid, sizeof(uint64_t), NULL);
}

/* Gives whether it differs from the thread that was in that place. */
static bool list_thread(struct jvm *jvm, uint64_t thread, size_t old_count)
{
	size_t index = jvm->thread_list.count;
	bool differs = index >= old_count || jvm->thread_list.items[index] != thread;

	vector_push(&jvm->thread_list, thread);
	return differs;
}

void java_threads_list(struct jvm *jvm)
{
	if (jvm->threads_are_current)
		return;
	uint64_t list = jvm_field(jvm, 0, thread_list);
	uint64_t items = jvm_field(jvm, list, thread_list_items);
	size_t count = MIN(jvm_field(jvm, list, thread_list_length), JAVA_THREADS_MAX);
	size_t old_count = jvm->thread_list.count;
	bool changed = false;

	jvm->thread_list.count = 0;
	for (size_t i = 0; i < count; i++)
		changed |= list_thread(jvm, jvm_word(jvm, items + i * WORD), old_count);
	/* Older releases link them instead. */
	for (uint64_t thread = count ? 0 : jvm_field(jvm, 0, thread_first);
	     thread && jvm->thread_list.count < JAVA_THREADS_MAX;
	     thread = jvm_field(jvm, thread, thread_next))
		changed |= list_thread(jvm, thread, old_count);
	jvm->threads_are_current = true;
	if (changed || jvm->thread_list.count != old_count)
		map_free(&jvm->threads);
}

/*
 * Matching costs two reads a thread, so the matches are kept for as long as the list stays the
 * same. A new thread may get the memory of one that ended, so an id not met before starts afresh.
 */
uint64_t java_thread_find(struct jvm *jvm, pid_t tid)
{
	java_threads_list(jvm);
	const uint64_t *known = map_find_u64(&jvm->threads, (uint64_t)tid);

	if (known)
		return java_thread_id(jvm, *known) == tid ? *known : 0;
	if (!jvm->threads_are_matched)
		vector_each(thread, &jvm->thread_list)
			*entry_for(jvm, java_thread_id(jvm, *thread)) = *thread;
	jvm->threads_are_matched = true;
	return *entry_for(jvm, tid);
}

bool java_thread_exists(struct jvm *jvm, uint64_t thread)
{
	if (!thread)
		return false;
	java_threads_list(jvm);
	vector_each(listed, &jvm->thread_list)
		if (*listed == thread)
			return true;
	return false;
}

bool java_thread_stack_holds(struct jvm *jvm, uint64_t thread, uint64_t address)
{
	uint64_t base = jvm_field(jvm, thread, thread_stack_base);

	return address < base && base - address <= jvm_field(jvm, thread, thread_stack_size);
}

uint64_t java_thread_object(struct jvm *jvm, uint64_t thread)
{
	return thread ? object_of_handle(jvm, thread + jvm->layout.thread_object.offset, 16) : 0;
}

uint64_t java_thread_current_object(struct jvm *jvm, uint64_t thread)
{
	if (!thread || !jvm->layout.thread_virtual.size)
		return java_thread_object(jvm, thread);
	return object_of_handle(jvm, thread + jvm->layout.thread_virtual.offset, 16);
}

pid_t java_thread_id_of_object(struct jvm *jvm, uint64_t object)
{
	uint64_t carrier = object_reference(jvm, object, VIRTUAL_THREAD_CLASS, "carrierThread");
	uint64_t thread =
		object_integer(jvm, carrier ? carrier : object, THREAD_CLASS, "eetop", WORD);

	return java_thread_exists(jvm, thread) ? java_thread_id(jvm, thread) : 0;
}

uint64_t java_thread_number(struct jvm *jvm, uint64_t object)
{
	return object_integer(jvm, object, THREAD_CLASS, "tid", WORD);
}

unsigned virtual_thread_state(struct jvm *jvm, uint64_t object)
{
	return (unsigned)object_integer(jvm, object, VIRTUAL_THREAD_CLASS, "state", 4);
}

uint64_t java_thread_status(struct jvm *jvm, uint64_t object)
{
	uint64_t holder = object_reference(jvm, object, THREAD_CLASS, "holder");

	return holder ? object_integer(jvm, holder, THREAD_HOLDER_CLASS, "threadStatus", 4)
		      : object_integer(jvm, object, THREAD_CLASS, "threadStatus", 4);
}

bool java_thread_has_ended(struct jvm *jvm, uint64_t object)
{
	return java_thread_status(jvm, object) == STATUS_TERMINATED ||
	       virtual_thread_state(jvm, object) == VIRTUAL_TERMINATED;
}

void java_thread_set_owner(struct jvm *jvm, uint64_t object, struct wait *wait)
{
	wait->owner_tid = java_thread_id_of_object(jvm, object);
	if (!wait->owner_tid && object_is(jvm, object, VIRTUAL_THREAD_CLASS))
		wait->owner_task =
			(struct task_id){ &virtual_thread_kind, java_thread_number(jvm, object),
					  jvm->target->info.pid };
}
