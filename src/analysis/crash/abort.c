/* Why a process aborted: a failed assertion, a complaint of malloc's, or an uncaught exception. */
#include "analysis/crash/parts.h"

#include "analysis/crash/exception.h"
#include "base/names.h"

#include <ctype.h>
#include <fnmatch.h>

#define MESSAGE_MAX 4096
#define PAGE_SIZE_MIN 4096
#define DATA_SEARCH_MAX (UINT64_C(4) << 20)
/* The most frames between the signal and the function that explains it. */
#define ABORT_DEPTH_MAX 16
#define PANIC_DEPTH_MAX 32

static const char *const heap_words[] = { "malloc",       "free()",  "double free",
					  "realloc()",    "corrupt", "munmap_chunk",
					  "mremap_chunk", "tcache",  "fastbin" };

static const char *const memory_words[] = { "*OutOfMemory*", "*[Oo]ut of [Mm]emory*",
					    "*insufficient memory*", NULL };

struct abort_path {
	bool asserts, terminates;
	bool from_cxx_runtime; /* the C++ library called abort */
};

static struct abort_path read_abort_path(const struct trace *trace, size_t first)
{
	SCOPED(landmarks_release) struct landmarks landmarks = { 0 };
	struct abort_path path = { 0 };
	bool after_abort = false;

	for (size_t i = first; i < MIN(trace->frames.count, first + ABORT_DEPTH_MAX); i++) {
		const struct frame *frame = &trace->frames.items[i];
		const struct landmark *landmark = landmark_at(&landmarks, frame);
		const char *module = module_file_name(frame->module);

		path.asserts |= landmark && landmark->role == LANDMARK_ASSERT;
		path.terminates |= landmark && landmark->role == LANDMARK_TERMINATE;
		path.from_cxx_runtime |= after_abort && strstr(module, "c++");
		after_abort = landmark && landmark->role == LANDMARK_ABORT;
	}
	return path;
}

/* glibc maps pages for the text, and starts them with their size. The caller frees the text. */
static char *read_message(struct target *t, uint64_t block)
{
	uint64_t size;

	if (!block || block % PAGE_SIZE_MIN || !target_read_uint(t, block, 4, &size) || !size ||
	    size % PAGE_SIZE_MIN || size > DATA_SEARCH_MAX)
		return NULL;
	char *text = target_read_string(t, block + 4, MESSAGE_MAX);
	size_t length = text ? strlen(text) : 0;

	if (length < 8 || text[length - 1] != '\n') {
		free(text);
		return NULL;
	}
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text;
}

/* A stripped static program has no name for the pointer, which is somewhere in its data. */
static char *search_message(struct target *t, const struct image *image)
{
	size_t count, word = t->info.arch->word_size;
	const struct mapping *mappings = address_space_mappings(t->space, &count);
	char *text = NULL;

	for (size_t i = 0; image && i < count && !text; i++) {
		const struct mapping *mapping = &mappings[i];

		if (!(mapping->protection & PROT_WRITE) ||
		    (address_space_image_at(t->space, mapping->start) != image &&
		     address_space_image_at(t->space, mapping->start - 1) != image))
			continue;
		size_t size = MIN(mapping->end - mapping->start, DATA_SEARCH_MAX);
		SCOPED(memory_drop) void *bytes = xmalloc(size);
		struct cursor data =
			cursor_over(bytes, target_read_some(t, mapping->start, bytes, size));

		while (data.left && !text)
			text = read_message(t, cursor_uint(&data, word));
	}
	return text;
}

static char *find_message(struct target *t)
{
	const struct image *libc = address_space_find_image(t->space, "libc.so");
	uint64_t block = 0;

	libc = libc ?: address_space_find_image(t->space, "libc-2");
	libc = libc ?: target_main_image(t);
	uint64_t pointer = image_anchor(libc, "__abort_msg");

	if (!pointer)
		return search_message(t, libc);
	target_read_word(t, pointer, &block);
	return read_message(t, block);
}

static enum crash_cause cause_of_message(const char *message)
{
	/* An assert's text is the program's, and may hold any word; malloc's own is marked. */
	if (strstr(message, "Assertion `") || strstr(message, "Unexpected error: "))
		return strstr(message, "malloc.c:") ? CAUSE_HEAP_CORRUPTION : CAUSE_ASSERTION;
	for (size_t i = 0; i < ARRAY_SIZE(heap_words); i++)
		if (strstr(message, heap_words[i]))
			return CAUSE_HEAP_CORRUPTION;
	return CAUSE_ABORT;
}

static void explain_exception(struct target *t, struct abort_path path, struct crash *crash)
{
	bool terminates = path.terminates || path.from_cxx_runtime;
	SCOPED(memory_drop) char *text = NULL;
	struct exception exception;

	if (!exception_find(t, crash->task->thread, terminates, &exception)) {
		if (path.terminates)
			crash->message = xstrdup("std::terminate was called");
		return;
	}
	text = exception.what ? xasprintf("%s: %s", exception.type, exception.what)
			      : xstrdup(exception.type);
	free(exception.what);
	if (terminates) {
		crash->cause = CAUSE_UNCAUGHT_EXCEPTION;
		crash->exception_type = exception.type;
		crash->message = TAKE(text);
	} else {
		crash->message = xasprintf("while handling %s", text);
		free(exception.type);
	}
}

static const struct panic *panic_named(const char *function)
{
	runtimes_each(runtime)
		for (const struct panic *panic = runtime->panics;
		     function && panic && panic->function; panic++)
			if (fnmatch(panic->function, function, 0) == 0)
				return panic;
	return NULL;
}

/* The outermost on a stack is the most telling. */
static const struct panic *find_panic(const struct trace *trace)
{
	const struct panic *found = NULL;

	for (size_t i = 0; i < MIN(trace->frames.count, PANIC_DEPTH_MAX); i++)
		for (const struct location *call = trace->frames.items[i].location; call;
		     call = call->caller)
			found = panic_named(call->function) ?: found;
	return found;
}

void crash_explain_abort(struct runtimes *runtimes, struct crash *crash)
{
	struct target *t = runtimes->target;
	struct abort_path path = read_abort_path(crash->task->trace, crash->fault_frame);
	const struct panic *panic = find_panic(crash->task->trace);

	if (panic) {
		crash->cause = (enum crash_cause)names_find(crash_cause_names, panic->cause);
		crash->message = xstrdup(panic->words);
		return;
	}
	crash->message = find_message(t);
	if (crash->message)
		crash->cause = cause_of_message(crash->message);
	else if ((crash->message = runtimes_fatal_message(runtimes)) &&
		 matches_any(crash->message, memory_words))
		crash->cause = CAUSE_OUT_OF_MEMORY;
	/* The text may be in another language, and musl keeps none. */
	if (path.asserts && crash->cause != CAUSE_HEAP_CORRUPTION)
		crash->cause = CAUSE_ASSERTION;
	else if (!crash->message)
		explain_exception(t, path, crash);
}
