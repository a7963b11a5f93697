/*
 * Loads ./a.so and ./b.so in turn, which are of one size and so land at one address. Each is this
 * file with -DPLUGIN=in_a or in_b, and is called only from via_a or via_b.
 */
#include "frames.h"

#include <dlfcn.h>
#include <stdio.h>

#ifdef PLUGIN
void PLUGIN(void)
{
	for (volatile long i = 0; i < 3000000; i++)
		;
}
#else
static INLINED void call(const char *file, const char *name)
{
	void *library = dlopen(file, RTLD_NOW);

	((void (*)(void))dlsym(library, name))();
	dlclose(library);
}

FRAME static void via_a(void)
{
	call("./a.so", "in_a");
	NO_TAIL_CALL();
}

FRAME static void via_b(void)
{
	call("./b.so", "in_b");
	NO_TAIL_CALL();
}

int main(void)
{
	puts("ready");
	fflush(stdout);
	for (;;) {
		via_a();
		via_b();
	}
}
#endif
