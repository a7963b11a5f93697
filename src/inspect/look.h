/* The result of one look at a target: plain data, which lives as long as the module store. */
#pragma once

#include "frames/trace.h"
#include "targets/target.h"

struct look_thread {
	struct thread_snapshot snapshot;
	struct trace trace;
	const char *runtime_name; /* a Java thread's, say; NULL if there is none */
};

struct look_module {
	struct module *module;
	uint64_t base; /* its lowest address */
	bool is_main;
};

struct look {
	struct target_info info;
	double time; /* seconds since the epoch */
	enum symbol_level symbols;
	VECTOR(struct look_thread) threads;
	VECTOR(struct look_module) modules; /* empty unless asked for */
	const struct module *main_module;   /* NULL if unknown */
	bool cut_short;                     /* by the deadline or the user */
};

void look_free(struct look *look);
void look_thread_release(struct look_thread *thread);

static inline void look_drop(struct look **look)
{
	look_free(*look);
}

/* NULL if the look has no such thread. */
struct look_thread *look_find_thread(const struct look *look, pid_t tid);

/* The name to show, or NULL. */
const char *look_thread_name(const struct look_thread *thread);

/* Whether a thread is the one that --thread means: its id, its name, or a glob on its name. */
bool thread_selected(const char *selector, pid_t tid, const char *name);
