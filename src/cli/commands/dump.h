/* How dumps are named. */
#pragma once

#include "targets/target.h"

/* "NAME.PID", made safe as a file's name. The caller frees it. */
char *dump_name_stem(const struct target_info *info);
