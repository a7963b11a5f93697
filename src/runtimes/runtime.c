/* The table of runtimes, and what can be asked of them without a target. */
#include "runtimes/runtime.h"

#include "base/names.h"

/* Each is defined in its folder's runtime.c. */
#define RUNTIMES(ROW)        \
	ROW(hotspot_runtime) \
	ROW(v8_runtime)      \
	ROW(python_runtime)  \
	ROW(php_runtime)     \
	ROW(ruby_runtime)    \
	ROW(perl_runtime)    \
	ROW(jit_runtime)     \
	ROW(go_runtime)      \
	ROW(openmp_runtime)  \
	ROW(tokio_runtime)   \
	ROW(unread_runtime)  \
	ROW(native_runtime)

#define DECLARATION(row) extern const struct runtime row;
#define ADDRESS(row) &(row),

RUNTIMES(DECLARATION)
const struct runtime *const all_runtimes[] = { RUNTIMES(ADDRESS) NULL };

const struct runtime *runtime_of(const struct location *location)
{
	if (!location || !location->language)
		return NULL;
	runtimes_each(runtime)
		if (runtime->language == location->language)
			return runtime;
	return NULL;
}

const struct language *language_named(const char *name)
{
	runtimes_each(runtime)
		if (name && runtime->language && strcmp(runtime->language->name, name) == 0)
			return runtime->language;
	return NULL;
}

const struct task_kind *task_kind_named(const char *name)
{
	static const struct task_kind unknown = { "task", "task", "tasks" };

	runtimes_each(runtime)
		for (const struct task_kind *const *kind = runtime->task_kinds; kind && *kind;
		     kind++)
			if (name && strcmp((*kind)->name, name) == 0)
				return *kind;
	return &unknown;
}

enum frame_role frame_role(const struct frame *frame, const struct location *location,
			   const struct runtime **whose)
{
	const struct language *language = location ? location->language : NULL;

	runtimes_each(runtime) {
		if (!runtime->role || (language && language != runtime->language))
			continue;

		enum frame_role role = language && location->generated
					       ? FRAME_GLUE
					       : runtime->role(frame, location);

		if (role == FRAME_UNCLAIMED)
			continue;
		if (whose)
			*whose = runtime;
		return role;
	}
	return FRAME_UNCLAIMED;
}

const struct runtime *runtime_of_walker(enum walker_id walker)
{
	return walker >= WALKER_RUNTIME ? all_runtimes[walker - WALKER_RUNTIME] : NULL;
}

const char *walker_name(enum walker_id walker)
{
	return walker >= WALKER_RUNTIME ? runtime_of_walker(walker)->name
					: native_walker_names[walker];
}

int walker_named(const char *name)
{
	for (int row = 0; name && all_runtimes[row]; row++)
		if (strcmp(all_runtimes[row]->name, name) == 0)
			return WALKER_RUNTIME + row;
	return names_find(native_walker_names, name);
}
