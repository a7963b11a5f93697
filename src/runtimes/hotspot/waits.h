/* What a Java thread waits for, and who holds it. */
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "frames/task.h"

/* trace is the thread's own. Of kind WAIT_NONE unless it is in one of Java's waits. */
struct wait java_wait_explain(struct jvm *jvm, uint64_t thread, const struct trace *trace);
