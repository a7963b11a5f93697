/* A perf.data's records in the order that they were written, from a file or a pipe, unpacked. */
#pragma once

#include "base/warnings.h"
#include "profile/perf_data/description.h"

#include <stdio.h>

struct container;

/* Reads the header into description. The arguments are borrowed; close *out in any case. */
struct error *container_open(FILE *stream, struct description *description,
			     struct warnings *warnings, struct container **out);
void container_close(struct container *container);

/* The record is valid until the next call. False at the end, or at damage, which earns a warning.
 */
bool container_next(struct container *container, struct perf_record *out);
