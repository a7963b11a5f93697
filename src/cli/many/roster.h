/* The targets that a command is about: those given, those searched for, and their descendants. */
#pragma once

#include "cli/session.h"
#include "sampler/sampler.h"
#include "targets/live/search.h"

/* It decides what a failure costs: the user asked for a given target, and not for one found. */
enum origin { ORIGIN_GIVEN, ORIGIN_DESCENDANT, ORIGIN_FOUND };

struct roster_entry {
	const char *spec;
	pid_t pid; /* 0 for a file */
	enum origin origin;
};

/* A zeroed roster is empty. */
struct roster {
	VECTOR(struct roster_entry) entries;
	struct map specs;
	struct process_search search; /* borrows from the arguments */
	struct map offered;           /* the pids of the last search, for finding newcomers */
	uint64_t search_due;
	size_t refused;  /* how many of those found may not be read */
	size_t vanished; /* and how many have ended, or lack the thread asked for */
};

/* --children, --name, --cgroup and --all. */
extern const struct flag roster_flags[];

/* Whether any of the last three is given. */
bool roster_is_searched(const struct arguments *args);

/* Makes it as if --all had been given. */
void roster_choose_all(struct arguments *args);

void roster_add(struct roster *roster, const char *spec);

/* Adds what those three find. Fails if that leaves the roster empty. */
struct error *roster_search(struct roster *roster, const struct arguments *args);

void roster_add_descendants(struct roster *roster);
void roster_release(struct roster *roster);

/* Prints or counts the failure of one entry, and frees it. err may be NULL. */
void roster_report(struct session *session, struct roster *roster, const struct roster_entry *entry,
		   struct error *err);

/* Comes after the last of those: says what was left out, and fails if that is everything. */
struct error *roster_conclude(struct session *session, const struct roster *roster);

/* Gives every process to a sampler, whose own option follows descendants. Fails if none opens. */
struct error *roster_open(struct session *session, struct roster *roster, struct sampler *sampler);

/* Gives the sampler the processes that have come to fit since. It searches about once a second. */
void roster_open_newcomers(struct roster *roster, struct sampler *sampler);
