/* The signal comes before the wait, and the signaller ends.
 * Build: gcc -O2 -g -pthread lost_wakeup.c -o lost_wakeup
 * Run: ./lost_wakeup & sonde why $!
 * Right: deadlock, never idle: the only thread left waits with no timeout on a process-private
 * condition variable.
 */
#include <pthread.h>
#include <stdio.h>
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t done = PTHREAD_COND_INITIALIZER;
static void *work(void *arg)
{
	pthread_cond_signal(&done);
	return NULL;
}
int main(void)
{
	pthread_t t;
	pthread_create(&t, NULL, work, NULL);
	pthread_join(t, NULL);
	puts("ready");
	fflush(stdout);
	pthread_mutex_lock(&lock);
	pthread_cond_wait(&done, &lock);
}
