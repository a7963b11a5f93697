/* OpenMP. Its libraries come stripped, so a wait is told by who called into them. */
#include "base/names.h"
#include "runtimes/runtime.h"

static const char *const libraries[] = { "libgomp", "libomp", "libiomp", NULL };

static bool is_openmp(const struct frame *frame)
{
	return starts_with_any(module_file_name(frame->module), libraries);
}

static enum frame_role role(const struct frame *frame, UNUSED const struct location *location)
{
	return is_openmp(frame) ? FRAME_MACHINERY : FRAME_UNCLAIMED;
}

static void *openmp_open(struct target *t)
{
	for (const char *const *library = libraries; *library; library++)
		if (address_space_find_image(t->space, *library))
			return t;
	return NULL;
}

/* A worker between two regions has none of the program's frames under it. */
static void explain_wait(UNUSED void *state, const struct task *task, struct wait *wait)
{
	bool is_inside = false;

	if (!wait_kinds[wait->kind].is_in_memory || wait->owner_tid)
		return;
	vector_each(frame, &task->trace->frames) {
		if (is_openmp(frame)) {
			is_inside = true;
		} else if (!libc_flavour(frame->module)) {
			if (is_inside) {
				wait->idle = false;
				wait->is_for_result = true;
				wait->what = "an OpenMP barrier or lock";
			}
			return;
		}
	}
	wait->idle |= is_inside;
}

const struct runtime openmp_runtime = {
	.name = "openmp",
	.role = role,
	.open = openmp_open,
	.explain_wait = explain_wait,
};
