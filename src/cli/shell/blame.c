/* Opening a core at the frame that `why` blames. */
#include "cli/selection.h"
#include "cli/shell/shell.h"
#include "output/verdict/words.h"

/* The subject's task at which the gravest finding ends, or else starts. NULL if it names none. */
static const struct node *find_culprit(const struct verdict *verdict)
{
	if (verdict->findings.count == 0)
		return NULL;
	const struct finding *finding = &verdict->findings.items[0];
	const struct node_list *lists[] = { &finding->cycle, &finding->unwaked, &finding->tasks };

	if (finding->end && finding->end->process == verdict->subject &&
	    finding->end->task->trace->frames.count)
		return finding->end;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		vector_each(node, lists[i])
			if ((*node)->process == verdict->subject)
				return *node;
	return NULL;
}

static void select_call(struct session *session, const struct task *task, struct own_frame place)
{
	session->task = (size_t)(task - session->look->tasks.items);
	session->frame = place.frame ? frame_place_number(task, place.frame, place.location) : 0;
}

static void select_by_verdict(struct session *session, const struct arguments *args)
{
	struct look_options options = session_look_options(session, args);
	struct target_context context = session_target_context(session);
	SCOPED(scene_release) struct scene scene = { 0 };
	struct scene_process *subject =
		scene_add_subject(&scene, session->inspector, session->look);

	scene_gather(&scene, &options, &context);

	SCOPED(verdict_drop)
	struct verdict *verdict = verdict_reach(
		&scene, subject, crash_explain(session->inspector->runtimes, session->look));
	const struct node *culprit = find_culprit(verdict);

	if (verdict->kind == VERDICT_CRASH)
		select_call(session, verdict->crash->task, verdict->crash->place);
	else if (culprit)
		select_call(session, culprit->task, node_place(culprit));
}

void shell_select_blamed(struct shell *shell)
{
	struct session *session = shell->session;
	size_t index;

	if (!session->target || target_is_live(session->target) || session->look ||
	    !(shell->has_prompt || arguments_has(shell->defaults, "blamed")))
		return;
	struct error *err = selection_find_thread(session, shell->defaults, NULL, &index);

	if (!err)
		select_by_verdict(session, shell->defaults);
	if (!err && shell->has_prompt)
		err = shell_run_line(shell, "thread");
	session_report(session, err);
}
