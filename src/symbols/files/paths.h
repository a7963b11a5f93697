/* Paths that a target or its debug info names. */
#pragma once

#include "base/file.h"

/* directory/name, without "." components or doubled slashes. directory may be NULL. */
char *path_join(const char *directory, const char *name);

/* All but the last component, which the caller frees. */
char *path_directory(const char *path);

/* As file_open_regular, but as if root, unless it is NULL, were the root directory. */
int path_open_in_root(const char *root, const char *path);
