/* Variables under each frame, for `stacks --locals`. */
#pragma once

#include "cli/session.h"
#include "output/stacks/stacks.h"

/* For session->look, which was taken with keep_registers and want_all_registers. */
struct frame_extras locals_extras(struct session *session);
