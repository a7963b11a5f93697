/* Parsing a command's words with argp, by its flags. */
#include "cli/arguments.h"

#include "base/duration.h"
#include "base/names.h"
#include "base/spelling.h"
#include "cli/flag_options.h"

#include <errno.h>

struct given {
	const struct flag *flag;
	VECTOR(const char *) texts; /* ends with NULL, beyond its count */
};

void flag_options_make(const struct command *command, bool in_shell, struct flag_options *out)
{
	*out = (struct flag_options){ 0 };
	out->count = command_flags(command, in_shell, out->flags);
	for (size_t i = 0; i < out->count; i++) {
		const struct flag *flag = out->flags[i];

		out->options[i] = (struct argp_option){
			.name = flag->name,
			.key = flag->letter ?: FIRST_LONG_KEY + (int)i,
			.arg = flag->type == FLAG_SWITCH ? NULL : flag->value_name ?: "VALUE",
			.doc = flag->help,
			.group = (int)i + 1, /* or argp would sort them */
		};
	}
	out->options[out->count] = (struct argp_option){
		.name = "help", .key = 'h', .doc = "show this help", .group = -1
	};
}

static bool parse_count(const char *text, uint64_t *count)
{
	errno = 0;
	*count = strtoull(text, NULL, 10);
	return *text && text[strspn(text, "0123456789")] == '\0' && errno == 0;
}

static bool parse_choices(const struct flag *flag, const char *text, unsigned *chosen)
{
	SCOPED(memory_drop) char *copy = xstrdup(text);

	*chosen = 0;
	for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
		int index = names_find(flag->choices, word);

		if (index < 0 && *word)
			return false;
		*chosen |= index < 0 ? 0 : 1U << index;
	}
	return true;
}

static struct error *check_value(const struct flag *flag, const char *text)
{
	uint64_t number;
	unsigned chosen;

	if (flag->type == FLAG_COUNT && !parse_count(text, &number))
		return error_new(ERROR_USAGE, "--%s takes a whole number, not '%s'", flag->name,
				 text);
	if (flag->type == FLAG_DURATION && !duration_parse(text, &number))
		return error_new(ERROR_USAGE,
				 "--%s takes a duration such as 250ms, 5s or 2m, not '%s'",
				 flag->name, text);
	if ((flag->type == FLAG_CHOICE && names_find(flag->choices, text) < 0) ||
	    (flag->type == FLAG_CHOICES && !parse_choices(flag, text, &chosen))) {
		SCOPED(memory_drop) char *list = xstrdup(flag->choices[0]);

		for (const char *const *choice = flag->choices + 1; *choice; choice++)
			list = reconcat(list, list, choice[1] ? ", " : " or ", *choice, NULL);
		return error_new(ERROR_USAGE, "--%s takes %s, not '%s'", flag->name, list, text);
	}
	return NULL;
}

void arguments_add(struct arguments *args, const struct flag *flag, const char *text)
{
	struct given *given =
		map_obtain(&args->flags, flag->name, strlen(flag->name), sizeof(*given), NULL);

	given->flag = flag;
	vector_push(&given->texts, map_intern(&args->texts, text));
	vector_push(&given->texts, NULL);
	given->texts.count--;
}

struct parse {
	const struct command *command;
	struct flag_options options;
	struct arguments *args;
	struct error *err;
	int parsed; /* how many words have been understood */
};

/* argp would print its own message, unescaped, and leave. */
static struct error *explain_bad_option(const struct parse *parse, const char *word)
{
	SCOPED(memory_drop)
	char *name = xstrndup(word + strspn(word, "-"), strcspn(word + strspn(word, "-"), "="));
	struct suggestion nearest = { .typed = name };

	for (size_t i = 0; i < parse->options.count; i++) {
		const struct flag *flag = parse->options.flags[i];

		if (word[1] == '-' ? strcmp(name, flag->name) == 0
				   : name[0] == flag->letter && !name[1])
			return error_new(ERROR_USAGE,
					 flag->type == FLAG_SWITCH ? "--%s takes no value"
								   : "--%s needs a value",
					 flag->name);
		suggestion_offer(&nearest, flag->name);
	}

	struct error *err =
		error_new(ERROR_USAGE, "%s has no option %s", parse->command->name, word);

	return nearest.best ? error_advise(err, "did you mean --%s?", nearest.best)
			    : error_advise(err, "see %s --help", parse->command->name);
}

static error_t take_word(int key, char *text, struct argp_state *state)
{
	struct parse *parse = state->input;
	int at = parse->parsed + 1;

	if (key == ARGP_KEY_ERROR && !parse->err)
		parse->err = explain_bad_option(parse, state->argv[MIN(at, state->argc - 1)]);
	if (key == ARGP_KEY_ARG && parse->command->takes_program && state->quoted) {
		parse->args->program = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	}
	if (key == ARGP_KEY_ARG || key == 'h') {
		if (key == ARGP_KEY_ARG)
			vector_push(&parse->args->operands, text);
		parse->args->wants_help |= key == 'h';
		parse->parsed = state->next - 1;
		return 0;
	}
	for (size_t i = 0; i < parse->options.count; i++) {
		if (parse->options.options[i].key != key)
			continue;
		parse->parsed = state->next - 1;
		parse->err = check_value(parse->options.flags[i], text);
		arguments_add(parse->args, parse->options.flags[i], text ?: "");
		return parse->err ? EINVAL : 0;
	}
	return ARGP_ERR_UNKNOWN;
}

struct error *arguments_parse(const struct command *command, bool in_shell, int count, char **words,
			      struct arguments *out)
{
	struct parse parse = { .command = command, .args = out };

	*out = (struct arguments){ .words = xcalloc((size_t)count + 2, sizeof(char *)) };
	out->words[0] = (char *)command->name;
	for (int i = 0; i < count; i++)
		out->words[i + 1] = words[i];
	flag_options_make(command, in_shell, &parse.options);

	struct argp argp = { .options = parse.options.options, .parser = take_word };

	argp_parse(&argp, count + 1, out->words, ARGP_IN_ORDER | ARGP_SILENT, NULL, &parse);
	return parse.err;
}

void arguments_release(struct arguments *args)
{
	map_each(struct given, given, &args->flags)
		vector_free(&given->texts);
	map_free(&args->flags);
	map_free(&args->texts);
	vector_free(&args->operands);
	free(TAKE(args->words));
}

static const struct given *find_given(const struct arguments *args, const char *name)
{
	return map_find(&args->flags, name, strlen(name));
}

bool arguments_has(const struct arguments *args, const char *name)
{
	return find_given(args, name) != NULL;
}

const char *arguments_text(const struct arguments *args, const char *name)
{
	const struct given *given = find_given(args, name);

	return given ? *vector_last(&given->texts) : NULL;
}

uint64_t arguments_count(const struct arguments *args, const char *name, uint64_t fallback)
{
	const char *text = arguments_text(args, name);
	uint64_t count;

	return text && parse_count(text, &count) ? count : fallback;
}

uint64_t arguments_duration(const struct arguments *args, const char *name, uint64_t fallback)
{
	const char *text = arguments_text(args, name);
	uint64_t ns;

	return text && duration_parse(text, &ns) ? ns : fallback;
}

int arguments_choice(const struct arguments *args, const char *name, int fallback)
{
	const struct given *given = find_given(args, name);

	return given ? names_find(given->flag->choices, *vector_last(&given->texts)) : fallback;
}

unsigned arguments_choices(const struct arguments *args, const char *name, unsigned fallback)
{
	const struct given *given = find_given(args, name);
	unsigned chosen;

	return given && parse_choices(given->flag, *vector_last(&given->texts), &chosen) ? chosen
											 : fallback;
}

const char *const *arguments_all(const struct arguments *args, const char *name)
{
	const struct given *given = find_given(args, name);

	return given ? given->texts.items : NULL;
}
