#!/usr/bin/env bats
# SIGINT and SIGTERM end sonde, even inside a library call that never returns.

load helpers

# stuck_in FUNCTION ARGUMENT...: starts sonde, and waits until it hangs there. Sets PID to sonde's.
stuck_in() {
	start env "LD_PRELOAD=$(compile stuck_call.c -shared -fPIC "-DSTUCK=$1")" \
		ASAN_OPTIONS=verify_asan_link_order=0 \
		bash -c '"$@" & echo $! >sonde.pid; wait $!; echo $? >status' - "$SONDE" "${@:2}"
	wait_until test -s sonde.pid
	PID=$(<sonde.pid)
}

ends_as_cut_short() {
	wait_until test -s status
	equal "$(<status)" 4
	contains "$(<"$LOG")" "sonde: interrupted"
	rm status sonde.pid
}

@test "one signal ends a sonde that is stuck in a library" {
	start_asleep "$(compile names.c)"
	stuck_in dwarf_getcfi_elf stacks "$PID"
	kill -TERM "$PID"
	ends_as_cut_short
}

@test "a second signal ends it without the timer, and the threads that it held run on" {
	start_asleep "$(compile names.c)"
	target=$PID
	# With no signals to queue, no timer can be made.
	ulimit -i 0
	for signal in INT TERM; do
		stuck_in ptrace stacks --stop all "$target"
		in_state t "$target"
		kill "-$signal" "$PID"
		sleep 0.3
		in_state t "$target"
		kill "-$signal" "$PID"
		ends_as_cut_short
		wait_until in_state S "$target"
		lacks "$(grep -h TracerPid /proc/"$target"/task/*/status | sort -u)" "$PID"
	done
}

@test "a signal that timeout delivers twice is still the ordinary end of sampling" {
	start_asleep "$(compile names.c)"
	target=$PID
	spawn bash -c 'timeout -s INT 600 "$@" & echo $! >timeout.pid; wait $!; echo $? >status' - \
		"$SONDE" sample -o - "$target"
	wait_until grep -q sonde.recording "$LOG"
	kill -INT "$(<timeout.pid)"
	wait_until test -s status
	equal "$(<status)" 0
}
