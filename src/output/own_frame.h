/* The one frame that stands for a stack, as words. */
#pragma once

#include "runtimes/own_code.h"
#include "output/sink.h"
#include "output/text.h"

/* "flush_table  table.c:88", or the module and offset of a frame without a name. */
void own_frame_print(struct sink *sink, struct own_frame own);

/* own_frame_name, shortened if it is very long. */
char *own_frame_short_name(struct own_frame own);

/* The same within a sentence: "flush_table (table.c:88)". own.frame must be set. */
void own_frame_add(struct text *text, struct own_frame own);

/* Just the function, or what stands in for it. The caller frees it. */
char *own_frame_name(struct own_frame own);
