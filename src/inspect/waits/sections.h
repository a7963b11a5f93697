/* Finding the holders of locks that record none, from the frames of those who could hold them. */
#pragma once

#include "inspect/waits/decode.h"

/* Sets owners in tasks whose waits have all been decoded. */
void sections_find_holders(struct wait_decoder *decoder, struct task_list *tasks);
