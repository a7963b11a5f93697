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
