#!/usr/bin/env bats
# The releases of CPython that `make check` tries in part or not at all.
# runtimes: python=3.8 python=3.9 python=3.10 python=3.12 python=3.13 python=3.14 python=3.15
# runtimes: python-freethreading=3.14

load ../cli/helpers
load ../cli/python
load ../cli/runtimes
load ../cli/why

passes() {
	local python=$RUNTIMES/$1/bin/python3
	check_python "$python"
	check_variables "$python"
	check_tasks "$python"
	check_task_cycles "$python"
	check_lock_cycles "$python"
	check_joins "$python"
	check_results "$python"
	check_healthy "$python"
	PYTHON_GIL=1 check_gil "$python"
}

@test "a busy Python 3.8 shows only real calls" {
	need "$OLDEST_PYTHON"
	start "$OLDEST_PYTHON" "$PROGRAMS/busy.py"
	sonde sample --rate 1000 --duration 2s -o busy.sonde "$PID"
	end_started
	sonde report --format folded busy.sonde >profile.txt
	grep -q ';spin;.*;step;.*;key;.*;leaf' profile.txt
	empty "$(grep -E ';(key|leaf)[; ]' profile.txt | grep -vE ';<module>;(.*;)?spin;(.*;)?step;(.*;)?key[; ]')"
}

@test "Python 3.8" { passes python-3.8; }
@test "Python 3.9" { passes python-3.9; }
@test "Python 3.10" { passes python-3.10; }
@test "Python 3.12" { passes python-3.12; }
@test "Python 3.13" { passes python-3.13; }
@test "Python 3.14" { passes python-3.14; }
@test "Python 3.14, free-threaded" { passes python-freethreading-3.14; }
@test "Python 3.15" { passes python-3.15; }
