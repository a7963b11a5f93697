/* What a Java thread waits for, and who holds it. */
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "frames/task.h"

/*
 * trace is the thread's own, and native_kind is what its system call told. Of kind WAIT_NONE unless
 * it is in one of Java's waits.
 */
struct wait java_wait_explain(struct jvm *jvm, uint64_t thread, const struct trace *trace,
			      enum wait_kind native_kind);

/* For an ObjectMonitor. waiter is a JavaThread, or 0 for an unmounted virtual thread. */
struct wait java_wait_to_enter(struct jvm *jvm, uint64_t waiter, uint64_t monitor);
struct wait java_wait_in_object(struct jvm *jvm, uint64_t monitor, const struct trace *trace);

/* Fills in what follows from the kind and the owner. */
void java_wait_finish(struct jvm *jvm, struct wait *wait);
