/* Running debuginfod-find, with a bound on the wait. */
#include "symbols/files/debuginfod_tool.h"

#include "base/duration.h"
#include "base/file.h"
#include "base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#define TOOL "debuginfod-find"
#define POLL_MS 50
#define FAILURE_PREFIX "Server query failed: "

/* Gives 0 or an errno. Both of the tool's outputs go to output. */
static int start_tool(const char *kind, const struct build_id *id, uint64_t patience, int output,
		      pid_t *pid)
{
	struct build_id_text hex = build_id_format(id);
	char *words[] = { TOOL, (char *)kind, hex.text, NULL };
	SCOPED(memory_drop)
	char *timeout = xasprintf("DEBUGINFOD_TIMEOUT=%" PRIu64, howmany(patience, NS_PER_S));
	SCOPED(vector_drop) VECTOR(char *) variables = { 0 };
	posix_spawn_file_actions_t actions;

	/* The first setting of a variable is the one that counts. */
	vector_push(&variables, timeout);
	vector_push(&variables, "DEBUGINFOD_RETRY_LIMIT=0");
	vector_push(&variables, "LC_ALL=C");
	for (char **variable = environ; *variable; variable++)
		vector_push(&variables, *variable);
	vector_push(&variables, NULL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);

	int failure = posix_spawnp(pid, TOOL, &actions, NULL, words, variables.items);

	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

/* The answer is the last line, after any progress. False if the deadline comes first. */
static bool read_last_line(int input, uint64_t deadline, char *line, size_t capacity)
{
	struct pollfd readable = { .fd = input, .events = POLLIN };
	size_t length = 0;

	*line = '\0';
	while (!deadline_passed(deadline)) {
		char byte;

		if (poll(&readable, 1, POLL_MS) <= 0)
			continue;
		if (read(input, &byte, 1) <= 0)
			return true;
		if (byte == '\n' || byte == '\r') {
			length = 0;
		} else if (length + 1 < capacity) {
			line[length++] = byte;
			line[length] = '\0';
		}
	}
	return false;
}

struct error *debuginfod_tool_fetch(const char *kind, const struct build_id *id, uint64_t patience,
				    uint64_t deadline, char **path)
{
	char line[PATH_MAX];
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_from_errno(errno, "running " TOOL);

	SCOPED(fd_drop) int input = ends[0];
	int failure = start_tool(kind, id, patience, ends[1], &pid);

	close(ends[1]);
	if (failure == ENOENT)
		return error_new(ERROR_UNSUPPORTED, "a static sonde asks servers through " TOOL
						    "; install it (Debian package debuginfod)");
	if (failure)
		return error_from_errno(failure, "running " TOOL);

	bool has_ended = read_last_line(input, deadline, line, sizeof(line));

	if (!has_ended)
		kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	if (has_ended && strncmp(line, FAILURE_PREFIX, strlen(FAILURE_PREFIX)) != 0) {
		if (access(line, F_OK) != 0)
			return error_new(ERROR_OS, TOOL " failed: %s", line);
		*path = xstrdup(line);
		return NULL;
	}

	const char *cause = has_ended ? line + strlen(FAILURE_PREFIX) : strerror(ETIME);

	if (strcmp(cause, strerror(ETIME)) == 0)
		return error_new(ERROR_TIMEOUT, "no answer in time");
	return strcmp(cause, strerror(ENOENT)) == 0 ? NULL : error_new(ERROR_OS, "%s", cause);
}
