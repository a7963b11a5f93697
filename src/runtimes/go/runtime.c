/* Go. Its unwind tables don't say where its stacks begin, and would lead on into junk. */
#include "frames/site.h"
#include "runtimes/runtime.h"

static const struct landmark landmarks[] = {
	PARK("runtime.futexsleep"),
	WAITS("runtime.netpoll", WAIT_POLL),
	WAITS("runtime.usleep", WAIT_SLEEP),
	{ 0 },
};

static const char *const library_prefixes[] = {
	"runtime.", "runtime/", "sync.", "internal/", "syscall.", "crosscall", "threadentry", NULL,
};

static const struct panic panics[] = {
	{ "runtime.gopanic", "Go panic", "abort" },
	{ "runtime.goPanicIndex*", "Go panic: index out of range", "abort" },
	{ "runtime.panicmem", "Go panic", "null-pointer" },
	{ "runtime.panicdivide", "Go panic", "divide-by-zero" },
	{ 0 },
};

/* A goroutine's or a thread's first function, and those that switch to a stack and never return. */
static const char *const base_functions[] = {
	"runtime.goexit",
	"runtime.clone",
	"runtime.rt0_go",
	"runtime.mcall",
	"runtime.morestack",
	"runtime.systemstack",
	NULL,
};

struct go {
	const struct module *module;
	VECTOR(struct code_range) bases;
	struct code_range sigpanic;
};

static bool note_base(void *context, const struct symbol *symbol)
{
	struct go *go = context;

	if (strcmp(symbol->name, "runtime.sigpanic") == 0)
		go->sigpanic =
			(struct code_range){ symbol->address, symbol->address + symbol->size };
	for (const char *const *base = base_functions; *base; base++) {
		size_t length = strlen(*base);

		if (strncmp(symbol->name, *base, length) == 0 &&
		    (!symbol->name[length] || strcmp(symbol->name + length, ".abi0") == 0))
			vector_push(&go->bases,
				    (struct code_range){ symbol->address,
							 symbol->address + symbol->size });
	}
	return true;
}

static void *go_open(struct target *t)
{
	const struct image *image = target_main_image(t);
	uint64_t address, size;

	if (!image || !module_section(image->module, ".go.buildinfo", &address, &size))
		return NULL;

	struct go *go = xcalloc(1, sizeof(*go));

	go->module = image->module;
	module_each_symbol(image->module, note_base, go);
	return go;
}

static void go_close(void *state)
{
	struct go *go = state;

	vector_free(&go->bases);
	free(go);
}

static enum step go_step(void *state, struct walk *walk, struct caller *caller)
{
	const struct go *go = state;
	const struct frame *frame = walk_frame(walk);
	uint64_t address = frame_lookup_offset(frame);

	/* The parent of a new thread is in runtime.clone too, but has called nothing from it. */
	if (frame->module != go->module || !frame->is_caller)
		return STEP_NOT_MINE;
	vector_each(base, &go->bases)
		if (address >= base->start && address < base->end)
			return STEP_OUTERMOST;
	if (address < go->sigpanic.start || address >= go->sigpanic.end)
		return STEP_NOT_MINE;
	/* The runtime fakes this call, with the faulting instruction for its return address. */
	enum step step = cfi_walker.step(NULL, walk, caller);

	caller->interrupted = true;
	return step;
}

const struct runtime go_runtime = {
	.name = "go",
	.native_landmarks = landmarks,
	.library_prefixes = library_prefixes,
	.panics = panics,
	.unseen_tasks = "goroutines",
	.open = go_open,
	.close = go_close,
	.walker = &(const struct walker){ .id = WALKER_CFI, .step = go_step },
};
