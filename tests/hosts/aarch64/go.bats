#!/usr/bin/env bats
# Live Go programs on aarch64, built by this machine's Go. Runs in the guest.

load ../../cli/helpers
load ../../cli/why
load ../../cli/go

export GO=go

@test "Go: frames equal Go's own, live, dumped and in a core" { matches_go; }
@test "Go, stripped: cycles of locks are proved, or called probable" { judges_locks "$STRIPPED"; }
@test "Go, stripped: a spinner is unwound with no guess" { follows_a_spinner; }

# Of each thread that sleeps in Go's own code.
go_sleepers() {
	jq -c '[.threads[] | select(.frames[0].language == "go") | {tid, pcs: [.frames[].pc]}]'
}

# The runtime's monitor takes short naps at first, and then sleeps on a futex for a minute.
comes_to_rest() {
	has_settled && is_true 'any(.threads[].frames; .[0].function == "runtime.futex" and any(.function == "runtime.sysmon"))' <live.json
}

@test "Go: sleeping threads have the same callers without a stop as with one" {
	start_settled waits
	wait_until comes_to_rest
	holds '[.threads[] | select(.frames[0].language == "go")]
		| all(.paused_us == 0 and .end == "outermost" and all(.frames[]; .guessed | not))
		and any(.wait.kind == "poll") and any(.frames[1].function == "runtime.futexsleep" and (.wait.timed | not))' <live.json
	equal "$(go_sleepers <live.json)" "$(sonde stacks --json --stop all "$PID" | go_sleepers)"
}
