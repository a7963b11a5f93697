#!/usr/bin/env bats
# CPython's frames, against Python's own tracebacks.

load helpers
load python
load runtimes

PYTHON=$SYSTEM_PYTHON

@test "the system's Python: live, in a dump, frozen and in a core" {
	check_python "$PYTHON"
}

@test "Python 3.8" {
	check_python "$OLDEST_PYTHON"
}

@test "Python 3.12" {
	check_python "$RUNTIMES/python-3.12/bin/python3"
}

@test "Python 3.13" {
	check_python "$RUNTIMES/python-3.13/bin/python3"
}

@test "Python 3.14" {
	check_python "$RUNTIMES/python-3.14/bin/python3"
}

@test "the Pythons that SONDE_PYTHONS names" {
	[[ ${SONDE_PYTHONS-} ]] || skip "SONDE_PYTHONS names no further interpreters"
	for python in $SONDE_PYTHONS; do
		check_python "$python"
	done
}

@test "a program that embeds libpython" {
	need "$PYTHON-config"
	echo 'int Py_BytesMain(int, char **); int main(int n, char **v) { return Py_BytesMain(n, v); }' >host.c
	# shellcheck disable=SC2046 # it prints several flags
	gcc host.c -o host $("$PYTHON-config" --embed --libs) || skip "libpython is not installed"
	check_python ./host
}

@test "Python frames are named at every symbol level" {
	need "$PYTHON"
	start_asleep "$PYTHON" "$PROGRAMS/parked.py"
	matches_python --symbols none "$PID"
	matches_python --symbols basic "$PID"
}

@test "a deep recursion is whole, or cut at the frame limit" {
	need "$PYTHON"
	start_asleep "$PYTHON" "$PROGRAMS/parked.py" 20000
	matches_python --max-frames 0 "$PID"
	sonde stacks --json --max-frames 100 "$PID" | holds '
		[.threads[] | select(.end == "frame-limit") | .frames[-1].function] == ["recurse"]'
}

@test "Python in a pid namespace, live and in a core written from outside" {
	need "$PYTHON"
	start_contained "$PYTHON" -c "$(<"$PROGRAMS/parked.py")"
	for target in "$PID" outside.core; do
		[[ $target == "$PID" ]] || gdb_core "$target"
		sonde stacks --json "$target" | frames_in python |
			holds '[$expected[0][]] - [.[]] == []' --slurpfile expected expected.json
	done
}

@test "a busy thread shows only real calls: guessed while it runs, certain when frozen" {
	need "$PYTHON"
	start "$PYTHON" "$PROGRAMS/busy.py"
	local calls='[.threads[0].frames[] | select(.language == "python")]'
	local real='(map(.function) | join(" ") | test("^(((leaf )?key )?step )?spin <module>$"))'
	looks 20 | holds "map($calls | select(. != [])) | length >= 15 and all($real and all(.guessed))" -s
	frozen_looks 20 | holds "map($calls | select(. != [])) | length >= 18 and all($real and all(.guessed | not))" -s
}

@test "sample keeps Python frames" {
	need "$PYTHON"
	start "$PYTHON" "$PROGRAMS/busy.py"
	sonde sample --duration 1s -o busy.sonde "$PID"
	sonde report --format folded busy.sonde >profile.txt
	grep -q ';<module>;spin;step;.*key' profile.txt
}

@test "a busy thread's callee is never shown under its caller's caller, nor its script dropped unmarked" {
	local python
	for python in "$PYTHON" "$RUNTIMES"/python-3.1{2,3,4}/bin/python3; do
		need "$python"
		start "$python" "$PROGRAMS/busy.py"
		sonde sample --rate 1000 --duration 2s -o busy.sonde "$PID"
		kill "$PID"
		sonde report --format folded busy.sonde >profile.txt
		grep -q ';spin;step;.*;key;leaf' profile.txt
		empty "$(grep -E ';(key|leaf)[; ]' profile.txt | grep -vE ';spin;step;(.*;)?key[; ]')"
		empty "$(grep _PyEval_EvalFrameDefault profile.txt | grep -vE ';(<module>|.unread Python frames.)[; ]')"
	done
}

@test "a running thread whose frames can't be read is marked" {
	local home=$RUNTIMES/python-3.13
	need "$home/bin/python3"
	gcc -shared -fPIC -I"$home/include/python3.13" -x c - -o lose.so <<-'EOF'
		#include <Python.h>
		void lose_frames(void) { PyThreadState_Get()->current_frame = NULL; write(1, "ready\n", 6); for (;;); }
	EOF
	start "$home/bin/python3" -c 'import ctypes; ctypes.PyDLL("./lose.so").lose_frames()'
	sonde sample --duration 300ms --symbols basic -o lost.sonde "$PID"
	contains "$(sonde report --symbols basic --format folded lost.sonde)" ";_PyEval_EvalFrameDefault;[unread Python frames];"
}

@test "an unknown version gives a warning and native frames" {
	cat >future.c <<-'EOF'
		#include <stdio.h>
		#include <unistd.h>
		char _PyRuntime[4096] = "xdebugpy";
		const unsigned long Py_Version = 0x036300f0;
		int main(void) { puts("ready"); fflush(stdout); pause(); }
	EOF
	gcc future.c -o future
	start_asleep ./future
	sonde stacks --json "$PID" | holds '(.warnings[0] | .code == "unknown-runtime"
		and (.message | contains("3.99"))) and any(.threads[0].frames[]; .function == "main")'
}

@test "a list of frames that loops gives a warning and native frames" {
	local python=$RUNTIMES/python-3.13/bin/python3
	need "$python"
	# The frame object points at the frame, whose second word is its caller.
	start_asleep "$python" -c 'if True:
		import ctypes, sys, time
		frame = ctypes.c_uint64.from_address(id(sys._getframe()) + 24).value
		ctypes.c_uint64.from_address(frame + 8).value = frame
		print("ready", flush=True)
		time.sleep(3600)'
	sonde stacks --json "$PID" | holds '.warnings[0].code == "runtime-unreadable"
		and .threads[0].end == "outermost" and all(.threads[0].frames[]; .language == "native")'
}

@test "a frame's variables are shown, in threads and in tasks" {
	check_variables "$PYTHON"
	contains "$(sonde stacks --locals --symbols basic --thread reader "$PID")" "ratio = 0.1"
	check_variables "$OLDEST_PYTHON"
	check_variables "$NEWEST_PYTHON"
}

@test "the interpreter's frames are folded, and other native ones are not" {
	need "$PYTHON"
	start_asleep "$PYTHON" "$PROGRAMS/parked.py"
	run -0 sonde stacks --symbols basic "$PID"
	contains "$output" "frames inside Python"
	contains "$output" qsort
	contains "$output" '"Thread-3 (callback)"'
	lacks "$output" _PyEval_EvalFrameDefault
	contains "$(sonde stacks --each --symbols basic "$PID")" _PyEval_EvalFrameDefault
}
