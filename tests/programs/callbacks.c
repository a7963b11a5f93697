/* The native half of Callbacks.java. With -DBLIND, call_back leaves no way to unwind through it. */
#include <pthread.h>
#include <stddef.h>

typedef void callback_fn(void);

#ifdef BLIND
/* It has no unwind table, clears the frame pointer, and hides its return address until it returns.
 */
__asm__(".globl call_back\n"
	".type call_back, @function\n"
	"call_back:\n"
	"	notq (%rsp)\n"
	"	push %rbp\n"
	"	xor %ebp, %ebp\n"
	"	call *%rdi\n"
	"	pop %rbp\n"
	"	notq (%rsp)\n"
	"	ret\n"
	".size call_back, . - call_back\n");
#else
void call_back(callback_fn *callback)
{
	callback();
	__asm__ volatile(""); /* no tail call */
}

static void *native_thread_main(void *callback)
{
	((callback_fn *)callback)();
	return NULL;
}

void call_back_on_new_thread(callback_fn *callback)
{
	pthread_t thread;

	pthread_create(&thread, NULL, native_thread_main, (void *)callback);
}
#endif
