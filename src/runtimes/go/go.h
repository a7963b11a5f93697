/* One Go program in one target. Private to this folder. */
#pragma once

#include "runtimes/go/layout.h"
#include "runtimes/runtime.h"
#include "symbols/names/go_table.h"
#include "targets/remote.h"

extern const struct task_kind goroutine_kind;

/* How a function's frame is left, where that is not by its size alone. */
enum go_exit {
	EXIT_PLAIN,
	EXIT_NONE,         /* it never returns */
	EXIT_INJECTED,     /* the runtime faked its call, from any instruction */
	EXIT_TO_HANDLER,   /* the kernel called it */
	EXIT_TO_C,         /* C called it */
	EXIT_SYSTEM_STACK, /* these two run on a thread's own stack for a goroutine */
	EXIT_MORE_STACK,
	EXIT_C_CALL,
	EXIT_CALLBACK,
};

enum go_exit go_exit_of(const char *function);

/* What is known of one instruction, worked out once however many frames share it. */
struct go_site {
	uint64_t address; /* in the target */
	struct go_function function;
	uint32_t frame_size;
	enum go_exit exit;
	struct cursor defers;
};

/* aarch64 keeps sp aligned to this, and the runtime makes that much room to fake a call. */
#define INJECTED_FRAME_SIZE 16

#define RECENT_SITES 256

/* A goroutine's state when it was listed. */
struct go_mark {
	uint64_t id, g, fingerprint;
	size_t index; /* in the list of tasks */
};

struct go {
	struct target *target;
	const struct arch *arch;
	struct module *module;
	uint64_t bias;
	const struct go_table *table; /* NULL before Go 1.18 */
	struct remote memory;
	struct map sites; /* struct go_site, by address */
	const struct go_site *recent[RECENT_SITES];

	/* See go_read_layout. */
	bool tried_layout;
	const char *lacking;
	struct go_layout layout;
	uint64_t all_goroutines, all_threads; /* the addresses of allgs and allm */
	struct map threads;                   /* the address of an m, by tid */

	/* Of the walk that is under way. A walk for a parked goroutine has them set beforehand. */
	struct {
		bool is_preset, has_switched;
		uint64_t m, g;
		uint64_t callback_sp; /* of the next frame of cgocallback on the thread's stack */
	} walk;

	VECTOR(struct go_mark) marks;
	struct map marks_by_id; /* of pointers into those, made on first use */
	uint64_t moves;
};

/* NULL unless the address, which is the target's, is in a function of Go. */
const struct go_site *go_site_at(struct go *go, uint64_t address);

/* The innermost names at an address of the target, in full; or NULL. */
const struct location *go_names_at(const struct go *go, uint64_t address);

static inline bool go_pushes_return(const struct go *go)
{
	return arch_pushes_return_address(go->arch);
}

/* The caller's sp, for a frame of Go that leaves in the plain way. */
static inline uint64_t go_frame_end(const struct go *go, const struct go_site *site, uint64_t sp)
{
	return sp + site->frame_size + (go_pushes_return(go) ? go->arch->word_size : 0);
}

static inline uint64_t go_word(struct go *go, uint64_t address)
{
	return remote_u64(&go->memory, address);
}

static inline struct map *go_strings(const struct go *go)
{
	return &module_store_locations(go->target->modules)->strings;
}

/*
 * Learns the runtime's structures and finds its lists, the first time that it is called. If not,
 * go->lacking says what is missing.
 */
bool go_read_layout(struct go *go);

/* The runtime's m for a thread, or 0. */
uint64_t go_find_thread(struct go *go, pid_t tid);

/* The id of the thread that an m stands for, or 0. */
pid_t go_thread_id(struct go *go, uint64_t m);

extern const struct walker go_walker;

/* Where a sleeping thread's function with no frame will return, or 0 if that is not certain. */
uint64_t go_find_lost_link(struct go *go, const struct thread_snapshot *thread,
			   const struct go_site *site, uint64_t callers_link);

void go_list_goroutines(void *state, struct task_list *tasks);
uint64_t go_progress(void *state, const struct task *task);
void go_find_leaks(void *state, struct task_list *tasks, struct thread_snapshot *const *threads,
		   size_t count);

/* Of a goroutine in the last list, or NULL. */
const struct go_mark *go_mark_of(struct go *go, uint64_t id);
