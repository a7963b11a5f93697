/* Judging whether stops would cut a thread's writes short. */
#include "sampler/stop_risk.h"

#include "base/duration.h"
#include "base/file.h"
#include "base/names.h"

#include <limits.h>

#define JUDGE_EVERY_NS (250 * NS_PER_MS)
#define WRITER_MEMORY_NS NS_PER_S

/* utime's place among the fields of stat that follow the name. */
#define FIELDS_BEFORE_UTIME 11

/* Whether a signal would end the call with only part of its work done. */
static bool is_divisible(const struct system_call *call, const struct arch *arch)
{
	static const char *const counted[] = { "write", "send", "sendto", NULL };
	static const char *const uncounted[] = { "writev", "sendmsg",  "sendmmsg", "sendfile",
						 "splice", "vmsplice", NULL };
	const char *name = call->active ? arch_call_name(arch, call->number) : NULL;

	return (names_find(counted, name) >= 0 && call->arguments[2] > PIPE_BUF) ||
	       names_find(uncounted, name) >= 0;
}

void stop_risk_note(struct stop_risk *risk, const struct thread_snapshot *thread,
		    const struct arch *arch, uint64_t now)
{
	risk->was_disturbed |= thread->disturbed;
	if (thread->state == THREAD_SLEEPING && is_divisible(&thread->call, arch))
		risk->seen_writing_at = now;
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* Whether most of the thread's time since the last judgement went on large writes. */
static bool judge(struct stop_risk *risk, int tasks, pid_t tid)
{
	struct stop_risk before = *risk;
	char path[32], text[1024];

	snprintf(path, sizeof(path), "%d/io", tid);
	file_read_short(tasks, path, text, sizeof(text));
	risk->bytes_written = number_after(text, "wchar:");
	risk->writes = number_after(text, "syscw:");

	snprintf(path, sizeof(path), "%d/stat", tid);
	file_read_short(tasks, path, text, sizeof(text));

	char *field = strrchr(text, ')');

	for (int i = 0; field && i <= FIELDS_BEFORE_UTIME; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return false;
	risk->user_ticks = strtoull(field, &field, 10);
	risk->system_ticks = strtoull(field, NULL, 10);

	return risk->system_ticks - before.system_ticks >= risk->user_ticks - before.user_ticks &&
	       risk->bytes_written - before.bytes_written >
		       PIPE_BUF * (risk->writes - before.writes);
}

bool stop_risk_is_high(struct stop_risk *risk, int tasks, pid_t tid, uint64_t now)
{
	if (risk->was_disturbed ||
	    (risk->seen_writing_at && now - risk->seen_writing_at < WRITER_MEMORY_NS))
		return true;
	if (!risk->judged_at || now - risk->judged_at >= JUDGE_EVERY_NS) {
		risk->busy_writing = judge(risk, tasks, tid);
		risk->judged_at = now;
	}
	return risk->busy_writing;
}
