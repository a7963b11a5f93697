/* Variables under each frame, for `stacks --locals`. */
#pragma once

#include "cli/session.h"
#include "output/stacks/stacks.h"

/* For session->look, which was taken with keep_registers and want_all_registers. */
struct frame_extras *locals_extras_new(struct session *session);
void locals_extras_free(struct frame_extras *extras);
