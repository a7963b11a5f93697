/* The one face of a live process, a core and a recorded sample: threads, memory, address space. */
#pragma once

#include "base/error.h"
#include "targets/address_space.h"
#include "targets/descriptor.h"
#include "targets/snapshot.h"
#include "targets/surroundings.h"

enum target_kind { TARGET_PROCESS, TARGET_CORE, TARGET_SAMPLE };
extern const char *const target_kind_names[];

/* The signal that a core was dumped for. */
struct fatal_signal {
	int number; /* 0 if there is none, as in a core of a running process */
	pid_t tid;
	bool has_info; /* whether the rest is known */
	int code;
	uint64_t address;
	pid_t sender;
};

struct target_info {
	enum target_kind kind;
	pid_t pid;
	char name[THREAD_NAME_SIZE];
	const char *command; /* its command line, which lasts as the module store does; or NULL */
	const struct arch *arch;
	double time; /* when a core was made, in seconds since the epoch; 0 if unknown or live */
	struct fatal_signal signal;
};

/* From the gentlest. A target that isn't live gives all that it has, whichever is asked. */
enum capture_way {
	CAPTURE_PEEK,   /* name, state and call; registers and stack only if it is asleep */
	CAPTURE_SAMPLE, /* registers and stack of a running thread, through a perf event */
	CAPTURE_STOP,   /* every register, through a brief ptrace stop */
};

struct snapshot_list {
	struct thread_snapshot *items;
	size_t count, capacity;
};

struct capture_request {
	enum capture_way way;
	size_t stack_limit; /* the most bytes of each stack to copy */
	bool frames_only;   /* the copy may end where the frames are expected to */
	uint64_t deadline;  /* when to stop waiting for a thread */
	bool together;      /* STOP holds all the threads at one instant, rather than each alone */
	struct snapshot_list *latecomers; /* if not NULL, gets the others alive at that instant */
};

struct tid_list {
	pid_t *items;
	size_t count, capacity;
};

struct target;

/*
 * Those after read may be NULL. Callers use the target_* functions, which state the contracts.
 * close frees the back end's struct; target_close has by then freed what struct target owns.
 */
struct target_ops {
	void (*close)(struct target *t);
	struct error *(*list_threads)(struct target *t, struct tid_list *tids);
	void (*capture)(struct target *t, const struct capture_request *request,
			struct thread_snapshot *const *threads, size_t count);
	size_t (*read)(struct target *t, uint64_t address, void *buffer, size_t size);
	struct error *(*refresh)(struct target *t);
	bool (*has_run)(struct target *t, const struct thread_snapshot *thread);
	bool (*descriptor)(struct target *t, int fd, struct descriptor *out);
	pid_t (*own_id)(struct target *t, pid_t inner_id);
	bool reads_in_any_thread; /* several may call read at once */
};

/* First in each back end's own struct. */
struct target {
	const struct target_ops *ops;
	struct target_info info;
	struct address_space *space;  /* owned */
	struct module_store *modules; /* borrowed */
	struct warnings *warnings;    /* borrowed */
	VECTOR(uint8_t) auxv;         /* owned: the auxiliary vector as the kernel gives it */
	bool has_auxv_from_stack;     /* as /proc would not give it */
	bool takes_stop_risks; /* the user has asked for stops that a seccomp filter may punish */
	struct map tenancies;  /* owned: of struct tenancy, by address */
	uint64_t readings;     /* how often a live process's mappings have been read */
	uint64_t pointer_tag_bits; /* to clear in a return address (pointer authentication) */
	char *root;                /* owned: a live process's root under /proc, if it isn't ours */
	struct surroundings saved; /* of a target that is not live */
	struct warning blind_spot; /* a runtime that is there and can't be read; else zeroed */
};

/* What every back end borrows. */
struct target_context {
	struct module_store *modules;
	struct warnings *warnings;
	uint64_t deadline;
	/* Told how far a slow opening has got, and 0 when it is over. May be NULL. */
	void (*progress)(void *context, uint64_t bytes);
	void *progress_context;
};

/* Opens the process that pid, or any of its threads' ids, names. Nothing is stopped. It
 * uses nothing that context points to, so any thread may call it. */
struct error *process_open(pid_t pid, const struct target_context *context, struct target **out);

/* Opens an ELF core, compressed or not; "-" is standard input. */
struct error *core_open(const char *path, const struct target_context *context,
			struct target **out);

void target_close(struct target *t);

static inline void target_drop(struct target **t)
{
	target_close(*t);
}

static inline bool target_is_live(const struct target *t)
{
	return t->info.kind == TARGET_PROCESS;
}

/* No command line that sonde keeps is longer. */
#define COMMAND_BYTES_KEPT 4096

/* A live process's arguments with spaces between, which the caller frees; or NULL. */
char *process_read_command(pid_t pid);

/* Sets info.command from at most size bytes of text, which may be NULL. */
void target_set_command(struct target *t, const char *text, size_t size);

/* Reads the address space and the command line again. ERROR_NOT_FOUND once the process has exited.
 */
struct error *target_refresh(struct target *t);

/* Replaces the list's contents. In a core, the thread that took the signal comes first. */
struct error *target_list_threads(struct target *t, struct tid_list *tids);

/*
 * Captures into snapshots whose tid is set, and which are otherwise zeroed or were captured
 * before. A thread that can't be had by SAMPLE or STOP keeps what it had: check its source.
 * No thread is left stopped on return.
 */
void target_capture(struct target *t, const struct capture_request *request,
		    struct thread_snapshot *const *threads, size_t count);

/* False only if the thread has provably stood still since the snapshot. */
bool target_has_run(struct target *t, const struct thread_snapshot *thread);

/* Reads as much as it can from address on, and gives the count. Missing memory is never zeros. */
size_t target_read_some(struct target *t, uint64_t address, void *buffer, size_t size);

/* The same, as a read_memory_fn. */
size_t target_read_callback(void *t, uint64_t address, void *buffer, size_t size);

/* All or nothing. */
bool target_read(struct target *t, uint64_t address, void *buffer, size_t size);
bool target_read_uint(struct target *t, uint64_t address, size_t size, uint64_t *out);
bool target_read_word(struct target *t, uint64_t address, uint64_t *out);

/* A C string, cut at limit bytes, which the caller frees. NULL if it can't be read. */
char *target_read_string(struct target *t, uint64_t address, size_t limit);

bool target_descriptor(struct target *t, int fd, struct descriptor *out);

/*
 * The id by which sonde knows the thread that the target's own memory calls inner_id, as they
 * differ across pid namespaces. 0 if they differ and it is none of the target's threads.
 */
pid_t target_own_id(struct target *t, pid_t inner_id);

enum handlers target_handlers(const struct target *t);

/* A live process's backlogs are those of this instant, and a dump's those that had stalled. */
void target_listeners(const struct target *t, struct networks *networks, struct listeners *out);

/* Adds a warning, and gives a copy that lasts as the module store does. */
struct warning target_warn(struct target *t, enum warning_code code, const char *fmt, ...)
	PRINTF(3, 4);

/* Warns that a runtime can't be read, and keeps `why` from calling its process idle. */
#define target_note_blind_spot(t, ...) ((void)((t)->blind_spot = target_warn(t, __VA_ARGS__)))

#define AUXV_BYTES_MAX 4096

/* Keeps a copy of the auxiliary vector. */
void target_set_auxv(struct target *t, const void *bytes, size_t size);
/* An entry of the auxiliary vector, or 0. */
uint64_t target_auxv(const struct target *t, uint64_t type);

/* The executable's image, or NULL. */
const struct image *target_main_image(struct target *t);

/* The address of module_anchor's symbol in image, or 0. image may be NULL. */
uint64_t image_anchor(const struct image *image, const char *name);

/* For a back end that has filled the address space and the auxiliary vector: see placement.c. */
void target_place_images(struct target *t);

/*
 * For a back end's image loader: reads the image's headers from memory where they are there,
 * obtains its module and works out the bias. origin holds only what is particular to the back end.
 */
void target_load_image(struct target *t, struct image *image, struct module_origin origin);
