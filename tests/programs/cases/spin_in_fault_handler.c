/* A fault with a spin lock held; the SIGSEGV handler spins on the same lock.
 * Build: gcc -O2 -g -pthread spin_in_fault_handler.c -o spin_in_fault_handler
 * Run: ./spin_in_fault_handler & sonde why $!
 * Right: crash: SIGSEGV, null pointer dereference in take_block; a handler caught it and has not
 * returned (as sonde says when the handler sleeps).
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
static pthread_spinlock_t heap_lock;
static int *volatile free_list;
static volatile int block;
static void on_fault(int sig)
{
	pthread_spin_lock(&heap_lock);
	block = 0;
}
__attribute__((noinline)) static void take_block(void)
{
	pthread_spin_lock(&heap_lock);
	block = *free_list;
	pthread_spin_unlock(&heap_lock);
}
int main(void)
{
	pthread_spin_init(&heap_lock, PTHREAD_PROCESS_PRIVATE);
	signal(SIGSEGV, on_fault);
	puts("ready");
	fflush(stdout);
	take_block();
}
