/* A look at each process of a roster, all kept, for a command that gives one answer about them. */
#pragma once

#include "cli/many/roster.h"
#include "inspect/scene/scene.h"

struct crowd_member {
	const struct roster_entry *entry;
	struct inspector *inspector; /* with its target */
	struct look *look;
	struct warnings warnings; /* those of its own look */
};

/* A zeroed crowd is empty. */
struct crowd {
	VECTOR(struct crowd_member) members;
	struct look_list looks; /* the members', each process once */
	bool is_last;           /* the program ends once it is released */
};

/*
 * Each process has a deadline of its own. One that fails is reported to the roster, and the others
 * go on. The warnings of all are left in the session.
 */
void crowd_look(struct session *session, struct roster *roster, const struct look_options *options,
		struct crowd *out);

/* Makes the members the subjects of an empty scene, and gathers it. */
void crowd_gather(const struct crowd *crowd, const struct look_options *options,
		  const struct target_context *context, struct scene *scene);

void crowd_release(struct crowd *crowd);
