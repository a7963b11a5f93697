/* The JVM's threads. Each is the address of its JavaThread, and 0 is none. */
#pragma once

#include "runtimes/hotspot/jvm.h"

#define THREAD_CLASS "java.lang.Thread"
#define VIRTUAL_THREAD_CLASS "java.lang.VirtualThread"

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

/* The thread that runs a java.lang.Thread: for a virtual one, its carrier. */
uint64_t java_thread_of_object(struct jvm *jvm, uint64_t object);
