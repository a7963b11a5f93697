/* The thread and frame that a command is about. */
#include "cli/selection.h"

#include "analysis/values/evaluate.h"
#include "analysis/values/lookup.h"

const struct flag selection_flags[] = { THREAD_FLAG, TASK_FLAG, FRAME_FLAG, { 0 } };

struct catalog *session_catalog(struct session *session)
{
	if (!session->catalog)
		session->catalog = target_catalog_new(session->target);
	return session->catalog;
}

static bool find_thread(const struct session *session, const char *selector, size_t *index)
{
	const struct look *look = session->look;

	if (!look || look->threads.count == 0)
		return false;
	*index = session->task < look->tasks.count ? session->task : 0;
	if (!selector)
		return true;
	for (*index = 0; *index < look->threads.count; ++*index)
		if (task_matches(&look->tasks.items[*index], (const char *[]){ selector, NULL }))
			return true;
	return false;
}

static bool find_task(const struct look *look, const char *selector, size_t *index)
{
	for (*index = look ? look->threads.count : 0; look && *index < look->tasks.count; ++*index)
		if (task_matches(&look->tasks.items[*index], (const char *[]){ selector, NULL }))
			return true;
	return false;
}

static bool has_every_thread(const struct session *session)
{
	SCOPED(vector_drop) struct tid_list tids = { 0 };

	if (!session->look)
		return false;
	error_free(target_list_threads(session->target, &tids));
	return tids.count == session->look->threads.count;
}

static struct error *take_look(struct session *session, const struct arguments *args,
			       const char *selector)
{
	struct look_options options = session_look_options(session, args);
	SCOPED(vector_drop) struct tid_list tids = { 0 };
	char first[16];
	const char *selectors[] = { selector, NULL };

	options.unwind.keep_registers = options.want_all_registers = true;
	options.threads = NULL;
	/* From the command line only one thread matters, so no other is touched. */
	if (!session->in_shell) {
		struct error *err = selector ? NULL : target_list_threads(session->target, &tids);

		if (err)
			return err;
		if (tids.count) {
			snprintf(first, sizeof(first), "%d", tids.items[0]);
			selectors[0] = first;
		}
		options.threads = selectors[0] ? selectors : NULL;
	}
	return session_look(session, &options);
}

struct error *selection_find_thread(struct session *session, const struct arguments *args,
				    const char *selector, size_t *index)
{
	if (find_thread(session, selector, index)) {
		const struct task *task = &session->look->tasks.items[*index];

		if (!task->thread || task->trace->registers.count == task->trace->frames.count)
			return NULL;
	} else if (selector && has_every_thread(session)) {
		return error_new(ERROR_NOT_FOUND, "no thread is %s: `threads` lists them",
				 selector);
	}
	struct error *err = take_look(session, args, selector);

	if (!err && !find_thread(session, selector, index))
		err = error_new(ERROR_NOT_FOUND, "no thread is %s: `threads` lists them",
				selector ?: "left");
	return err;
}

struct error *selection_no_task_error(const char *selector)
{
	return error_new(ERROR_NOT_FOUND, "no task is %s: `stacks --each` lists them", selector);
}

struct error *selection_find_task(struct session *session, const struct arguments *args,
				  const char *selector, size_t *index)
{
	struct look_options options = session_look_options(session, args);
	struct error *err = NULL;

	options.threads = NULL;
	options.unwind.keep_registers = options.want_all_registers = session->in_shell;
	if (!session->look || session->look->tasks.count == session->look->threads.count)
		err = session_look(session, &options);
	if (!err && !find_task(session->look, selector, index))
		return selection_no_task_error(selector);
	return err;
}

struct error *selection_find(struct session *session, const struct arguments *args, size_t *index)
{
	const char *task = arguments_text(args, "task"), *thread = arguments_text(args, "thread");

	if (task && thread)
		return error_new(ERROR_USAGE, "give either --task or --thread");
	return task ? selection_find_task(session, args, task, index)
		    : selection_find_thread(session, args, thread, index);
}

bool selection_parse_number(const char *text, size_t *number)
{
	char *end;

	*number = strtoull(text, &end, 10);
	return *text >= '0' && *text <= '9' && *end == '\0';
}

static bool find_function(const struct task *task, const char *name, size_t *number)
{
	*number = 0;
	for (size_t i = 0; i < task->trace->frames.count; i++) {
		const struct location *at = task->trace->frames.items[i].location;

		do {
			if (at && at->function && function_is_named(at->function, name))
				return true;
			++*number;
		} while (at && (at = at->caller));
	}
	return false;
}

struct error *selection_frame_number(const struct task *task, const char *wanted, size_t *number)
{
	size_t count = frame_place_count(task);
	const char *noun = task->id.kind->noun;
	uintmax_t id = task->id.number;

	if (count == 0)
		return error_new(ERROR_NOT_FOUND, "%s %ju has no frames: select another", noun, id);
	if (wanted && !selection_parse_number(wanted, number) &&
	    !find_function(task, wanted, number))
		return error_new(ERROR_NOT_FOUND,
				 "%s is neither a frame's number nor its function in %s %ju: "
				 "`stacks` lists them",
				 wanted, noun, id);
	if (*number < count)
		return NULL;
	return error_new(ERROR_NOT_FOUND, "there is no frame %zu: %s %ju has frames 0 to %zu",
			 *number, noun, id, count - 1);
}

struct error *selection_make(struct session *session, const struct arguments *args,
			     bool needs_frame, struct selection *out)
{
	const char *wanted = arguments_text(args, "frame");
	struct frame_place place = { 0 };
	size_t index = 0;
	struct error *err = selection_find(session, args, &index);

	if (err)
		return err;
	out->task = &session->look->tasks.items[index];
	out->number = index == session->task ? session->frame : 0;
	if (needs_frame || wanted || out->task->trace->frames.count)
		err = selection_frame_number(out->task, wanted, &out->number);
	if (!err)
		frame_place_find(out->task, out->number, &place);
	out->focus = focus_on(session->target, session_catalog(session), place);
	return err;
}

void selection_print_json(struct session *session, const struct selection *selection,
			  const char *format, json_t *members)
{
	json_t *document = json_pack("{ss}", "format", format);

	if (selection) {
		json_object_set_new(document, "tid", json_known(selection->task->carrier));
		if (!selection->task->thread)
			json_object_set_new(document, "task",
					    json_integer((json_int_t)selection->task->id.number));
		json_object_set_new(document, "frame", json_integer((json_int_t)selection->number));
	}
	json_object_update(document, members);
	json_decref(members);
	json_object_set_new(document, "warnings", json_warnings(&session->warnings));
	json_print(&session->out, document);
}

const char *selection_operand(struct selection *selection, const struct arguments *args,
			      const char **format)
{
	char *text = xstrdup("");

	for (size_t i = 0; i < args->operands.count; i++)
		text = reconcat(text, text, i ? " " : "", args->operands.items[i], NULL);
	focus_keep(&selection->focus, text);
	if (!format)
		return text;
	size_t length =
		*text == '/' ? strspn(text + 1, "-0123456789abcdefghijklmnopqrstuvwxyz") : 0;

	*format = focus_keep(&selection->focus, xstrndup(text + (*text == '/'), length));
	text += length + (*text == '/');
	return text + strspn(text, " \t");
}

struct error *selection_code_address(struct selection *selection, const char *text,
				     uint64_t *address)
{
	struct symbol symbol;
	const struct image *image = lookup_symbol(selection->focus.target, text, &symbol);

	/* A name such as f(int) or f.cold is no expression. */
	if (!image || symbol.type != STT_FUNC)
		return evaluate_address(&selection->focus, text, address);
	*address = symbol.address + image->bias;
	return NULL;
}
