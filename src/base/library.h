/*
 * Loading a shared library on first use, for those that few runs need and that would show in
 * start-up time. The functions are listed once:
 *
 *	#define ARCHIVE_FUNCTIONS(F) F(archive_read_new) F(archive_read_free)
 *	struct archive_api { ARCHIVE_FUNCTIONS(LIBRARY_POINTER) } api;
 *	err = LIBRARY_LOAD(ARCHIVE_SONAME, ARCHIVE_FUNCTIONS, &api);
 */
#pragma once

#include "base/error.h"
#include "config.h"

#define LIBRARY_POINTER(name) typeof(name) *(name);
#define LIBRARY_NAME(name) #name,
#define LIBRARY_ADDRESS(name) name,

/* Fills in the pointers, and gives NULL or an error. In a static sonde the linker has them all. */
#ifdef STATIC_LINK
#define LIBRARY_LOAD(soname, FUNCTIONS, api) \
	(*(api) = (typeof(*(api))){ FUNCTIONS(LIBRARY_ADDRESS) }, (struct error *)NULL)
#else
#define LIBRARY_LOAD(soname, FUNCTIONS, api) \
	library_load(soname, (const char *const[]){ FUNCTIONS(LIBRARY_NAME) NULL }, api)
#endif

/* Fills pointers with each named function in turn. The library stays loaded. */
struct error *library_load(const char *soname, const char *const *names, void *pointers);
