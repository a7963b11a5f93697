/* Loading a shared library on first use. */
#include "base/library.h"

#include <dlfcn.h>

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
