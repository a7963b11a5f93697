/* What `report` and `annotate` share: the flags that choose a view, and reading the file. */
#pragma once

#include "cli/session.h"
#include "profile/view.h"

/* clang-format off */
#define PROFILE_FLAGS                                                                              \
	{ "view", 0, FLAG_CHOICE, "VIEW",                                                          \
	  "which time to count (default: the fullest that the file has stacks for)", view_names }, \
	{ "thread", 0, FLAG_THREAD, "TID|NAME", "only this thread; may be repeated", NULL },       \
	{ "from", 0, FLAG_DURATION, "DURATION", "leave out what came before this time", NULL },    \
	{ "to", 0, FLAG_DURATION, "DURATION", "leave out what came after this time", NULL },       \
	{ "idle", 0, FLAG_FUNCTION, "FUNCTION", "count waits under this function as idle", NULL }, \
	{ "blocked", 0, FLAG_FUNCTION, "FUNCTION",                                                 \
	  "count waits under this function as blocked", NULL },                                    \
	{ "event", 0, FLAG_TEXT, "NAME", "which of a perf.data's events to show", NULL }
/* clang-format on */

/* A file's profile and one view of it. A zeroed one may be released. */
struct profile_input {
	struct profile *profile;
	struct view view;
};

/* The options that the flags give, with nothing asked for beyond the sums. They borrow from args.
 */
struct profile_options profile_input_options(const struct arguments *args);

/* Reads path, "-" for standard input, or NULL for what `sample` last took in the shell. */
struct error *profile_input_read(struct session *session, const struct arguments *args,
				 const struct profile_options *options, const char *path,
				 struct profile_input *out);

/* The same from an open stream. */
struct error *profile_input_read_stream(struct session *session, const struct arguments *args,
					const struct profile_options *options, FILE *stream,
					struct profile_input *out);

void profile_input_release(struct profile_input *input);
