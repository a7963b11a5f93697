/* The JVM's threads. Each is the address of its JavaThread, and 0 is none. */
#pragma once

#include "frames/wait.h"
#include "runtimes/hotspot/jvm.h"

#define THREAD_CLASS "java.lang.Thread"
#define THREAD_HOLDER_CLASS THREAD_CLASS "$FieldHolder"
#define VIRTUAL_THREAD_CLASS "java.lang.VirtualThread"

/* The bits of a thread's status, which JVMTI defines. */
enum {
	STATUS_TERMINATED = 0x2,
	STATUS_RUNNABLE = 0x4,
	STATUS_TIMED = 0x20,
	STATUS_SLEEPING = 0x40,
	STATUS_PARKED = 0x200,
	STATUS_BLOCKED = 0x400,
};

/* The states in which a virtual thread is unmounted, and not ready to run. */
enum {
	VIRTUAL_PARKED = 4,
	VIRTUAL_TIMED_PARKED = 7,
	VIRTUAL_BLOCKED = 13,
	VIRTUAL_WAIT = 16,
	VIRTUAL_TIMED_WAIT = 18,
	VIRTUAL_TERMINATED = 99,
};

/* Of JavaThreadState. */
enum { THREAD_IN_JAVA = 8, THREAD_BLOCKED_IN_VM = 10 };

/* 0 for a thread that can't run Java code, such as a collector's. */
uint64_t java_thread_find(struct jvm *jvm, pid_t tid);

/* Brings jvm->thread_list up to date for this look. */
void java_threads_list(struct jvm *jvm);

/* As sonde sees it, or 0. */
pid_t java_thread_id(struct jvm *jvm, uint64_t thread);

bool java_thread_exists(struct jvm *jvm, uint64_t thread);

bool java_thread_stack_holds(struct jvm *jvm, uint64_t thread, uint64_t address);

/* Its java.lang.Thread. */
uint64_t java_thread_object(struct jvm *jvm, uint64_t thread);

/* What Thread.currentThread() gives there: the virtual thread, if one is mounted. */
uint64_t java_thread_current_object(struct jvm *jvm, uint64_t thread);

/* These take a java.lang.Thread, or 0. */
uint64_t java_thread_status(struct jvm *jvm, uint64_t object);
bool java_thread_has_ended(struct jvm *jvm, uint64_t object);
uint64_t java_thread_number(struct jvm *jvm, uint64_t object); /* its threadId() */
unsigned virtual_thread_state(struct jvm *jvm, uint64_t object);

/* That of the thread which runs it now, or 0. */
pid_t java_thread_id_of_object(struct jvm *jvm, uint64_t object);

/* A mounted virtual thread owns as its carrier, which has its frames and its wait. */
void java_thread_set_owner(struct jvm *jvm, uint64_t object, struct wait *wait);
