/*
 * On aarch64 Go sleeps in functions with no frame, whose return address /proc doesn't give. But the
 * caller's own return address lies at sp. The call before that names the caller, whose code then
 * shows where it calls this function.
 */
#include "runtimes/go/code.h"

#define INSTRUCTION_SIZE 4
#define FUTEX_TIMEOUT_ARGUMENT 3

static uint32_t line_of_call(const struct go *go, uint64_t return_address)
{
	const struct location *names = go_names_at(go, return_address - 1);

	return names ? names->line : 0;
}

/* futexsleep calls futex twice. The call on the earlier line has no timeout. */
static uint64_t choose_in_futexsleep(const struct go *go, const struct thread_snapshot *thread,
				     const uint64_t returns[2])
{
	uint32_t lines[] = { line_of_call(go, returns[0]), line_of_call(go, returns[1]) };
	size_t untimed = lines[1] < lines[0];

	if (lines[0] == lines[1])
		return 0;
	return returns[thread->call.arguments[FUTEX_TIMEOUT_ARGUMENT] ? !untimed : untimed];
}

uint64_t go_find_lost_link(struct go *go, const struct thread_snapshot *thread,
			   const struct go_site *site, uint64_t callers_link)
{
	const struct go_site *outer = go_site_at(go, callers_link - 1);
	SCOPED(vector_drop) struct go_calls calls = { 0 };
	SCOPED(vector_drop) struct addresses returns = { 0 };
	const struct go_site *caller = NULL;

	if (outer)
		go_code_calls(go, &outer->function, &calls);
	vector_each(call, &calls)
		if (call->address + INSTRUCTION_SIZE == callers_link)
			caller = go_site_at(go, call->destination);
	if (!caller)
		return 0;
	calls.count = 0;
	go_code_calls(go, &caller->function, &calls);
	vector_each(call, &calls)
		if (call->destination == site->function.start + go->bias)
			vector_push(&returns, call->address + INSTRUCTION_SIZE);
	if (returns.count == 2 && strcmp(caller->function.name, "runtime.futexsleep") == 0)
		return choose_in_futexsleep(go, thread, returns.items);
	return returns.count == 1 ? returns.items[0] : 0;
}
