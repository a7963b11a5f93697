/* A live target for a test whose memory the test has filled. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

/* A copy of this process, which lives until *lifeline is closed. */
static pid_t fork_idle(int *lifeline)
{
	int ends[2];
	char byte;

	assert_int_equal(pipe(ends), 0);
	pid_t child = fork();

	close(ends[child == 0]);
	if (child == 0)
		_exit((int)read(ends[0], &byte, 1));
	*lifeline = ends[1];
	return child;
}
