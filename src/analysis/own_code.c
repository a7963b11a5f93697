/* Ranking frames by how likely they are to be code that the user wrote. */
#include "analysis/own_code.h"

#include "analysis/jvm_frames.h"
#include "analysis/landmark.h"

/* How many frames are searched, and inspected for what sort of program this is. */
#define DEPTH_MAX 256

enum rank { RANK_LIBC, RANK_LIBRARY, RANK_RUNTIME_LIBRARY, RANK_OWN };

static const char *const system_folders[] = { "/lib", "/usr/lib", "/gnu/store/", "[", NULL };

static const char *const runtime_modules[] = {
	"libjvm.", "libjava.",  "libjli.", "libnio.",  "libnet.", "libpython",
	"libnode", "libstdc++", "libc++",  "libgcc_s", "libasan", NULL,
};

static const char *const library_files[] = {
	"/usr/include/", "/usr/lib/gcc/", "/rustc/",  "../sysdeps/",
	"./nptl/",       "node:",         "<frozen ", NULL,
};

static const char *const library_functions[] = {
	"std::",
	"<std::",
	"core::",
	"<core::",
	"alloc::",
	"<alloc::",
	"__",
	"_IO_",
	"_int_",
	"_dl_",
	"_Unwind_",
	"pthread_",
	"runtime.",
	"runtime/",
	"sync.",
	"internal/",
	"syscall.",
	"rust_panic",
	"rust_begin_unwind",
	"malloc_printerr",
	"crosscall",
	"threadentry",
	"WaitEventSetWait",
	"WaitLatch",
	"PGSemaphoreLock",
	NULL,
};

static const char *const platform_classes[] = { "java.", "javax.", "jdk.", "sun.", NULL };

/* What the whole stack says of the program. */
struct program {
	const struct module *main_module;
	bool has_runtime; /* some frame is in another language, so the executable is a runtime */
	bool has_lines;   /* some frame of the executable has a source line */
	bool is_static;   /* the executable made the system call itself, so libc is inside it */
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; text && *prefixes; prefixes++)
		if (text[0] == **prefixes && strncmp(text, *prefixes, strlen(*prefixes)) == 0)
			return true;
	return false;
}

static bool is_library_function(const char *function)
{
	const struct landmark *landmark = landmark_named(function);
	/* A demangled template starts with its return type. */
	const char *qualified = function ? strstr(function, " std::") : NULL;

	return starts_with_any(function, library_functions) ||
	       (qualified && (size_t)(qualified - function) < strcspn(function, "(<")) ||
	       (landmark && landmark->role >= LANDMARK_RAISE);
}

static enum rank rank_in_runtime(const struct location *location)
{
	const char *file = location->file;

	if (location->generated)
		return RANK_LIBRARY;
	if (location->language == LANGUAGE_JAVA)
		return starts_with_any(location->function, platform_classes) ? RANK_RUNTIME_LIBRARY
									     : RANK_OWN;
	if (!file || starts_with_any(file, library_files) ||
	    (strstr(file, "/lib/python") && !strstr(file, "-packages/")))
		return RANK_RUNTIME_LIBRARY;
	return RANK_OWN;
}

static enum rank rank_of(const struct program *program, const struct frame *frame,
			 const struct location *location)
{
	const char *function = location ? location->function : NULL;
	const char *file = location ? location->file : NULL;

	if (location && location->language != LANGUAGE_NATIVE)
		return rank_in_runtime(location);
	if (!frame->module)
		return frame->named_by_runtime && function && !location->generated &&
				       !program->has_runtime
			       ? RANK_OWN
			       : RANK_LIBC;
	if (frame->module != program->main_module) {
		if (libc_flavour(frame->module) || module_file_name(frame->module)[0] == '[' ||
		    jvm_frame_only_sleeps(frame))
			return RANK_LIBC;
		if (starts_with_any(module_path(frame->module), system_folders) ||
		    starts_with_any(module_file_name(frame->module), runtime_modules))
			return RANK_LIBRARY;
	} else if (program->has_runtime) {
		return RANK_LIBRARY;
	} else if (program->is_static && !file &&
		   (program->has_lines || landmark_named(function))) {
		return RANK_LIBC;
	}
	if (starts_with_any(file, library_files) || is_library_function(function))
		return RANK_LIBC;
	return RANK_OWN;
}

static struct program survey(const struct look *look, const struct frame *frames, size_t count)
{
	struct program program = { .main_module = look ? look->main_module : NULL };

	/* The outermost frame of a main thread is the executable's entry point. */
	if (!look && !libc_flavour(frames[count - 1].module))
		program.main_module = frames[count - 1].module;

	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		const struct location *location = frame->location;

		program.has_runtime |= location && location->language != LANGUAGE_NATIVE;
		program.has_runtime |= jvm_holds_frame(frame);
		program.has_lines |=
			location && location->file && frame->module == program.main_module;
	}
	/* Elsewhere the function that starts a thread, or calls main, is a shared libc's. */
	program.is_static = true;
	for (size_t i = count > 3 ? count - 3 : 0; i < count; i++)
		program.is_static &= frames[i].module == program.main_module;
	return program;
}

static const char *find_named_caller(const struct frame *frame, const struct frame *end)
{
	for (const struct frame *caller = frame + 1;
	     caller < end && caller->module == frame->module; caller++)
		if (frame_function(caller) && !caller->guessed &&
		    !is_library_function(frame_function(caller)))
			return frame_function(caller);
	return NULL;
}

struct own_frame own_code_around(const struct look *look, const struct trace *trace,
				 struct own_frame start)
{
	size_t count =
		MIN(trace->frames.count - (size_t)(start.frame - trace->frames.items), DEPTH_MAX);
	const struct frame *end = start.frame + count;
	struct program program = survey(look, start.frame, count);
	struct own_frame best = start;
	enum rank best_rank = RANK_LIBC;

	for (const struct frame *frame = start.frame; frame < end && best_rank != RANK_OWN;
	     frame++) {
		const struct location *location =
			frame == start.frame ? start.location : frame->location;

		do {
			enum rank rank = rank_of(&program, frame, location);

			if (rank > best_rank) {
				best = (struct own_frame){ .frame = frame, .location = location };
				best_rank = rank;
			}
		} while (location && (location = location->caller));
	}
	best.is_own = best_rank == RANK_OWN;
	best.named_caller = frame_function(best.frame) ? NULL : find_named_caller(best.frame, end);
	return best;
}

struct own_frame own_code_from(const struct look *look, const struct trace *trace, size_t first)
{
	if (first >= trace->frames.count)
		return (struct own_frame){ 0 };
	const struct frame *frame = &trace->frames.items[first];

	return own_code_around(look, trace,
			       (struct own_frame){ .frame = frame, .location = frame->location });
}

struct own_frame own_code_top(const struct look *look, const struct trace *trace)
{
	return own_code_from(look, trace, 0);
}
