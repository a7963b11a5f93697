#!/usr/bin/env bats
# Live Go programs on aarch64, built by this machine's Go. Runs in the guest.

load ../../cli/helpers
load ../../cli/why
load ../../cli/go

export GO=go

@test "Go: frames equal Go's own, live, dumped and in a core" { matches_go; }
@test "Go, stripped: cycles of locks are proved, or called probable" { judges_locks "$STRIPPED"; }
@test "Go, stripped: a spinner is unwound with no guess" { follows_a_spinner; }
