#!/usr/bin/env bats
# Live processes on aarch64, with signed return addresses and no debug package. Runs in the guest.

load ../../cli/helpers

# Each thread's return addresses, but for guessed ones.
callers() {
	jq -c '[.threads[] | {key: "\(.tid)", value: [.frames[1:][] | select(.guessed | not) | .pc]}] | from_entries'
}

synced_count() {
	kill -USR1 "$PID"
	wait_until grep -q synced "$LOG"
	grep -c "$1" "$LOG" || true
}

@test "the machine signs return addresses" {
	grep -qw paca /proc/cpuinfo
}

@test "sleepers are read without waking them, with the callers that the kernel's core has" {
	for flag in -O2 -O0 -static; do
		start_asleep "$(compile calm.c $flag)"
		before=$(grep ctxt_switches /proc/"$PID"/task/*/status)
		sonde --stop never --json "$PID" >live.json
		equal "$(grep ctxt_switches /proc/"$PID"/task/*/status)" "$before"
		holds '.threads | length == 13 and all(.end == "outermost")' <live.json
		contains "$(functions epoll_wait <live.json)" 'in_epoll_wait watch'
		kernel_core core$flag
		sonde stacks --json core$flag >core.json
		callers <live.json | holds '[to_entries[] | select(.value != [])]
			| length >= 10 and all(.value == $core[.key])' --argjson core "$(callers <core.json)"
	done
}

@test "a caller that only the link register holds is worked out, or marked as a guess" {
	start_asleep "$(compile links.c)"
	sonde --json "$PID" >stacks.json
	contains "$(functions plain <stacks.json)" 'syscall one_call plain thread_main'
	contains "$(functions grown <stacks.json)" 'syscall grown_frame grown thread_main'
	contains "$(functions stale <stacks.json)" 'syscall wide_frame stale thread_main'
	contains "$(functions twice <stacks.json)" 'syscall two_calls twice thread_main'
	contains "$(functions pointer <stacks.json)" 'syscall thread_main'
	holds '[.threads[] | select(any(.frames[]; .guessed)) | .name] == ["twice", "grown", "pointer"]' <stacks.json
	holds '.threads[] | select(.name == "plain") | .frames[1].line == $line' \
		--argjson line "$(line_of links.c 'the one call')" <stacks.json
}

@test "no command makes a blocking call return" {
	start_asleep "$(compile calm.c)"
	for option in --stop=auto --stop=all --unwinder=libunwind; do
		sonde $option --json "$PID" >stacks.json
		holds '.threads | length == 13
			and all(.state == "sleeping" and .end == "outermost" and (.disturbed | not))' <stacks.json
	done
	holds '.warnings[0].code == "no-libunwind"' <stacks.json
	sonde dump "$PID" -o calm.core
	run sonde why "$PID"
	contains "$output" '13 threads'
	for backend in poll perf; do
		sonde sample --backend $backend --duration 200ms "$PID" >/dev/null
	done
	wait_until all_asleep "$PID"
	equal "$(<"$LOG")" ready
}

@test "a stopped sleeper still reads as asleep in its call" {
	start_asleep "$(compile deadlock.c)" 1
	sonde --json "$PID" >peeked.json
	sonde --stop all --json "$PID" >stopped.json
	holds 'all(.threads[]; .paused_us > 0)' <stopped.json
	holds '[.threads[].wait.kind] == ["signal", "mutex", "mutex", "mutex"]' <stopped.json
	seen='[.threads[] | [.state, (.wait | del(.age_us)), [.frames[].pc]]]'
	equal "$(jq -c "$seen" stopped.json)" "$(jq -c "$seen" peeked.json)"
}

@test "a deadlock is one when live, when stopped, in a dump and in the kernel's core" {
	start_asleep "$(compile deadlock.c)" 3
	sonde dump "$PID" -o dump.core
	for target in "$PID" "--stop=all $PID" dump.core; do
		# shellcheck disable=SC2086 # perhaps with an option
		run -3 sonde why $target
		contains "$output" 'Deadlock: 2 threads wait for each other; 3 more are queued'
		contains "$output" "flush_table  deadlock.c:$(line_of deadlock.c 'ingest waits here')"
	done
	ingest=$(tid_of ingest)
	kernel_core kernel.core
	sonde stacks --json kernel.core >stacks.json
	contains "$(functions "$ingest" <stacks.json)" 'flush_table thread_main'
}

@test "a running thread is read by a perf event and by a stop, and sampled by both" {
	start nice "$(compile awkward.c)" with_spinner
	for stop in never all; do
		sonde --stop $stop --json "$PID" >stacks.json
		contains "$(functions spinning <stacks.json)" 'spin spinning_thread'
		holds '.threads[1] | .state == "running" and .end == "outermost"' <stacks.json
	done
	for backend in perf poll; do
		sonde sample --backend $backend --duration 1s -o $backend.jsonl "$PID"
		contains "$(sonde report --format folded $backend.jsonl)" 'spinning_thread;spin '
	done
}

@test "each epoll_wait that a stop makes fail is reported" {
	start nice "$(compile restless.c)"
	sonde sample --backend poll --duration 1s -o recording.jsonl "$PID"
	for _ in {1..5}; do
		sonde --stop all --thread looper --symbols none --json "$PID"
	done >looks.json 2>/dev/null
	looks=$(jq -s '[.[].threads[] | select(.disturbed)] | length' looks.json)
	ticks=$(jq -s '[.[].disturbed // 0] | max' recording.jsonl)
	equal "$(synced_count failed)" $((looks + ticks))
}

@test "each short write that a stop causes is reported" {
	start nice "$(compile busy_writer.c)"
	for _ in {1..5}; do
		sonde --stop all --thread writer --symbols none --json "$PID"
	done >looks.json 2>/dev/null
	equal "$(synced_count short)" "$(jq -s '[.[].threads[] | select(.disturbed)] | length' looks.json)"
}
