/* CPython. */
#include "runtimes/python/python.h"
#include "runtimes/runtime.h"

#include <fnmatch.h>

const struct language python_language = { .name = "python" };

static const struct landmark landmarks[] = {
	DISPATCH("Handle._run", "asyncio"),
	ERRAND("SocketIO.readinto", NULL),
	{ 0 },
};

static bool is_standard_library(const char *file)
{
	const char *folder = strstr(file, "/lib/python") ?: strstr(file, "/lib64/python");

	return strncmp(file, "<frozen ", 8) == 0 || (folder && !strstr(folder, "-packages/"));
}

/* The standard library's C modules are as much the interpreter as those that are built in. */
static bool is_interpreter(const struct module *module)
{
	const char *name = module_file_name(module);

	return (name[0] == 'l' && strncmp(name, "libpython", 9) == 0) ||
	       (name[0] == 'p' && fnmatch("python[0-9]*", name, 0) == 0) ||
	       (strstr(name, ".cpython-") && strstr(module_path(module), "/lib-dynload/"));
}

static enum frame_role role(const struct frame *frame, const struct location *location)
{
	if (location && location->language)
		return !location->file || is_standard_library(location->file) ? FRAME_LIBRARY
									      : FRAME_OWN;
	return is_interpreter(frame->module) ? FRAME_MACHINERY : FRAME_UNCLAIMED;
}

static void *python_open(struct target *t)
{
	struct python_layout layout;

	if (!python_layout_find(t, &layout))
		return NULL;

	struct python *python = xmalloc(sizeof(*python));

	*python = (struct python){ .target = t,
				   .layout = layout,
				   .codes = { .layout = &python->layout, .memory.target = t },
				   .memory.target = t };
	return python;
}

static void python_begin(void *state)
{
	struct python *python = state;

	python_codes_forget(&python->codes);
	remote_forget(&python->memory);
	python->threads_listed = false;
}

static void python_close(void *state)
{
	struct python *python = state;

	python_begin(python);
	vector_free(&python->threads);
	interpreted_release(&python->stack);
	free(python);
}

/* Python builds its queues, events and joins on locks, but only inside its standard library. */
static void explain_wait(UNUSED void *state, const struct task *task, struct wait *wait)
{
	if (wait->kind != WAIT_SEMAPHORE)
		return;
	vector_each(frame, &task->trace->frames) {
		if (frame->location && frame->location->language == &python_language) {
			wait->idle &= role(frame, frame->location) != FRAME_OWN;
			return;
		}
	}
}

const struct runtime python_runtime = {
	.name = "python",
	.language = &python_language,
	.role = role,
	.landmarks = landmarks,
	.reads_heap = true,
	.open = python_open,
	.close = python_close,
	.begin = python_begin,
	.walker = &python_walker,
	.explain_wait = explain_wait,
};
