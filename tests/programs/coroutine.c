/* Sleeps on a coroutine's stack, which lies in the heap. Prints "ready". */
#include "frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

FRAME static void step(void)
{
	dprintf(1, "ready\n");
	pause();
	NO_TAIL_CALL();
}

FRAME static void coroutine(void)
{
	step();
	NO_TAIL_CALL();
}

int main(void)
{
	ucontext_t caller, context;

	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };
	context.uc_link = &caller;
	makecontext(&context, coroutine, 0);
	return swapcontext(&caller, &context);
}
