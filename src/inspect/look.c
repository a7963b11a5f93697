/* A look's data. */
#include "inspect/look.h"

#include <fnmatch.h>

void look_thread_release(struct look_thread *thread)
{
	snapshot_release(&thread->snapshot);
	trace_release(&thread->trace);
}

void look_free(struct look *look)
{
	if (!look)
		return;
	vector_each(thread, &look->threads)
		look_thread_release(thread);
	vector_free(&look->threads);
	vector_free(&look->modules);
	free(look);
}

struct look_thread *look_find_thread(const struct look *look, pid_t tid)
{
	vector_each(thread, &look->threads)
		if (thread->snapshot.tid == tid)
			return thread;
	return NULL;
}

const char *look_thread_name(const struct look_thread *thread)
{
	return thread->runtime_name ?: thread->snapshot.name[0] ? thread->snapshot.name : NULL;
}

bool thread_selected(const char *selector, pid_t tid, const char *name)
{
	char *end;

	if (strtol(selector, &end, 10) == tid && end != selector && *end == '\0')
		return true;
	return name && (strcmp(selector, name) == 0 || fnmatch(selector, name, 0) == 0);
}
