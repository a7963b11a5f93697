/* A command's parsed flags and operands. Values have been checked against their flag's type. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "cli/command.h"

struct arguments {
	VECTOR(const char *) operands; /* less any TARGET */
	bool wants_help;
	char **program; /* after "--", ending with NULL; else NULL */
	char **words;   /* the copy that was parsed */
	struct map flags, texts;
};

/* The arguments borrow words. */
struct error *arguments_parse(const struct command *command, bool in_shell, int count, char **words,
			      struct arguments *out);
/* Adds a copy of a flag's value. */
void arguments_add(struct arguments *args, const struct flag *flag, const char *text);
void arguments_release(struct arguments *args);

/* Flags go by their long name. Where one is repeated the last counts, except for arguments_all. */
bool arguments_has(const struct arguments *args, const char *name);
const char *arguments_text(const struct arguments *args, const char *name);
uint64_t arguments_count(const struct arguments *args, const char *name, uint64_t fallback);
uint64_t arguments_duration(const struct arguments *args, const char *name, uint64_t fallback);

/* The index among the flag's choices. */
int arguments_choice(const struct arguments *args, const char *name, int fallback);

/* A bit for each chosen index. */
unsigned arguments_choices(const struct arguments *args, const char *name, unsigned fallback);

/* Every value given, ending with NULL; NULL if there is none. */
const char *const *arguments_all(const struct arguments *args, const char *name);
