/* What a Java thread waits for, and who holds it. */
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "frames/trace.h"

/* trace is the thread's own. Of kind RUNTIME_WAIT_NONE unless it is in one of Java's waits. */
struct runtime_wait java_wait_explain(struct jvm *jvm, uint64_t thread, const struct trace *trace);
