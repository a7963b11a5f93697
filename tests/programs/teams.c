/* OpenMP teams that are stuck or at rest. The argument names the scene. */
#include "named_threads.h"

#include <omp.h>
#include <sys/wait.h>

static volatile int sink;

static void work(void)
{
#pragma omp parallel num_threads(2)
	sink = omp_get_thread_num();
}

static void at_rest(void)
{
	work();
	say_ready();
	pause();
}

static void one_never_arrives(void)
{
#pragma omp parallel num_threads(2)
	if (omp_get_thread_num() == 1) {
		say_ready();
		pause();
	}
	sink = 0;
}

/* The child's library believes that its workers are still there. */
static void team_lost_in_fork(void)
{
	work();
	if (fork() == 0) {
		say_ready();
		work();
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	static const struct named_job scenes[] = {
		{ "at-rest", at_rest },
		{ "one-never-arrives", one_never_arrives },
		{ "team-lost-in-fork", team_lost_in_fork },
	};

	run_named(scenes, sizeof(scenes) / sizeof(*scenes), argc > 1 ? argv[1] : "");
}
