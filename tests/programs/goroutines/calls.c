/* The C of main.go. */
#include <unistd.h>

void goCallback(int depth);
void c_rest(void);
void c_call_back(int depth);
void c_spin(void);
int read_field(void);

static int *volatile record;
static volatile int rounds;

void c_rest(void)
{
	for (;;)
		pause();
}

void c_call_back(int depth)
{
	goCallback(depth);
	rounds++;
}

void c_spin(void)
{
	for (;;)
		rounds++;
}

__attribute__((noinline)) int read_field(void)
{
	return *record;
}
