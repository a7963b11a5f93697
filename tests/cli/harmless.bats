#!/usr/bin/env bats
# Looking at a process does it no harm.
# bats file_tags=long

load helpers

switch_counts() {
	grep ctxt_switches /proc/"$PID"/task/*/status
}

# A call that was made to return prints its line and sleeps again, so wait for that.
calm_is_undisturbed() {
	start_asleep "$(compile calm.c "$@")"
	for command in stacks threads 'stacks --unwinder libunwind'; do
		# shellcheck disable=SC2086 # a command and its options
		sonde $command --json "$PID" | holds '(.threads | length == 13)
			and all(.threads[]; .end == "outermost" and (.disturbed | not))'
	done
	sonde --json "$PID" >stacks.json
	for call in epoll_wait epoll_timed sigwaitinfo sigtimedwait recv_timed read_timed recv_waitall \
		long_write io_getevents pipe_read poll sleep; do
		contains "$(functions "$call" <stacks.json)" 'watch start_thread'
	done
	# On aarch64 only the link register knows who called syscall().
	holds '.target.arch as $arch | all(.threads[] | select($arch != "aarch64" or .frames[0].function != "syscall")
		| .frames[]; .guessed | not)' <stacks.json
	wait_until all_asleep "$PID"
	equal "$(<"$LOG")" ready
}

@test "no blocking call returns, at -O2" {
	calm_is_undisturbed
}

@test "no blocking call returns, at -O0" {
	calm_is_undisturbed -O0
}

@test "no blocking call returns, with frame pointers" {
	calm_is_undisturbed -fno-omit-frame-pointer
}

@test "sleeping threads are not even woken" {
	for flag in -O2 -O0 -fno-omit-frame-pointer; do
		start_asleep "$(compile calm.c "$flag")"
		before=$(switch_counts)
		sonde --json "$PID" | holds 'all(.threads[]; .paused_us == 0)'
		equal "$(switch_counts)" "$before"
	done
}

@test "--stop all restarts what it can, and reports the two calls that it cuts short" {
	not_on_aarch64 "such sleepers are left asleep"
	start_asleep "$(compile calm.c)"
	sonde --stop all --json "$PID" >stacks.json 2>warnings
	holds 'all(.threads[]; .paused_us > 0 and .end == "outermost")' <stacks.json
	equal "$(jq -r '.threads[] | select(.disturbed) | .name' stacks.json | sort | xargs)" 'long_write recv_waitall'
	wait_until all_asleep "$PID"
	equal "$(awk '/^disturbed/ { print $2 }' "$LOG" | sort | xargs)" 'long_write recv_waitall'
	contains "$(<warnings)" "stopping thread $(tid_of long_write) cut its system call short"
	holds 'any(.warnings[]; .code == "restarted")' <stacks.json
}

@test "--stop never makes no ptrace call" {
	need strace
	start "$(compile awkward.c)" with_spinner
	ASAN_OPTIONS=detect_leaks=0 forbidding perf strace -f -o calls -e trace=ptrace,pread64 \
		"$SONDE" --stop never --json "$PID" >stacks.json
	contains "$(<calls)" pread64
	lacks "$(<calls)" ptrace
	holds '.threads[1] | .state == "running" and .end == "no-registers" and .frames == []' <stacks.json
	holds 'any(.warnings[]; .code == "no-registers")' <stacks.json
}

@test "a running thread is read through a perf event, with no stop" {
	need_perf_events
	start "$(compile awkward.c)" with_spinner
	forbidding ptrace "$SONDE" --json "$PID" >stacks.json
	contains "$(functions spinning <stacks.json)" 'spin spinning_thread start_thread'
	holds '.warnings == [] and all(.threads[]; .paused_us == 0)' <stacks.json
}

@test "without perf events a running thread is stopped, alone" {
	start "$(compile awkward.c)" with_spinner
	wait_until in_state S
	forbidding perf "$SONDE" --json "$PID" >stacks.json
	contains "$(functions spinning <stacks.json)" 'spin spinning_thread start_thread'
	holds '.threads[0].paused_us == 0 and .threads[1].paused_us > 0' <stacks.json
}

short_writes() {
	kill -USR1 "$PID"
	wait_until grep -q synced "$LOG"
	grep -c short "$LOG" || true
}

@test "a busy pipe writer sees no short write where perf events may sample it" {
	need_root
	start "$(compile busy_writer.c)"
	for _ in {1..40}; do
		sonde --symbols basic --json "$PID" | functions writer
	done >stacks
	equal "$(grep -c 'writer start_thread' stacks)" 40
	equal "$(short_writes)" 0
}

short_writes_are_reported() {
	start "$(compile busy_writer.c)" "$@"
	for _ in {1..20}; do
		sonde --stop all --thread writer --symbols none --json "$PID"
		forbidding perf "$SONDE" --thread writer --symbols none --json "$PID"
	done >looks.json 2>/dev/null
	reported=$(jq -s '[.[].threads[] | select(.disturbed)] | length' looks.json)
	((reported > 0))
	equal "$(short_writes)" "$reported"
}

@test "each short write that a stop causes is reported" { short_writes_are_reported; }
@test "so is each short writev" { short_writes_are_reported in-parts; }

# bats test_tags=alone
@test "killing sonde at any instant leaves no thread stopped" {
	start_asleep "$(compile herd.c)" 200
	for signal in KILL INT; do
		read -r stuck hits < <("$(compile killer.c)" "$(kill -l $signal)" 200 "$PID" \
			"$SONDE" --stop all --symbols none "$PID")
		equal "$stuck" 0
		((hits > 0))
	done
}

@test "real-time signals keep their count and order under --stop all" {
	start "$(compile signal_stream.c)"
	for _ in {1..100}; do
		sonde --stop all --symbols none "$PID" >/dev/null
	done
	"$(compile killer.c)" 9 50 "$PID" "$SONDE" --stop all --symbols none "$PID"
	touch enough
	wait_until has_ended "$PID"
	contains "$(<"$LOG")" 'in order: '
}

@test "a process stopped by job control stays stopped, and can go on" {
	start "$(compile awkward.c -O0)" with_spinner
	kill -STOP "$PID"
	wait_until all_asleep "$PID"
	for stop in auto all never; do
		sonde --stop $stop --json "$PID" >stacks.json
		holds 'all(.threads[]; .state == "stopped" and .end == "outermost")' <stacks.json
		# Without aarch64's link register, a caller that was called through a pointer is lost.
		[[ $stop == never ]] && inner=$(by_machine spinning_thread spin) || inner=spinning_thread
		contains "$(functions spinning <stacks.json)" "$inner start_thread"
		wait_until in_state T "$(tid_of spinning)"
		wait_until in_state T
	done
	kill -CONT "$PID"
	wait_until in_state R "$(tid_of spinning)"
}
