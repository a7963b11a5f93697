/* A verdict, as text and as JSON. */
#pragma once

#include "analysis/verdict/verdict.h"
#include "output/json.h"

/* The verdict, then the stacks that prove it. */
void verdict_print_text(struct sink *sink, const struct verdict *verdict);

/* A sonde.why/1 document. */
void verdict_print_json(struct sink *sink, const struct verdict *verdict,
			const struct warnings *warnings);
