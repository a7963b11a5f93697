/*
 * Loading a shared library on first use, for those that few runs need and that would show in
 * start-up time. The functions are listed once:
 *
 *	#define ARCHIVE_FUNCTIONS(F) F(archive_read_new) F(archive_read_free)
 *	struct archive_api { ARCHIVE_FUNCTIONS(LIBRARY_POINTER) } api;
 *	static const char *const names[] = { ARCHIVE_FUNCTIONS(LIBRARY_NAME) NULL };
 *	err = library_load(ARCHIVE_SONAME, names, &api);
 */
#pragma once

#include "base/error.h"

#define LIBRARY_POINTER(name) typeof(name) *(name);
#define LIBRARY_NAME(name) #name,

/* Fills pointers with each named function in turn. The library stays loaded. */
struct error *library_load(const char *soname, const char *const *names, void *pointers);
