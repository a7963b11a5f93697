/* Fuzzes the core reader: opening, then all that a look and `why` would ask of it. */
#include "analysis/crash/crash.h"
#include "base/duration.h"
#include "fuzz.h"
#include "inspect/inspector.h"

static void look_at(struct target *t)
{
	struct look_options options = { .symbols = SYMBOLS_BASIC,
					.unwind.max_frames = 256,
					.deadline = DEADLINE_NEVER,
					.list_modules = true };
	SCOPED(inspector_drop) struct inspector *inspector = inspector_new(t);
	SCOPED(look_drop) struct look *look = NULL;
	SCOPED(error_drop) struct error *err = inspector_look(inspector, &options, &look);

	if (err)
		return;
	crash_free(crash_explain(inspector->runtimes, look));
}

static void check_mappings_ascend(const struct target *t)
{
	size_t count;
	const struct mapping *mappings = address_space_mappings(t->space, &count);

	for (size_t i = 0; i < count; i++)
		if (mappings[i].start >= mappings[i].end ||
		    (i && mappings[i].start < mappings[i - 1].end))
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct warnings warnings = { 0 };
	/* core.seeds puts the seeds' programs here. */
	const char *const folders[] = { "core.root", NULL };
	struct module_search search = { .sysroot = folders[0], .debug_dirs = folders };
	struct target_context context = { .modules = module_store_new(&search, &warnings),
					  .warnings = &warnings,
					  .deadline = DEADLINE_NEVER };
	struct target *t = NULL;
	struct error *err = core_open(fuzz_file(data, size), &context, &t);

	if (!err) {
		check_mappings_ascend(t);
		look_at(t);
	}
	error_free(err);
	target_close(t);
	module_store_free(context.modules);
	warnings_clear(&warnings);
	return 0;
}
