/* Loading a shared library on first use. */
#include "base/library.h"

#include <dlfcn.h>

#ifdef STATIC_LINK
/*
 * A static glibc still loads the host's modules for user names and character sets, and libdw loads
 * libdebuginfod. Each brings in a second, foreign glibc and may crash, so the linker sends both
 * ways of loading here.
 */
void *load_nothing(void) __asm__("__wrap_dlopen");
void *load_no_module(void) __asm__("__wrap___libc_dlopen_mode");

void *load_nothing(void)
{
	return NULL;
}

void *load_no_module(void)
{
	return NULL;
}
#else
struct error *library_load(const char *soname, const char *const *names, void *pointers)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		return error_new(ERROR_UNSUPPORTED, "%s; install the package that provides %s",
				 dlerror(), soname);
	for (size_t i = 0; names[i]; i++) {
		void *function = dlsym(library, names[i]);

		if (!function)
			return error_new(ERROR_UNSUPPORTED, "%s lacks %s; install a newer version",
					 soname, names[i]);
		memcpy((char *)pointers + i * sizeof(function), &function, sizeof(function));
	}
	return NULL;
}
#endif
