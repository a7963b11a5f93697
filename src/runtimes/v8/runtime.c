/* V8, as Node.js embeds it. */
#include "runtimes/runtime.h"
#include "runtimes/v8/v8.h"

const struct language javascript_language = { .name = "javascript" };

static const struct landmark native_landmarks[] = {
	ERRAND("node::SyncProcessRunner::*", "a child that execSync or spawnSync started"),
	ERRAND("_ZN4node17SyncProcessRunner*", "a child that execSync or spawnSync started"),
	CALLED("v8::internal::FutexEmulation::Wait*", "Atomics.wait"),
	{ 0 },
};

static const struct panic panics[] = {
	{ "node::OOMErrorHandler*", "the JavaScript heap is full", "out-of-memory" },
	{ "v8::internal::V8::FatalProcessOutOfMemory*", "the JavaScript heap is full",
	  "out-of-memory" },
	{ 0 },
};

static enum frame_role role(const struct frame *frame, const struct location *location)
{
	const char *name = module_file_name(frame->module);

	if (location && location->language)
		return !location->file || strncmp(location->file, "node:", 5) == 0 ? FRAME_LIBRARY
										   : FRAME_OWN;
	return strncmp(name, "libnode", 7) == 0 ? FRAME_MACHINERY : FRAME_UNCLAIMED;
}

static void *v8_open(struct target *t)
{
	struct v8_layout layout;

	if (!v8_layout_find(t, &layout))
		return NULL;

	struct v8 *v8 = xmalloc(sizeof(*v8));

	*v8 = (struct v8){
		.heap = { .layout = layout, .is = &v8->heap.layout.is, .memory.target = t },
		.functions.heap = &v8->heap,
	};
	return v8;
}

static void v8_begin(void *state)
{
	struct v8 *v8 = state;

	remote_forget(&v8->heap.memory);
	v8_functions_forget(&v8->functions);
	map_free(&v8->sites);
}

static void v8_close(void *state)
{
	struct v8 *v8 = state;

	v8_begin(v8);
	v8_functions_release(&v8->functions);
	map_free(&v8->builtins);
	free(v8);
}

const struct runtime v8_runtime = {
	.name = "v8",
	.language = &javascript_language,
	.role = role,
	.native_landmarks = native_landmarks,
	.panics = panics,
	.reads_heap = true,
	.unseen_tasks = "promises",
	.open = v8_open,
	.close = v8_close,
	.begin = v8_begin,
	.walker = &v8_walker,
};
