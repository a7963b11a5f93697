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
