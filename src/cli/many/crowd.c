/* Looking at many processes, so that a slow one costs the others little. */
#include "cli/many/crowd.h"

#include "cli/many/opener.h"
#include "cli/watchdog.h"
#include "inspect/scene/own_waits.h"

struct failure {
	const struct roster_entry *entry;
	struct error *err;
};

/* Under --timeout a process may take half of what is left, so that those after it get a turn. */
static uint64_t own_deadline(const struct session *session, bool is_last)
{
	uint64_t now = clock_now(), deadline = session_live_deadline(session);

	if (is_last || !session->has_timeout || deadline == DEADLINE_NEVER || deadline < now)
		return deadline;
	return now + (deadline - now) / 2;
}

static struct opener *opener_for(struct session *session, const struct roster *roster)
{
	struct target_context context = session_target_context(session);
	SCOPED(vector_drop) struct tid_list pids = { 0 };

	vector_each(entry, &roster->entries)
		vector_push(&pids, watchdog_was_wedged(entry->pid) ? 0 : entry->pid);
	return opener_new(&pids, &context);
}

static struct error *look_at(struct session *session, const struct look_options *options,
			     struct opener *opener, size_t index, struct crowd_member *member)
{
	SCOPED(target_drop) struct target *t = NULL;
	SCOPED(inspector_drop) struct inspector *inspector = NULL;
	struct error *err = opener_take(opener, index, &t);

	if (err)
		return err;
	inspector = inspector_new(t);
	if ((err = inspector_look(inspector, options, &member->look)))
		return err;
	if (member->look->cut_short)
		session_note_cut_short(session);
	inspector_rest(inspector);
	member->inspector = TAKE(inspector);
	t = NULL;
	return NULL;
}

static void list_looks(struct session *session, struct crowd *crowd)
{
	SCOPED(map_free) struct map seen = { 0 };

	vector_each(member, &crowd->members) {
		bool added;

		map_obtain_u64(&seen, (uint64_t)member->look->info.pid, 0, &added);
		if (added)
			vector_push(&crowd->looks, member->look);
		vector_each(warning, &member->warnings.list)
			warnings_repeat(&session->warnings, *warning);
	}
}

void crowd_look(struct session *session, struct roster *roster, const struct look_options *options,
		struct crowd *out)
{
	SCOPED(vector_drop) VECTOR(struct failure) failures = { 0 };
	SCOPED(opener_drop) struct opener *opener = opener_for(session, roster);
	struct look_options own = *options;
	bool is_late = false;

	memory_expect(roster->entries.count * PROCESS_BYTES_TYPICAL);
	session_flush_warnings(session);
	vector_each(entry, &roster->entries) {
		struct crowd_member member = { .entry = entry };

		if (entry != roster->entries.items &&
		    (is_late = deadline_passed(session->deadline)))
			break;
		if (watchdog_was_wedged(entry->pid)) {
			session_raise_status(session, EXIT_CUT_SHORT);
			continue;
		}
		own.deadline = own_deadline(session, entry == vector_last(&roster->entries));
		module_store_set_deadline(session->modules, own.deadline);
		watchdog_guard_one_of_many(entry->pid, own.deadline);

		struct error *err = look_at(session, &own, opener,
					    (size_t)(entry - roster->entries.items), &member);

		member.warnings = session->warnings;
		session->warnings = (struct warnings){ 0 };
		if (err) {
			vector_push(&failures, (struct failure){ entry, err });
			warnings_clear(&member.warnings);
		} else {
			vector_push(&out->members, member);
		}
	}
	watchdog_set(DEADLINE_NEVER);
	/* Only now, or a restart by the watchdog would report them twice. */
	vector_each(failure, &failures)
		roster_report(session, roster, failure->entry, failure->err);
	list_looks(session, out);
	if (is_late)
		session_note_cut_short(session);
}

void crowd_gather(const struct crowd *crowd, const struct look_options *options,
		  const struct target_context *context, struct scene *scene)
{
	SCOPED(vector_drop) struct tid_list wedged = { 0 };

	vector_each(member, &crowd->members)
		if (!scene_process(scene, member->look->info.pid))
			scene_add_subject(scene, member->inspector, member->look);
	/* A look that ran out of its own time casts no doubt on the others. */
	scene->cut_short = false;
	watchdog_list_wedged(&wedged);
	vector_each(pid, &wedged)
		scene_add_process(scene, *pid, "")->refusal =
			xstrdup("a read of it did not finish");
	scene_gather(scene, options, context);
	scene_excuse_waits_for_sonde(scene);
}

void crowd_release(struct crowd *crowd)
{
	if (EXIT_FREES && crowd->is_last)
		return;
	vector_each(member, &crowd->members) {
		struct target *t = member->inspector->target;

		look_free(member->look);
		inspector_free(member->inspector);
		target_close(t);
		warnings_clear(&member->warnings);
	}
	vector_free(&crowd->members);
	vector_free(&crowd->looks);
}
