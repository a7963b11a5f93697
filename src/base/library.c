/* Loading a shared library on first use. */
#include "base/library.h"

#include "base/file.h"

#include <dlfcn.h>
#include <errno.h>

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

	if (!library) {
		const char *cause = dlerror();

		/* The loader tells of a shortage only in words. */
		if (strstr(cause, strerror(EMFILE)))
			file_check_shortage(EMFILE);
		if (strstr(cause, "failed to map") || strstr(cause, strerror(ENOMEM)))
			return error_new(ERROR_OS, "%s; sonde may be out of memory", cause);
		return error_new(ERROR_UNSUPPORTED, "%s; install the package that provides %s",
				 cause, soname);
	}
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
