/* An annotated function, as text and as JSON. */
#pragma once

#include "output/json.h"
#include "profile/annotation.h"

void annotation_print_text(struct sink *sink, const struct annotation *annotation);

/* A sonde.annotate/1 document. */
void annotation_print_json(struct sink *sink, const struct annotation *annotation);
