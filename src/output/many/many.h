/* Many processes in one answer, as text. */
#pragma once

#include "analysis/verdict/ranking.h"
#include "output/sink.h"

/* Each cause with the tree of who waits behind it, and then a line for all that is healthy. */
void ranking_print_text(struct sink *sink, const struct ranking *ranking);

/* Equal stacks once, whichever processes have them, and the rarest first. sources may be NULL. */
void stacks_print_across(struct sink *sink, const struct look_list *looks,
			 struct module_store *sources);
