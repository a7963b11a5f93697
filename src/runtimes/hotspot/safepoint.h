/* Threads that the JVM has stopped, for a garbage collection or some other work of its own. */
#pragma once

#include "frames/wait.h"
#include "runtimes/hotspot/jvm.h"

/* For a thread that is blocked in the JVM unasked. Of kind WAIT_NONE if that is not the reason. */
struct wait safepoint_explain(struct jvm *jvm);
