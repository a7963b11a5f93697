/* A timer signal interrupts malloc, and its handler calls malloc.
 * Build: gcc -O2 -g -pthread malloc_in_signal_handler.c -o malloc_in_signal_handler
 * Run: ./malloc_in_signal_handler & sonde why $!
 * Right: deadlock: the thread waits for malloc's arena lock in a signal handler that interrupted
 * malloc or free on the same thread.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>
static void *volatile keep;
static void on_alarm(int sig)
{
	void *volatile p = malloc(5000);
	free(p);
}
static void *idle(void *arg)
{
	for (;;)
		pause();
}
int main(void)
{
	pthread_t t; /* glibc locks its arenas only once there is a second thread */
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	pthread_create(&t, NULL, idle, NULL);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	signal(SIGALRM, on_alarm);
	puts("ready");
	fflush(stdout);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	for (;;) {
		keep = malloc(5000);
		free(keep);
	}
}
