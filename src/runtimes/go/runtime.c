/* Go: what its functions' names mean, and opening a program. */
#include "base/names.h"
#include "runtimes/go/go.h"

static const struct landmark landmarks[] = {
	PARK("runtime.futexsleep"),
	WAITS("runtime.netpoll", WAIT_POLL),
	WAITS("runtime.usleep", WAIT_SLEEP),
	{ 0 },
};

/* The glue of cgo, and the Go of a program whose table can't be read. */
static const char *const library_prefixes[] = {
	"runtime.",  "runtime/",    "sync.", "internal/", "syscall.",
	"crosscall", "threadentry", "_cgo_", "x_cgo_",    NULL,
};

static const struct panic panics[] = {
	{ "runtime.gopanic", "Go panic", "abort" },
	{ "runtime.goPanicIndex*", "Go panic: index out of range", "abort" },
	{ "runtime.panicBounds*", "Go panic: index out of range", "abort" },
	{ "runtime.panicmem", "Go panic", "null-pointer" },
	{ "runtime.panicdivide", "Go panic", "divide-by-zero" },
	{ 0 },
};

/* The ways to sleep, and the base of every stack. */
static const char *const plumbing[] = {
	"runtime.gopark",
	"runtime.futex",
	"runtime.notesleep",
	"runtime.notetsleep",
	"runtime.usleep",
	"runtime.epollwait",
	"runtime.mPark",
	"runtime.goexit",
	"runtime.chanrecv",
	"runtime.selectgo",
	"runtime/internal/",
	"internal/runtime/",
	NULL,
};

/* The runtime gives these functions the names of the packages that call them. */
static const char *const machinery[] = {
	"runtime.",  "sync.runtime_", "internal/sync.runtime_", "internal/poll.runtime_",
	"crosscall", "_cgoexp_",      "unique.runtime_",        NULL,
};

/* The first part of the path of each package in the standard library. */
static const char *const standard_packages[] = {
	"archive",  "bufio",    "bytes",   "cmp",     "compress", "container", "context",
	"crypto",   "database", "debug",   "embed",   "encoding", "errors",    "expvar",
	"flag",     "fmt",      "go",      "hash",    "html",     "image",     "index",
	"internal", "io",       "iter",    "log",     "maps",     "math",      "mime",
	"net",      "os",       "path",    "plugin",  "reflect",  "regexp",    "runtime",
	"slices",   "sort",     "strconv", "strings", "sync",     "syscall",   "testing",
	"text",     "time",     "unicode", "unique",  "vendor",   "weak",      NULL,
};

static bool is_standard(const char *function)
{
	size_t length = strcspn(function, "./");
	const char *slash = strchr(function, '/');

	/* In "go.etcd.io/bbolt.Open" the dot is a host's. */
	if (slash && slash > function + length)
		return false;
	for (const char *const *package = standard_packages; *package; package++)
		if (strncmp(*package, function, length) == 0 && !(*package)[length])
			return true;
	return false;
}

static enum frame_role go_role(UNUSED const struct frame *frame, const struct location *location)
{
	if (!location || location->language != &go_language || !location->function)
		return FRAME_UNCLAIMED;
	if (starts_with_any(location->function, plumbing))
		return FRAME_PLUMBING;
	if (starts_with_any(location->function, machinery))
		return FRAME_MACHINERY;
	if (strstr(location->function, "._Cfunc_"))
		return FRAME_GLUE;
	/* A dependency lies in a folder that has its version, or was copied in. */
	if (is_standard(location->function) ||
	    (location->file &&
	     (strstr(location->file, "@v") || strstr(location->file, "/vendor/"))))
		return FRAME_LIBRARY;
	return FRAME_OWN;
}

static bool go_is_housekeeping(const struct trace *trace)
{
	vector_each(frame, &trace->frames)
		for (const struct location *call = frame->location;; call = call->caller) {
			enum frame_role role = go_role(frame, call);

			if (role != FRAME_PLUMBING && role != FRAME_MACHINERY)
				return false;
			if (!call->caller)
				break;
		}
	return trace->frames.count;
}

/* Older releases make a panic even of a fault in C, and leave its signal in the thread's own g. */
static bool go_handled_fault(void *state, const struct task *task, struct fault *fault,
			     size_t *frame)
{
	struct go *go = state;
	const struct go_layout *layout = &go->layout;
	const struct frame *frames = task->trace->frames.items;
	uint64_t m = go_find_thread(go, task->carrier);

	for (size_t i = 1; m && i < task->trace->frames.count; i++) {
		const struct go_site *callee =
			go_site_at(go, frames[i - 1].pc - frames[i - 1].is_caller);
		uint64_t g0 = go_word(go, m + layout->m_g0.offset);

		if (!callee || callee->exit != EXIT_INJECTED || go_site_at(go, frames[i].pc) ||
		    !remote_u32(&go->memory, g0 + layout->g_sig.offset))
			continue;
		*fault = (struct fault){ (int)remote_u32(&go->memory, g0 + layout->g_sig.offset),
					 (int)go_word(go, g0 + layout->g_sigcode0.offset),
					 go_word(go, g0 + layout->g_sigcode1.offset) };
		*frame = i;
		return true;
	}
	return false;
}

static void *go_open(struct target *t)
{
	const struct image *image = target_main_image(t);
	uint64_t address, size;

	if (!image || !module_section(image->module, ".go.buildinfo", &address, &size))
		return NULL;

	struct go *go = xcalloc(1, sizeof(*go));

	go->target = go->memory.target = t;
	go->arch = t->info.arch;
	go->module = image->module;
	go->bias = image->bias;
	go->table = go_table_of(image->module);
	return go;
}

static void go_begin(void *state)
{
	remote_forget(&((struct go *)state)->memory);
}

static void go_close(void *state)
{
	struct go *go = state;

	remote_forget(&go->memory);
	map_free(&go->sites);
	map_free(&go->threads);
	vector_free(&go->marks);
	map_free(&go->marks_by_id);
	free(go);
}

const struct runtime go_runtime = {
	.name = "go",
	.language = &go_language,
	.title = "the Go runtime",
	.role = go_role,
	.is_housekeeping = go_is_housekeeping,
	.landmarks = landmarks,
	.native_landmarks = landmarks,
	.library_prefixes = library_prefixes,
	.panics = panics,
	.task_kinds = (const struct task_kind *const[]){ &goroutine_kind, NULL },
	.unseen_tasks = "goroutines",
	.open = go_open,
	.close = go_close,
	.begin = go_begin,
	.walker = &go_walker,
	.list_tasks = go_list_goroutines,
	.progress = go_progress,
	.find_leaks = go_find_leaks,
	.handled_fault = go_handled_fault,
};
