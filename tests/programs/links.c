/* Threads asleep in syscall(), which on aarch64 keeps its return address in the link register.
 * Each is named for how that call was reached, and a stop would end every one of the calls.
 */
#define _GNU_SOURCE
#include "frames.h"
#include "named_threads.h"

#include <alloca.h>
#include <signal.h>
#include <sys/syscall.h>

#define SLEEP_FOR(set) syscall(SYS_rt_sigtimedwait, set, NULL, NULL, 8)

static sigset_t nothing, other;
static volatile int never, size = 100;

FRAME static void one_call(void)
{
	SLEEP_FOR(&nothing); /* the one call */
	NO_TAIL_CALL();
}

FRAME static void two_calls(void)
{
	if (never)
		syscall(SYS_gettid);
	SLEEP_FOR(&other);
	NO_TAIL_CALL();
}

FRAME static void grown_frame(void)
{
	volatile char *space = alloca(size);

	space[0] = 0;
	SLEEP_FOR(&nothing);
	NO_TAIL_CALL();
}

/* These leave a sound chain of frames behind, which also ends in syscall(). */
FRAME static void passing_call(void)
{
	syscall(SYS_gettid);
	NO_TAIL_CALL();
}

FRAME static void leave_stale_frames(int depth)
{
	if (depth)
		leave_stale_frames(depth - 1);
	else
		passing_call();
	NO_TAIL_CALL();
}

FRAME static void wide_frame(void)
{
	char untouched[4000];

	syscall(SYS_rt_sigtimedwait, &nothing, untouched, NULL, 8);
	NO_TAIL_CALL();
}

#define THREAD(name, ...)            \
	FRAME static void name(void) \
	{                            \
		__VA_ARGS__;         \
		NO_TAIL_CALL();      \
	}
THREAD(plain, one_call())
THREAD(twice, two_calls())
THREAD(grown, grown_frame())
THREAD(stale, leave_stale_frames(20), wide_frame())
THREAD(pointer, SLEEP_FOR(&nothing))

int main(void)
{
	start_thread("plain", plain);
	start_thread("twice", twice);
	start_thread("grown", grown);
	start_thread("stale", stale);
	start_thread("pointer", pointer);
	announce_ready();
	for (;;)
		pause();
}
