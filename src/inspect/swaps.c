/* Which frames a change of libraries puts in doubt. */
#include "inspect/swaps.h"

#include "targets/tenancy.h"

static void check_once(struct target *t, struct swap_check *check, struct image *image)
{
	vector_each(checked, &check->checked)
		if (*checked == image)
			return;
	vector_push(&check->checked, image);
	tenancy_check(t, image);
}

bool swaps_doubt_frames(struct target *t, struct swap_check *check,
			const struct thread_snapshot *thread, struct trace *trace)
{
	const struct module *previous = NULL,
			    *top = trace->frames.count ? trace->frames.items->module : NULL;
	bool has_changed = false, is_doubted = false;

	vector_each(frame, &trace->frames) {
		if (frame->module != previous) {
			const struct mapping *mapping =
				address_space_mapping_at(t->space, frame->pc);
			const struct tenancy *tenancy =
				mapping ? tenancy_of(t, mapping->image) : NULL;

			previous = frame->module;
			is_doubted = false;
			if (!tenancy)
				continue;
			check_once(t, check, mapping->image);

			/* A library can't go while a thread stands in it. */
			bool was_seen = thread->code_mark && frame->module == top;
			bool is_other = tenancy->is_stale || tenancy->since > check->captured_at ||
					(was_seen && thread->code_mark != tenancy->mark);

			has_changed |= is_other;
			/* Where they come and go, another may have been there in between. */
			is_doubted = is_other || (tenancy->has_changed && !was_seen &&
						  target_has_run(t, thread));
		}
		frame->guessed |= is_doubted;
	}
	return has_changed;
}
