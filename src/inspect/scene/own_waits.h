/* The waits that sonde itself is the cause of. */
#pragma once

#include "inspect/scene/scene.h"

/*
 * In a gathered scene, marks as idle the shell that waits for sonde to end, the pager that waits
 * for its output, and whatever waits for those in the same ways.
 */
void scene_excuse_waits_for_sonde(struct scene *scene);
