/* CPython's interpreters and threads: their ids, their names and their modules. */
#pragma once

#include "runtimes/python/python.h"

/* Fills in python->threads and python->interpreters, once in a look. */
void python_list_threads(struct python *python);

/* A thread has a state in each interpreter that it has entered. */
bool python_state_is_of(struct python *python, struct thread_state_entry *state,
			const struct thread_snapshot *thread);

/* By what Python calls a thread's ident. NULL if it has no state. */
const struct thread_state_entry *python_thread_by_pthread(struct python *python, uint64_t pthread);

/* Whether the thread that had that ident is certain to have ended. */
bool python_thread_is_gone(struct python *python, uint64_t pthread);

/* An entry of the interpreter's sys.modules, or 0. */
uint64_t python_module(struct python *python, uint64_t interpreter, const char *name);

/* Its threading.Thread objects, by their idents. */
struct python_table python_thread_objects(struct python *python, uint64_t interpreter);

const char *python_thread_name(void *state, const struct thread_snapshot *thread);
