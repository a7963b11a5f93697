/* Seeing whether threads have moved since a look, and catching up with those that have. */
#include "inspect/inspector.h"

#include "base/duration.h"

#define PEEK_STACK_SIZE 256

void thread_peek(struct target *t, struct thread_snapshot *thread)
{
	const struct capture_request request = { .way = CAPTURE_PEEK,
						 .stack_limit = PEEK_STACK_SIZE,
						 .deadline = DEADLINE_NEVER };

	target_capture(t, &request, &thread, 1);
}

bool same_sleep(const struct arch *arch, const struct thread_snapshot *before,
		const struct thread_snapshot *after)
{
	return !after->gone && after->state != THREAD_RUNNING && before->state != THREAD_RUNNING &&
	       after->call.active && before->call.active &&
	       after->registers.values[arch->sp] == before->registers.values[arch->sp] &&
	       arch_address(arch, after->call.arguments[0] ^ before->call.arguments[0]) == 0;
}

void snapshot_add_effects(struct thread_snapshot *kept, const struct thread_snapshot *dropped)
{
	kept->paused_ns += dropped->paused_ns;
	kept->disturbed |= dropped->disturbed;
	kept->restarted |= dropped->restarted;
}

void threads_look_again(struct inspector *inspector, const struct look_options *options,
			struct look_thread *const *threads, size_t count)
{
	SCOPED(memory_drop) struct look_thread *fresh = xcalloc(count, sizeof(*fresh));
	SCOPED(memory_drop) struct look_thread **pointers = xcalloc(count, sizeof(*pointers));

	for (size_t i = 0; i < count; i++) {
		fresh[i].snapshot.tid = threads[i]->snapshot.tid;
		pointers[i] = &fresh[i];
	}
	if (count)
		inspector_look_again(inspector, options, pointers, count);
	for (size_t i = 0; i < count; i++) {
		if (fresh[i].snapshot.gone || !fresh[i].trace.frames.count) {
			threads[i]->snapshot.gone |= fresh[i].snapshot.gone;
			look_thread_release(&fresh[i]);
			continue;
		}
		snapshot_add_effects(&fresh[i].snapshot, &threads[i]->snapshot);
		look_thread_release(threads[i]);
		*threads[i] = fresh[i];
	}
}
