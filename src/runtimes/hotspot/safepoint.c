/* Reading the state of a safepoint, which only libjvm's symbol table leads to. */
#include "runtimes/hotspot/safepoint.h"

#include "runtimes/hotspot/threads.h"

enum { SAFEPOINT_NONE, SAFEPOINT_GATHERING, SAFEPOINT_REACHED };

/* Nothing starts until every thread has stopped, so one that runs on holds up all the rest. */
static uint64_t find_straggler(struct jvm *jvm)
{
	java_threads_list(jvm);
	vector_each(thread, &jvm->thread_list)
		if (jvm_field(jvm, *thread, thread_state) == THREAD_IN_JAVA)
			return *thread;
	return 0;
}

struct wait safepoint_explain(struct jvm *jvm)
{
	uint32_t state =
		remote_u32(&jvm->remote, jvm_symbol(jvm, "_ZN20SafepointSynchronize6_stateE"));

	if (state != SAFEPOINT_GATHERING && state != SAFEPOINT_REACHED)
		return (struct wait){ .kind = WAIT_NONE };
	uint64_t owner = state == SAFEPOINT_GATHERING ? find_straggler(jvm) : 0;
	const char *purpose = "the JVM's safepoint";

	if (jvm_field(jvm, jvm_field(jvm, 0, heap), heap_is_collecting))
		purpose = "a garbage collection";
	owner = owner ?: jvm_word(jvm, jvm_symbol(jvm, "_ZN8VMThread10_vm_threadE"));
	return (struct wait){
		.kind = WAIT_BARRIER,
		.what = purpose,
		.purpose = purpose,
		.owner_tid = java_thread_id(jvm, owner),
		.is_open = true,
		.is_for_result = true,
		.is_classified = true,
	};
}
