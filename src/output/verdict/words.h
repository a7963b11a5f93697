/* A verdict's sentences, which text and JSON share. The caller frees each. */
#pragma once

#include "analysis/verdict/verdict.h"

/* The headline: that of the crash or of the gravest finding, or that all is idle. */
char *verdict_summary(const struct verdict *verdict);

char *finding_summary(const struct verdict *verdict, const struct finding *finding);

/* What a thread is doing: "waits for mutex table_lock, held by 4711", "is running". */
char *node_describe(const struct node *node);

/* The frame to name beside a thread: the one that stayed put, or else its own code's. */
struct own_frame node_place(const struct node *node);

/* Whether its summary says all that there is to say, the thread's place included. */
bool finding_is_of_one_thread(const struct finding *finding);
