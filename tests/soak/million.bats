#!/usr/bin/env bats
# More tasks than sonde lists. The program takes 3 GiB.
# shellcheck disable=SC2154 # run sets stderr

load ../cli/helpers
load ../cli/why
load ../cli/go

@test "past a million tasks the list is cut, with a warning, and the program is not called idle" {
	need go
	export GO=go
	start "$(go_program goroutines)" million
	run -0 --separate-stderr sonde stacks "$PID"
	contains "$stderr" 'has over 1000000 tasks, and the rest are left out'
	read -r threads goroutines < <(sed -E 's/.* ([0-9]+) threads.* ([0-9]+) goroutines.*/\1 \2/' <<<"${lines[0]}")
	equal $((threads + goroutines)) 1000000
	run -0 sonde why "$PID"
	contains "${lines[0]}" 'Unknown: '
}
