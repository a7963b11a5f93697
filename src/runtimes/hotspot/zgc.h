/*
 * ZGC's pointers. They carry a colour, and are mended only when the program next loads them: one
 * that nobody uses, such as to a sleeping thread's name, can point to a page that has been reused.
 */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* The current address of the object that a heap field or a handle refers to. */
uint64_t zgc_resolve(struct jvm *jvm, uint64_t pointer);

/* Whether a thread's root, which has no colour to tell its age, may mean this object. */
bool zgc_root_leads_to(struct jvm *jvm, uint64_t root, uint64_t object);
