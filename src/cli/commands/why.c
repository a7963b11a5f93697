/* The `why` command. */
#include "output/verdict/why.h"
#include "base/duration.h"
#include "cli/many/crowd.h"
#include "cli/selection.h"
#include "cli/watchdog.h"
#include "inspect/scene/own_waits.h"
#include "output/many/many.h"

static const struct flag flags[] = {
	{ .name = "fail-on",
	  .type = FLAG_CHOICES,
	  .value_name = "VERDICT,...",
	  .help = "exit with status 3 on these verdicts (deadlock)",
	  .choices = verdict_names },
	NO_TASKS_FLAG,
	{ "for", 0, FLAG_DURATION, "DURATION",
	  "count only what has lasted this long, and watch for up to this long to find out", NULL },
	{ 0 },
};

static struct look_options choose_options(const struct session *session,
					  const struct arguments *args)
{
	struct look_options options = session_look_options(session, args);

	options.leave_peers = true;
	if (arguments_duration(args, "for", 0))
		options.ages = AGES_ALL;
	return options;
}

/* The default bound is on the work, and not on the watching that was asked for. */
static uint64_t allow_for_watching(const struct session *session, const struct scene *scene,
				   uint64_t deadline)
{
	return session->has_timeout || deadline == DEADLINE_NEVER ? deadline
								  : deadline + scene->lasting_ns;
}

static struct error *judge(const struct scene *scene, const struct scene_process *subject,
			   struct verdict **out)
{
	struct error *err = scene_check_alive(subject);

	if (!err)
		*out = verdict_reach(scene, subject,
				     crash_explain(subject->inspector->runtimes, subject->look));
	return err;
}

static void raise_status(struct session *session, const struct arguments *args,
			 const struct verdict *verdict)
{
	if (arguments_choices(args, "fail-on", 1U << VERDICT_DEADLOCK) & (1U << verdict->kind))
		session_raise_status(session, EXIT_VERDICT);
}

static struct error *run(struct session *session, const struct arguments *args)
{
	struct look_options options = choose_options(session, args);
	struct target_context context = session_target_context(session);
	SCOPED(scene_release)
	struct scene scene = { .lasting_ns = arguments_duration(args, "for", 0) };
	SCOPED(verdict_drop) struct verdict *verdict = NULL;

	options.deadline = allow_for_watching(session, &scene, options.deadline);

	struct error *err = session_look(session, &options);

	if (err)
		return err;

	struct scene_process *subject =
		scene_add_subject(&scene, session->inspector, session->look);

	watchdog_set(options.deadline);
	inspector_prove_leaks(session->inspector, &options, session->look);
	scene_gather(&scene, &options, &context);
	if (target_is_live(session->target))
		scene_excuse_waits_for_sonde(&scene);
	err = judge(&scene, subject, &verdict);
	watchdog_set(DEADLINE_NEVER);
	if (err)
		return err;
	if (scene.cut_short)
		session_note_cut_short(session);
	if (arguments_has(args, "json"))
		verdict_print_json(&session->out, verdict, &session->warnings);
	else
		verdict_print_text(&session->out, verdict);
	raise_status(session, args, verdict);
	return NULL;
}

/* A document has the warnings of its own look, and those of the scene. */
static void print_document(struct session *session, struct crowd_member *member,
			   const struct verdict *verdict, const struct warnings *shared)
{
	vector_each(warning, &shared->list)
		warnings_repeat(&member->warnings, *warning);
	verdict_print_json(&session->out, verdict, &member->warnings);
}

static void judge_crowd(struct session *session, const struct arguments *args,
			struct roster *roster, struct crowd *crowd, struct scene *scene)
{
	SCOPED(verdict_list_release) struct verdict_list verdicts = { 0 };
	bool as_json = arguments_has(args, "json"), all_cut_short = scene->cut_short;

	vector_each(member, &crowd->members) {
		const struct scene_process *subject = scene_process(scene, member->look->info.pid);
		SCOPED(verdict_drop) struct verdict *verdict = NULL;

		scene->cut_short = all_cut_short || subject->look->cut_short;
		roster_report(session, roster, member->entry, judge(scene, subject, &verdict));
		if (!verdict)
			continue;
		raise_status(session, args, verdict);
		if (as_json)
			print_document(session, member, verdict, &session->warnings);
		else if (subject->look == member->look)
			vector_push(&verdicts, TAKE(verdict));
	}

	SCOPED(ranking_release) struct ranking ranking = ranking_make(scene, &verdicts);

	ranking_print_text(&session->out, &ranking);
}

static struct error *run_together(struct session *session, const struct arguments *args,
				  struct roster *roster)
{
	struct look_options options = choose_options(session, args);
	struct target_context context = session_target_context(session);
	SCOPED(crowd_release) struct crowd crowd = { .is_last = !session->in_shell };
	SCOPED(scene_release)
	struct scene scene = { .lasting_ns = arguments_duration(args, "for", 0) };

	crowd_look(session, roster, &options, &crowd);
	session_flush_warnings(session);
	options.deadline = allow_for_watching(session, &scene, session_live_deadline(session));
	module_store_set_deadline(session->modules, options.deadline);
	watchdog_guard_one_of_many(0, options.deadline);
	crowd_gather(&crowd, &options, &context, &scene);
	if (scene.cut_short)
		session_note_cut_short(session);
	/* A reader of the output may take any time. */
	watchdog_set(DEADLINE_NEVER);
	judge_crowd(session, args, roster, &crowd, &scene);
	return NULL;
}

const struct command why_command = {
	.name = "why",
	.summary = "say why a process is stuck, or why it died",
	.details = "The verdict comes first, then the stacks that prove it. It is crash, deadlock, "
		   "blocked, busy, unknown or idle. Waits are followed into other processes, and a "
		   "live "
		   "process is watched for up to a quarter of a second. Several processes get one "
		   "answer, with the most serious cause first.",
	.target = TAKES_TARGETS,
	.shared = SHARED_ALL,
	.flags = flags,
	.run = run,
	.run_together = run_together,
};
