/* One target's V8: what the files of this folder share. */
#pragma once

#include "frames/walker.h"
#include "runtimes/v8/function.h"

struct v8 {
	struct v8_heap heap;
	struct v8_functions functions;
	struct map builtins; /* a bool for each offset in V8's module that was asked about */
	struct map sites;    /* by address, for one look */
};

extern const struct walker v8_walker;
