#!/usr/bin/env bats
# asyncio's tasks and greenlets, against Python's own account. tests/versions has the other releases.
# shellcheck disable=SC2016 # the dollars are for jq

load helpers
load python
load why

@test "asyncio: each task has its name, its awaits and its wait, also in a kernel's core" {
	check_tasks "$SYSTEM_PYTHON"
	kernel_core kernel.core
	tasks_match asyncio kernel.core
}

@test "asyncio on 3.8" {
	check_tasks "$OLDEST_PYTHON"
	check_task_cycles "$OLDEST_PYTHON"
}

@test "asyncio on 3.14" {
	check_tasks "$NEWEST_PYTHON"
	check_task_cycles "$NEWEST_PYTHON"
}

@test "asyncio: locks in opposite order are a deadlock, unless a deadline will end it" {
	check_task_cycles "$SYSTEM_PYTHON"
}

@test "asyncio: each task names those that await it, also in saved JSON" {
	awaits "$SYSTEM_PYTHON" locks '.verdict == "deadlock"'
	sonde stacks --json --symbols basic "$PID" >saved.json
	sonde symbolize --json --symbols basic saved.json >again.json
	for file in saved.json again.json; do
		holds '(.tasks | INDEX(.name)) as $task | [$task["transfer", "audit", "Task-1"].awaited_by] ==
			[[$task["Task-1"].id], [$task["Task-1"].id], null]' <"$file"
	done
}

@test "asyncio: a lock's holder gathers a task that wants it" {
	awaits "$SYSTEM_PYTHON" holder_awaits_waiter '.verdict == "deadlock" and
		task("waiter").wait.owner_task == task("Task-1").id'
}

@test "asyncio: a lock's holder has a task in its TaskGroup that wants it" {
	awaits "$SYSTEM_PYTHON" holder_awaits_group '.verdict == "deadlock" and
		task("Task-1").wait.what == "asyncio.TaskGroup"'
}

@test "asyncio: a threading.Lock that is held across an await stops the loop for good" {
	awaits "$SYSTEM_PYTHON" thread_lock_across_await '.verdict == "deadlock" and
		(.threads[0] | .wait.what == "threading.Lock" and .wait.owner_tid == .tid)'
}

@test "asyncio: the task that runs has its thread, and that thread's frames" {
	need "$SYSTEM_PYTHON"
	start_asleep "$SYSTEM_PYTHON" "$PROGRAMS/awaits.py" blocks_loop
	sonde stacks --json --symbols basic "$PID" | holds '(.tasks[] | select(.name == "handler")) as $task
		| $task.state == "running" and $task.tid == .target.pid and
		[.task_stacks[$task.stack].frames[].function | split(".")[-1]] == ["crunch", "handle"]'
}

@test "asyncio: a quiet server, and a thousand tasks that wait for work, are idle" {
	awaits "$SYSTEM_PYTHON" server '.verdict == "idle"'
	start_asleep "$SYSTEM_PYTHON" "$PROGRAMS/tasks.py" 1000
	comes_to idle --symbols basic
	run -0 sonde stacks --symbols basic "$PID"
	contains "$output" "1001 asyncio tasks"
	((${#lines[@]} < 60))
}

@test "asyncio: no task is read once the time is up" {
	need "$SYSTEM_PYTHON"
	start_asleep "$SYSTEM_PYTHON" "$PROGRAMS/tasks.py" 10
	sonde stacks --json --symbols basic "$PID" | holds '.tasks | length == 11'
	run -4 --separate-stderr sonde stacks --json --symbols basic --timeout 1ns "$PID"
	holds '.cut_short and .tasks == [] and (.threads | length) == 1' <<<"$output"
}

@test "asyncio: a damaged list of tasks makes the verdict unknown" {
	need "$SYSTEM_PYTHON"
	# A set's sixth word points at its table.
	start_asleep "$SYSTEM_PYTHON" -c 'if True:
		import asyncio, ctypes, gc
		async def main():
			gc.disable()
			tasks = getattr(asyncio.tasks, "_all_tasks", None) or asyncio.tasks._scheduled_tasks
			ctypes.c_uint64.from_address(id(tasks.data) + 40).value = 8
			print("ready", flush=True)
			await asyncio.Event().wait()
		asyncio.run(main())'
	sonde why --json --symbols basic "$PID" |
		holds '.verdict == "unknown" and .blind_spots[0].code == "damaged-task-list"'
}

@test "asyncio: locks that change hands are no deadlock, and do not last" {
	need "$SYSTEM_PYTHON"
	start "$SYSTEM_PYTHON" "$PROGRAMS/awaits.py" contended
	for _ in {1..8}; do
		sonde why --symbols basic "$PID" >/dev/null
	done
	sonde why --symbols basic --for 2s --fail-on blocked "$PID"
}

@test "greenlets have their frames" {
	check_greenlets "$RUNTIMES/greenlet-3/bin/python3"
}
