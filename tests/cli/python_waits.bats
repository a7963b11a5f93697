#!/usr/bin/env bats
# Verdicts on Python's threads, live and from a dump. tests/versions has the other releases.

load helpers
load python
load why

@test "Python: with blocks and RLocks close a cycle, also in an installed package" {
	mkdir -p lib/python3.11/site-packages
	cp "$PROGRAMS/stuck.py" lib/python3.11/site-packages
	SCRIPTS=$PWD/lib/python3.11/site-packages check_lock_cycles "$SYSTEM_PYTHON"
	run -3 sonde why --symbols basic "$PID"
	contains "$output" "waits for threading.Lock"
}

@test "Python: the GIL closes a cycle with a native mutex" {
	check_gil "$SYSTEM_PYTHON"
	run -3 sonde why --symbols basic "$PID"
	contains "$output" "waits for the GIL"
}

@test "Python: a join holds up an exit, and closes a cycle with an import" {
	check_joins "$SYSTEM_PYTHON"
}

@test "Python: a wait for a result is blocked, and named for its call" {
	check_results "$SYSTEM_PYTHON"
}

@test "Python 3.8: locks, joins and the GIL" {
	check_lock_cycles "$OLDEST_PYTHON"
	check_joins "$OLDEST_PYTHON"
	check_gil "$OLDEST_PYTHON"
}

@test "Python 3.14: locks, joins and the GIL" {
	check_lock_cycles "$NEWEST_PYTHON"
	check_joins "$NEWEST_PYTHON"
	check_gil "$NEWEST_PYTHON"
}

@test "Python: a signal handler takes the lock that it interrupted" {
	stuck "$SYSTEM_PYTHON" handler_takes_lock '.verdict == "deadlock" and
		(.threads[0] | .wait.object == "accounts" and .wait.owner_tid == .tid)'
}

@test "Python: a block whose lock is released by hand proves nothing" {
	stuck "$SYSTEM_PYTHON" released_by_hand '.verdict == "blocked" and
		.threads[0].wait.evidence == "inferred"'
}

@test "Python: a thread has ended with an RLock" {
	stuck "$SYSTEM_PYTHON" rlock_left_by_thread '.verdict == "deadlock" and
		.findings[0].kind == "abandoned-lock"'
}

@test "Python: a job waits for one that is queued behind it" {
	stuck "$SYSTEM_PYTHON" job_awaits_job '.verdict != "idle" and
		all(.threads[].wait; .what == "Future.result" and .idle == false) and
		(thread("pool_0").wait.amid | contains("job"))'
}

@test "Python: a worker process that sleeps in its job is blocked" {
	need "$SYSTEM_PYTHON"
	start "$SYSTEM_PYTHON" "$PROGRAMS/stuck.py" job_sleeps
	PID=$(printed ready) settles '.verdict == "blocked" and (.threads[0].wait.amid | contains("job"))'
}

@test "Python: a parent waits for a child whose output it does not read" {
	stuck "$SYSTEM_PYTHON" child_fills_pipe '.verdict == "deadlock"'
	stuck "$SYSTEM_PYTHON" join_before_get '.verdict == "deadlock"'
}

@test "Python: communicate waits for a child's output" {
	stuck "$SYSTEM_PYTHON" child_keeps_silent '.verdict == "blocked" and
		(.threads[0].wait.purpose | contains("output"))'
}

@test "Python: a server, quiet pools, their workers and a daemon are idle" {
	healthy "$SYSTEM_PYTHON" keep_alive
	check_healthy "$SYSTEM_PYTHON"
}

@test "Python: locks that change hands are no deadlock, and do not last" {
	need "$SYSTEM_PYTHON"
	start "$SYSTEM_PYTHON" "$PROGRAMS/healthy.py" contended
	for _ in {1..8}; do
		sonde why --symbols basic "$PID" >/dev/null
	done
	sonde why --symbols basic --for 2s --fail-on blocked "$PID"
}

@test "Python: time spent waiting for the GIL is blocked" {
	need "$SYSTEM_PYTHON"
	start "$SYSTEM_PYTHON" "$PROGRAMS/healthy.py" crunching
	sonde sample --duration 1s -o gil.sonde "$PID"
	end_started
	sonde report gil.sonde >report.txt
	grep -E 'blocked .*cruncher.*waits for the GIL' report.txt
	empty "$(grep -E 'idle .*cruncher' report.txt)"
}
