/* Ranking frames by how likely they are to be code that the user wrote. */
#include "runtimes/own_code.h"

#include "base/names.h"
#include "runtimes/runtime.h"

/* How many frames are searched, and inspected for what sort of program this is. */
#define DEPTH_MAX 256

enum rank { RANK_LIBC, RANK_LIBRARY, RANK_RUNTIME_LIBRARY, RANK_OWN };

static const char *const system_folders[] = { "/lib", "/usr/lib", "/gnu/store/", "[", NULL };

static const char *const compiler_modules[] = { "libstdc++", "libc++", "libgcc_s",
						"libasan",   "libffi", NULL };

static const char *const library_files[] = {
	"/usr/include/", "/usr/lib/gcc/", "/rustc/", "../sysdeps/", "./nptl/", NULL,
};

static const enum rank role_ranks[] = {
	[FRAME_PLUMBING] = RANK_LIBC, [FRAME_MACHINERY] = RANK_LIBRARY,
	[FRAME_GLUE] = RANK_LIBRARY,  [FRAME_LIBRARY] = RANK_RUNTIME_LIBRARY,
	[FRAME_OWN] = RANK_OWN,
};

/* What the whole stack says of the program. */
struct program {
	const struct module *main_module;
	/* What runs another language's frames, which have the pc of its evaluator; or NULL. */
	const struct module *interpreter;
	bool has_runtime; /* some frame is in another language, so the executable is a runtime */
	bool has_lines;   /* some frame of the executable has a source line */
	bool is_static;   /* the executable made the system call itself, so libc is inside it */
};

static bool is_library_function(const char *function)
{
	const struct landmark *landmark = landmark_named(NULL, function);
	/* A demangled template starts with its return type. */
	const char *qualified = function ? strstr(function, " std::") : NULL;

	runtimes_each(runtime)
		if (runtime->library_prefixes &&
		    starts_with_any(function, runtime->library_prefixes))
			return true;
	return (qualified && (size_t)(qualified - function) < strcspn(function, "(<")) ||
	       (landmark && landmark->role >= LANDMARK_RAISE);
}

static enum rank rank_of(const struct program *program, const struct frame *frame,
			 const struct location *location)
{
	const char *function = location ? location->function : NULL;
	const char *file = location ? location->file : NULL;
	enum frame_role role = frame_role(frame, location, NULL);

	if (role != FRAME_UNCLAIMED)
		return role_ranks[role];
	if (!frame->module)
		return frame->named_by_runtime && function && !location->generated &&
				       !program->has_runtime
			       ? RANK_OWN
			       : RANK_LIBC;
	if (frame->module == program->interpreter)
		return RANK_LIBRARY;
	if (frame->module != program->main_module) {
		if (libc_flavour(frame->module) || module_file_name(frame->module)[0] == '[')
			return RANK_LIBC;
		if (starts_with_any(module_path(frame->module), system_folders) ||
		    starts_with_any(module_file_name(frame->module), compiler_modules))
			return RANK_LIBRARY;
	} else if (program->has_runtime) {
		return RANK_LIBRARY;
	} else if (program->is_static && !file &&
		   (program->has_lines || landmark_named(NULL, function))) {
		return RANK_LIBC;
	}
	if (starts_with_any(file, library_files) || is_library_function(function))
		return RANK_LIBC;
	return RANK_OWN;
}

static struct program survey(const struct module *main_module, const struct frame *frames,
			     size_t count)
{
	struct program program = { .main_module = main_module };

	/* The outermost frame of a main thread is the executable's entry point. */
	if (!main_module && !libc_flavour(frames[count - 1].module))
		program.main_module = frames[count - 1].module;

	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		const struct location *location = frame->location;

		if (location_is_interpreted(location) && frame->module)
			program.interpreter = frame->module;
		program.has_runtime |= location_is_interpreted(location);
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

struct own_frame own_code_around(const struct module *main_module, const struct trace *trace,
				 struct own_frame start)
{
	size_t count =
		MIN(trace->frames.count - (size_t)(start.frame - trace->frames.items), DEPTH_MAX);
	const struct frame *end = start.frame + count;
	struct program program = survey(main_module, start.frame, count);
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

struct own_frame own_code_from(const struct module *main_module, const struct trace *trace,
			       size_t first)
{
	if (first >= trace->frames.count)
		return (struct own_frame){ 0 };
	const struct frame *frame = &trace->frames.items[first];

	return own_code_around(main_module, trace,
			       (struct own_frame){ .frame = frame, .location = frame->location });
}

struct own_frame own_code_top(const struct module *main_module, const struct trace *trace)
{
	return own_code_from(main_module, trace, 0);
}
