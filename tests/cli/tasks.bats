#!/usr/bin/env bats
# Tasks in saved JSON, whatever their runtime.

load helpers

# The released sample, with tasks of a kind that no release knows, which have its threads' stacks.
saved_tasks() {
	jq '.task_stacks = [.threads[] | {frames, end: .end, created_by: .frames[-1]}]
		| .tasks = [range(1; 8) | {id: ., kind: "fiber", name: "n\(.)", state: "waiting", tid: null,
			stack: (if . == 7 then 0 else 1 end), wait: {kind: "mutex", address: "0x10", owner_task: 7}}]' \
		"$TESTS/formats/stacks-1.json"
}

@test "saved tasks are named, grouped with the rarest first, and written back" {
	zstd -qd "$TESTS/formats/stacks-1.program.zst" -o program
	saved_tasks >saved.json
	run -0 sonde symbolize --exe program saved.json
	contains "${lines[0]}" ', 7 tasks'
	contains "$output" 'Task 7 "n7" [waiting]'
	contains "${output#*Task 7}" '6 tasks "n1"'
	contains "$output" 'waits for mutex 0x10, held by task 7'
	contains "$output" 'started by _start'
	sonde symbolize --json --exe program saved.json | holds '
		[.tasks[] | [.id, .stack, .wait.owner_task]][5:] == [[6, 0, 7], [7, 1, 7]]
		and [.task_stacks[1].frames[].function] == ["store", "update", "commit", "begin", "_start"]
		and .task_stacks[1].created_by.function == "_start"'
}

@test "a saved task without an id or a stack is refused by its position" {
	saved_tasks | jq '.tasks[2].stack = 99' >bad.json
	run -1 sonde symbolize bad.json
	contains "$output" 'tasks[2]: its stack is not among the task_stacks'
	saved_tasks | jq '.tasks[3].id = "x"' >bad.json
	run -1 sonde symbolize bad.json
	contains "$output" 'tasks[3]: its id is not a number'
}

@test "a program with only threads has empty lists, and no task to choose" {
	start_asleep "$(compile names.c)"
	sonde stacks --json "$PID" | holds '.tasks == [] and .task_stacks == []'
	run -1 sonde stacks --task 1 "$PID"
	contains "$output" 'no task is 1'
	run -2 sonde stacks --task 1 --no-tasks "$PID"
}
