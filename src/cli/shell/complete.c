/* What Tab offers: commands, flags and their values, threads, functions, variables and members. */
#include "analysis/values/containers.h"
#include "analysis/values/evaluate.h"
#include "base/duration.h"
#include "cli/selection.h"
#include "cli/shell/shell.h"

#include <ctype.h>

#define COMPLETIONS_MAX 20000
#define MEMBER_DEPTH_MAX 8

struct completer {
	struct session *session;
	const char *word;
	bool only_functions;
	struct map seen;
	struct completions found;
};

static void offer(struct completer *completer, const char *candidate)
{
	bool added = false;

	/* readline prints these as they are, so none may hold what a terminal would act on. */
	if (candidate && strncmp(candidate, completer->word, strlen(completer->word)) == 0 &&
	    completer->found.count < COMPLETIONS_MAX && sink_text_is_plain(candidate))
		map_obtain(&completer->seen, candidate, strlen(candidate), 0, &added);
	if (added)
		vector_push(&completer->found, xstrdup(candidate));
}

/* Frees candidate. */
static void offer_owned(struct completer *completer, char *candidate)
{
	offer(completer, candidate);
	free(candidate);
}

static void offer_commands(struct completer *completer)
{
	for (const struct command *const *command = commands; *command; command++) {
		offer(completer, (*command)->name);
		for (const char *const *alias = (*command)->aliases;
		     *completer->word && alias && *alias; alias++)
			if (strncmp((*command)->name, completer->word, strlen(completer->word)) !=
			    0)
				offer(completer, *alias);
	}
	offer(completer, "info");
}

/* The next word of each of gdb's phrases that starts with what was typed before. */
static void offer_phrases(struct completer *completer, const char *before)
{
	for (const struct respelling *entry = gdb_phrases; entry->phrase; entry++)
		if (strncmp(entry->phrase, before, strlen(before)) == 0) {
			const char *next = entry->phrase + strlen(before);

			offer_owned(completer, xstrndup(next, strcspn(next, " ")));
		}
}

static void offer_threads(struct completer *completer)
{
	const struct look *look = completer->session->look;

	for (size_t i = 0; look && i < look->threads.count; i++) {
		offer_owned(completer, xasprintf("%d", look->tasks.items[i].carrier));
		offer(completer, look->tasks.items[i].name);
	}
}

static bool offer_symbol(void *context, const struct symbol *symbol)
{
	struct completer *completer = context;

	if (completer->only_functions && symbol->type != STT_FUNC)
		return true;
	char *name = symbol_demangle(symbol->name) ?: xstrdup(symbol->name);

	name[strcspn(name, "(@.[")] = '\0';
	offer_owned(completer, name);
	return !interrupted;
}

/* The libraries' many names are offered only if the program has none that fits. */
static void offer_symbols(struct completer *completer)
{
	struct target *t = completer->session->target;
	const struct image *image;

	for (size_t position = 0; t && (image = target_next_image(t, &position));) {
		module_each_symbol(image->module, offer_symbol, completer);
		if (image == target_main_image(t) && completer->found.count)
			break;
	}
}

static void offer_members(struct completer *completer, struct catalog *catalog,
			  const struct type *type, int depth)
{
	for (struct member member = { 0 }; type_next_member(catalog, type, &member);)
		if (member.name)
			offer(completer, member.name);
		else if (depth < MEMBER_DEPTH_MAX)
			offer_members(completer, catalog, member.type, depth + 1);
}

/* The operand that text ends with, such as a->b[1] of "2 * a->b[1]". */
static char *last_operand(const char *text, size_t end)
{
	size_t start = end;

	for (int depth = 0; start > 0; start--) {
		char c = text[start - 1];

		depth += (c == ')' || c == ']') - (c == '(' || c == '[');
		if (depth < 0 || (depth == 0 && !isalnum((unsigned char)c) &&
				  !strchr("_.:>([", c) && strncmp(text + start - 1, "->", 2) != 0))
			break;
	}
	return xstrndup(text + start, end - start);
}

static void offer_in_frame(struct completer *completer, struct focus *focus)
{
	const struct arch *arch = focus->target->info.arch;
	SCOPED(vector_drop) struct variables variables = { 0 };
	struct frame_scope scope;

	for (int i = 0; *completer->word == '$' && i < arch->register_count; i++)
		offer_owned(completer, concat("$", arch->registers[i].name, NULL));
	if (frame_place_scope(&focus->place, &scope))
		frame_scope_variables(&scope, &variables);
	vector_each(variable, &variables)
		offer(completer, variable->name);
	if (*completer->word || variables.count == 0)
		offer_symbols(completer);
}

static void offer_in_expression(struct completer *completer, const char *before)
{
	struct session *session = completer->session;
	size_t length = strlen(before);
	size_t accessor = before[length - 1] == '.'                              ? 1
			  : length > 2 && strcmp(before + length - 2, "->") == 0 ? 2
										 : 0;
	struct frame_place place = { 0 };
	struct value record, pointer;

	if (!session->target)
		return;
	if (session->look && session->task < session->look->tasks.count)
		frame_place_find(&session->look->tasks.items[session->task], session->frame,
				 &place);
	SCOPED(focus_release)
	struct focus focus = focus_on(session->target, session_catalog(session), place);

	if (!accessor) {
		offer_in_frame(completer, &focus);
		return;
	}
	SCOPED(memory_drop) char *operand = last_operand(before, length - accessor);
	SCOPED(error_drop) struct error *err = evaluate(&focus, operand, &record);

	if (err)
		return;
	record = value_referent(&focus, record);
	if (smart_pointer_target(&focus, record, &pointer))
		record = pointer;
	if (record.type->kind == TYPE_POINTER)
		record = value_target(&focus, record);
	offer_members(completer, focus.catalog, record.type, 0);
}

static void offer_values(struct completer *completer, enum flag_type type,
			 const char *const *choices)
{
	completer->found.are_paths = type == FLAG_PATH;
	completer->only_functions = true;
	if (type == FLAG_THREAD)
		offer_threads(completer);
	else if (type == FLAG_FUNCTION)
		offer_symbols(completer);
	for (; choices && *choices; choices++)
		offer(completer, *choices);
}

/* What the words before the one being completed say of it. */
struct context {
	const struct command *command; /* NULL if there is none yet, or it is unknown */
	const struct flag *flag;       /* whose value comes next, or NULL */
	size_t operand_count;
};

static const struct flag *flag_awaiting_value(const struct command *command, const char *word)
{
	const struct flag *flags[COMMAND_FLAGS_MAX];
	size_t length = strcspn(word, "=");

	if (word[length] && word[length + 1] && word[strlen(word) - 1] != ',')
		return NULL;
	for (size_t i = command_flags(command, true, flags); i-- > 0;) {
		bool is_long = length == strlen(flags[i]->name) + 2 &&
			       strncmp(word + 2, flags[i]->name, length - 2) == 0;

		if ((is_long || (length == 2 && word[1] == flags[i]->letter)) &&
		    flags[i]->type != FLAG_SWITCH)
			return flags[i];
	}
	return NULL;
}

static struct context read_context(const char *before)
{
	SCOPED(memory_drop) char *copy = xstrdup(before);
	struct context context = { 0 };
	char *rest;
	const char *word = strtok_r(copy, " \t/", &rest);

	if (word)
		error_free(shell_find_command(word, &context.command));
	while (context.command && (word = strtok_r(NULL, " \t'\"", &rest))) {
		if (word[0] == '-')
			context.flag = flag_awaiting_value(context.command, word);
		else if (!context.flag)
			context.operand_count++;
		else if (word[strlen(word) - 1] != ',')
			context.flag = NULL;
	}
	return context;
}

bool shell_is_in_expression(const char *line)
{
	const char *last_word = strrchr(line, ' ') ?: line;
	SCOPED(memory_drop) char *before = xstrndup(line, (size_t)(last_word - line));
	struct context context = read_context(before);

	return shell_takes_expression(context.command) && !context.flag &&
	       strncmp(last_word, " --", 3) != 0;
}

static void offer_for_command(struct completer *completer, const struct context *context,
			      const char *before)
{
	const struct command *command = context->command;
	const struct flag *flags[COMMAND_FLAGS_MAX];
	bool is_late = context->operand_count > 0 && command->operand_types[1];

	if (context->flag) {
		offer_values(completer, context->flag->type, context->flag->choices);
	} else if (*completer->word == '-') {
		for (size_t i = command_flags(command, true, flags); i-- > 0;)
			offer_owned(completer, concat("--", flags[i]->name, NULL));
	} else if (command == &help_command) {
		offer_commands(completer);
	} else if (command == &print_command || command == &x_command) {
		offer_in_expression(completer, before);
	} else {
		offer_values(completer, command->operand_types[is_late], NULL);
		/* Where the recording may be left out, the first operand may be the second's. */
		if (!is_late && command->operand_types[1] && completer->session->recording)
			offer_values(completer, command->operand_types[1], NULL);
		completer->found.are_paths |= command->operand_types[is_late] == FLAG_PATH;
	}
}

struct completions shell_complete(struct session *session, const char *line, size_t start)
{
	size_t indent = MIN(strspn(line, " \t"), start);
	SCOPED(memory_drop) char *before = xstrndup(line + indent, start - indent);
	struct completer completer = { .session = session, .word = line + start };
	struct context context = read_context(before);

	if (*before == '\0')
		offer_commands(&completer);
	else
		offer_phrases(&completer, before);
	if (context.command)
		offer_for_command(&completer, &context, before);
	map_free(&completer.seen);
	return completer.found;
}
