/* A library whose constructor, which runs under the loader's lock, joins a thread that wants it. */
#include <dlfcn.h>
#include <pthread.h>

static void *load_another(void *argument)
{
	return dlopen("libm.so.6", RTLD_NOW) ? argument : NULL;
}

__attribute__((constructor)) static void set_up(void)
{
	pthread_t loader;

	pthread_create(&loader, NULL, load_another, NULL);
	pthread_join(loader, NULL);
}
