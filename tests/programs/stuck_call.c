/* A library to preload, in which the function named by STUCK says "ready" and never returns. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#define QUOTED(name) #name
#define NAME_OF(name) QUOTED(name)
#define PTRACE_GETREGSET 0x4204

long stuck(long first, long second, long third, long fourth) __asm__(NAME_OF(STUCK));

long stuck(long first, long second, long third, long fourth)
{
	long (*real)(long, long, long, long) = dlsym(RTLD_NEXT, NAME_OF(STUCK));

	/* Of ptrace's requests, the one that is made while a thread is held. */
	if (strcmp(NAME_OF(STUCK), "ptrace") == 0 && (int)first != PTRACE_GETREGSET)
		return real(first, second, third, fourth);
	if (write(STDOUT_FILENO, "ready\n", 6) != 6)
		_exit(1);
	for (;;)
		pause();
}
