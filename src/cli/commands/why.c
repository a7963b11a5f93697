/* The `why` command. */
#include "output/verdict/why.h"
#include "base/duration.h"
#include "cli/selection.h"
#include "cli/watchdog.h"

static const struct flag flags[] = {
	{ .name = "fail-on",
	  .type = FLAG_CHOICES,
	  .value_name = "VERDICT,...",
	  .help = "exit with status 3 on these verdicts (deadlock)",
	  .choices = verdict_names },
	NO_TASKS_FLAG,
	{ "for", 0, FLAG_DURATION, "DURATION",
	  "count only what has lasted this long, watching for up to as long if need be", NULL },
	{ 0 },
};

static struct error *run(struct session *session, const struct arguments *args)
{
	struct look_options options = session_look_options(session, args);
	struct target_context context = session_target_context(session);
	SCOPED(scene_release) struct scene scene = { 0 };

	options.leave_peers = true;
	scene.lasting_ns = arguments_duration(args, "for", 0);
	if (scene.lasting_ns)
		options.ages = AGES_ALL;
	/* The default bound is on the work, and not on the watching that was asked for. */
	if (!session->has_timeout && options.deadline != DEADLINE_NEVER)
		options.deadline += scene.lasting_ns;

	struct error *err = session_look(session, &options);

	if (err)
		return err;

	struct scene_process *subject =
		scene_add_subject(&scene, session->inspector, session->look);

	watchdog_set(options.deadline);
	inspector_prove_leaks(session->inspector, &options, session->look);
	scene_gather(&scene, &options, &context);
	err = scene_check_alive(subject);

	SCOPED(verdict_drop)
	struct verdict *verdict = verdict_reach(
		&scene, subject, crash_explain(session->inspector->runtimes, session->look));

	watchdog_set(DEADLINE_NEVER);
	if (err)
		return err;
	if (scene.cut_short)
		session_note_cut_short(session);
	if (arguments_has(args, "json"))
		verdict_print_json(&session->out, verdict, &session->warnings);
	else
		verdict_print_text(&session->out, verdict);
	if (arguments_choices(args, "fail-on", 1U << VERDICT_DEADLOCK) & (1U << verdict->kind))
		session_raise_status(session, EXIT_VERDICT);
	return NULL;
}

const struct command why_command = {
	.name = "why",
	.summary = "say why a process is stuck, or why it died",
	.details = "The verdict comes first, then the stacks that prove it. It is crash, deadlock, "
		   "blocked, busy, unknown or idle. Waits are followed into other processes, and a "
		   "live "
		   "process is watched for up to a quarter of a second.",
	.target = TAKES_TARGETS,
	.shared = SHARED_ALL,
	.flags = flags,
	.run = run,
};
