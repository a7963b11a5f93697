/* What the names of Java methods tell. */
#pragma once

#include "runtimes/landmark.h"

extern const struct landmark java_landmarks[];

/* Whether a method is the JDK's own. */
bool java_is_platform(const char *function);

/*
 * Among the JDK's methods at the top of a stack, which are the call that the program made: the
 * frame of the innermost that matches a glob, or NULL.
 */
const struct frame *java_call_find(const struct trace *trace, const char *glob);

/* Whether the innermost Java method is one by which a thread asks the JVM to put it to sleep. */
bool java_asked_to_wait(const struct trace *trace);

/* Whether the program takes from a queue, and does so within a job of one of the JDK's pools. */
bool java_job_consumes(const struct trace *trace, const char **what);
