/* What the JDK's objects tell of a wait: locks, futures, pools and child processes. */
#pragma once

#include "frames/task.h"
#include "runtimes/hotspot/jvm.h"

/* The wait of a java.lang.Thread that is parked, with that stack. */
struct wait concurrent_explain_park(struct jvm *jvm, uint64_t thread_object, bool is_timed,
				    const struct trace *trace);

/* Improves on a platform thread's wait for a condition, by the call that it is made in. */
void concurrent_explain_call(struct jvm *jvm, uint64_t thread_object, const struct trace *trace,
			     struct wait *wait);
