# shellcheck shell=bash
# shellcheck disable=SC2016,SC2034 # the dollars are for jq; the tests read the variables
# What the tests of CPython share. Each check_* function takes the interpreter to try.

SYSTEM_PYTHON=/usr/bin/python3
OLDEST_PYTHON=$RUNTIMES/python-3.8/bin/python3
NEWEST_PYTHON=$RUNTIMES/python-3.14/bin/python3

verdict_shows() {
	judge "$PID" --symbols basic && shows why.json "$1"
}

# settles FILTER: the verdict on $PID comes to make it true, and so does that on a dump.
settles() {
	local give_up=$((SECONDS + 30))
	until verdict_shows "$1" 2>/dev/null || ((SECONDS > give_up)); do
		sleep 0.1
	done
	shows why.json "$1"
	sonde dump -o python.core "$PID"
	judge python.core --symbols basic
	shows why.json "$1"
}

# stuck PYTHON CASE FILTER, and healthy PYTHON CASE [FILTER]
stuck() {
	need "$1"
	start "$1" "${SCRIPTS:-$PROGRAMS}/stuck.py" "$2"
	settles "$3"
}

healthy() {
	need "$1"
	start "$1" "${SCRIPTS:-$PROGRAMS}/healthy.py" "$2"
	settles ".verdict == \"idle\" and ${3:-true}"
	sonde why --symbols basic --for 2s --fail-on blocked "$PID" >/dev/null
}

# cycle_of WHAT
cycle_of() {
	echo '.verdict == "deadlock" and .findings[0].proof == "cycle" and
		(.findings[0].threads | names) == ["audit", "transfer"] and
		([thread("audit", "transfer").wait | [.what, .owner_tid]] ==
			[["'"$1"'", tid("transfer")], ["'"$1"'", tid("audit")]])'
}

check_lock_cycles() {
	stuck "$1" locks "$(cycle_of threading.Lock)"' and
		[thread("audit", "transfer").wait.object] == ["accounts", "ledger"]'
	stuck "$1" rlocks "$(cycle_of threading.RLock)"
	stuck "$1" wrapped_locks "$(cycle_of threading.Lock)"
}

check_gil() {
	stuck "$1" gil_versus_mutex '.verdict == "deadlock" and
		(thread("worker").wait | .what == "GIL" and .owner_tid == tid("MainThread")) and
		(thread("MainThread").wait | .kind == "mutex" and .owner_tid == tid("worker"))'
}

check_joins() {
	stuck "$1" exit_joins_thread '.verdict == "blocked" and (thread("MainThread").wait |
		.kind == "join" and .owner_tid == tid("consumer") and .amid == "while the process exits")'
	stuck "$1" import_joins_importer '.verdict == "deadlock" and
		thread("MainThread").wait.owner_tid == tid("importer") and (thread("importer").wait |
		.what == "the import lock of starts_thread" and .owner_tid == tid("MainThread"))'
}

check_results() {
	stuck "$1" pool_worker_killed '.verdict == "blocked" and
		[.findings[].threads | names] == [["MainThread"]] and
		thread("MainThread").wait.what == "Pool.map"'
	stuck "$1" results '.verdict == "blocked" and
		([.threads[1:][] | select(.wait.what == .name and .wait.idle == false)] | length == 5)'
}

check_healthy() {
	local child
	healthy "$1" daemon '([.threads[1:][] | select(.wait.what == .name)] | length == 4)'
	healthy "$1" pools
	for child in $(pgrep -P "$PID"); do
		PID=$child comes_to idle --symbols basic
	done
}

# awaits PYTHON CASE FILTER: the filter may use task(NAME).
awaits() {
	need "$1"
	start "$1" "$PROGRAMS/awaits.py" "$2"
	settles 'def task($name): first($all.tasks[] | select(.name == $name)); '"$3"
}

# tasks_match KIND TARGET: the names, functions, files and lines are those that Python gave.
tasks_match() {
	sonde stacks --json --symbols basic "$2" >stacks.json
	equal "$(jq -cS --arg kind "$1" '. as $all | [.tasks[] | select(.kind == $kind) | {key: .name,
		value: [$all.task_stacks[.stack].frames[] | select(.guessed | not)
			| [(.function | split(".")[-1]), .file, .line]]}] | from_entries' stacks.json)" \
		"$(jq -cS . expected.json)"
}

check_tasks() {
	need "$1"
	start_asleep "$1" "$PROGRAMS/awaits.py" kinds
	sonde dump -o small.core "$PID"
	for target in "$PID" small.core; do
		tasks_match asyncio "$target"
		holds '(.tasks[] | select(.name == "asyncio.sleep")) as $sleeper
			| $sleeper.wait.timeout_us == 3600000000
			and all(.tasks[] | select(.name != "Task-1"); .wait.what == (.name | rtrimstr(" 2")))
			and [.tasks[].wait | select(.kind == "join").owner_task] == [range(3) | $sleeper.id]
			and ([.tasks[] | select(.wait.idle == false and .wait.kind != "join").name] | sort) ==
				["Queue.join", "Queue.put", "Semaphore.acquire", "asyncio.Lock"]' <stacks.json
	done
}

check_task_cycles() {
	awaits "$1" locks '.verdict == "deadlock" and
		task("transfer").wait.owner_task == task("audit").id and
		task("audit").wait.owner_task == task("transfer").id'
	awaits "$1" locks_with_deadline '.verdict == "blocked" and
		(task("audit").wait | .timed and .owner_task == task("transfer").id)'
}

check_greenlets() {
	need "$1"
	"$1" -c 'import greenlet' 2>/dev/null || skip "greenlet is not installed"
	start_asleep "$1" "$PROGRAMS/awaits.py" greenlets
	tasks_match greenlet "$PID"
	sonde dump -o small.core "$PID"
	tasks_match greenlet small.core
}

check_variables() {
	need "$1"
	start_asleep "$1" "$PROGRAMS/awaits.py" variables
	sonde stacks --json --locals --symbols basic "$PID" >stacks.json
	holds 'def locals($name): first(.threads[], .task_stacks[] | .frames[]
			| select(.function // "" | endswith($name))).locals;
		def texts: map({key: .name, value: .text}) | from_entries;
		(locals("variables") | map(select(.argument) | [.name, .value, .text])) ==
			[["count", -7, "-7"], ["flag", true, "True"], ["rest", null, "()"]] and
		(locals("in_thread") | [.[] | select(.argument).name] | sort) == ["ratio", "shared"] and
		(locals("in_thread") | map(select(.name | test("long")) | [.name, (.value | length), .truncated])) ==
			[["longest", 200, null], ["too_long", 200, true]] and
		(locals("in_thread") | texts | (.shared | startswith("<Event at 0x")) and
			del(.shared, .longest, .too_long) == {
			ratio: "0.1", text: $text, data: $data, nothing: "None", items: $items,
			many: "[\([range(20) | tostring] | join(", ")), ...]", large: "4611686018427387904"})' \
		--arg text "'it\\'s é\\n'" --arg data "b'\\x00\\xff'" \
		--arg items "[1, (2,), {'key': {3.0}}, ()]" <stacks.json
}

# Every parked thread's Python frames in TARGET are as Python gave them, and none is a guess.
matches_python() {
	sonde stacks --json "$@" >stacks.json
	# Until 3.10 Python's own account has no classes.
	local names=.
	grep -q Thread.run expected.json || names='.[][][0] |= split(".")[-1]'
	equal "$(frames_in python <stacks.json | jq -cS "del(.[\"$PID\"]) | $names")" "$(jq -cS . expected.json)"
	holds 'all(.threads[]; .end == "outermost")
		and all(.threads[].frames[] | select(.language == "python"); .guessed | not)' <stacks.json
}

# The frames of the callback lie on the two sides of libc's qsort, and main is under them all.
is_interleaved() {
	holds 'any(.threads[]; [.frames[].function // empty] | join(" ")
		| test("park .*_PyEval_EvalFrameDefault .* compare .*qsort.* callback .*Thread.run "))' <stacks.json
	# Until 3.10 each frame has a call of the evaluator to itself.
	local order="park <module> _PyEval_EvalFrameDefault"
	grep -q Thread.run expected.json || order="park _PyEval_EvalFrameDefault <module> _PyEval_EvalFrameDefault"
	contains "$(functions "$PID" <stacks.json | grep -oE '\<park\>|<module>|_PyEval_EvalFrameDefault' | xargs)" "$order"
}

check_python() {
	need "$1"
	start_asleep "$1" "$PROGRAMS/parked.py"
	matches_python "$PID"
	is_interleaved
	sonde dump -o small.core "$PID"
	matches_python small.core
	freeze
	matches_python "$PID"
	kill -CONT "$PID"
	wait_until all_asleep "$PID"
	kernel_core kernel.core
	matches_python kernel.core
	is_interleaved
}
