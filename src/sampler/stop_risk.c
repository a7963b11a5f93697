/* Judging whether stops would cut a thread's writes short. */
#include "sampler/stop_risk.h"

#include "base/duration.h"
#include "base/file.h"
#include "base/names.h"
#include "targets/live/proc_file.h"

#include <limits.h>

#define JUDGE_EVERY_NS (250 * NS_PER_MS)
#define WRITER_MEMORY_NS NS_PER_S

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
	struct proc_stat stat;
	char path[32], text[1024];

	snprintf(path, sizeof(path), "%d/io", tid);
	file_read_short(tasks, path, text, sizeof(text));
	risk->bytes_written = number_after(text, "wchar:");
	risk->writes = number_after(text, "syscw:");

	if (!proc_stat_read(tasks, tid, &stat))
		return false;
	risk->user_ticks = proc_stat_number(&stat, STAT_USER_TIME);
	risk->system_ticks = proc_stat_number(&stat, STAT_SYSTEM_TIME);

	/* Writes count once they end, and on a crowded machine one can outlast a judgement. */
	if (risk->writes == before.writes && risk->user_ticks == before.user_ticks)
		return before.busy_writing;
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
