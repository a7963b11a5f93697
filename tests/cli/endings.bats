#!/usr/bin/env bats
# What is an error at the end of a run, and what is none.

load helpers

# into_closed_pipe ARGUMENT...: runs sonde with a standard output whose reader has left.
into_closed_pipe() {
	exec {writer}> >(:)
	wait $!
	sonde "$@" 1>&"$writer" 2>err
}

@test "output to a reader that has left is no error" {
	start_asleep "$(compile herd.c)" 20
	sonde sample --duration 50ms -o run.jsonl "$PID"
	for command in "dump -o - $PID" "sample -o - $PID" "sample -o /dev/stdout $PID" \
		"report -o /dev/stdout run.jsonl" "report -o - --format "{html,pprof,folded,json}" run.jsonl"; do
		echo "$command"
		# shellcheck disable=SC2086 # a command and its arguments
		into_closed_pipe $command
		empty "$(<err)"
	done
}

@test "a full disk behind standard output still is" {
	start_asleep "$(compile herd.c)" 20
	for command in dump sample; do
		run -1 bash -c '"$@" >/dev/full' - "$SONDE" $command -o - "$PID"
		contains "$output" "No space left"
	done
}
