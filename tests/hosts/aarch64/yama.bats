#!/usr/bin/env bats
# What Yama's scopes, and Debian's perf_event_paranoid, let an ordinary user do. Runs in the guest.

load ../../cli/helpers

# under_scope N: starts an ordinary user's process under that scope.
under_scope() {
	grep -qs sonde.guest /proc/cmdline || skip "this changes the kernel's settings, so it runs only in the guest"
	echo "$1" >/proc/sys/kernel/yama/ptrace_scope
	unprivileged "$(compile awkward.c)"
	start "${AS_USER[@]}" nice ./awkward with_spinner
}

reads_it() {
	"$@" ./sonde --json "$PID" >stacks.json
	contains "$(functions spinning <stacks.json)" 'spin spinning_thread'
}

refuses() {
	run -1 "${@:2}"
	contains "$output" 'no permission to read process'
	contains "$output" "$1"
}

@test "scope 0: a user reads their own process, with a stop since perf events are forbidden" {
	under_scope 0
	equal "$(</proc/sys/kernel/perf_event_paranoid)" 3
	reads_it "${AS_USER[@]}"
	holds '.threads[1].paused_us > 0' <stacks.json
	run -1 "${AS_USER[@]}" ./sonde sample --backend perf --duration 100ms "$PID"
	contains "$output" perf_event_paranoid
}

@test "scope 1: a user is refused, and both remedies work" {
	under_scope 1
	for command in stacks why 'dump -o refused.core' 'sample --duration 100ms'; do
		# shellcheck disable=SC2086 # a command and its options
		refuses 'ptrace_scope is 1; run sonde with sudo, set it to 0, or start the program with `sonde sample --`' \
			"${AS_USER[@]}" ./sonde $command "$PID"
	done
	reads_it
	kill "$PID"
	"${AS_USER[@]}" ./sonde sample --duration 2s -o own.jsonl -- ./awkward with_spinner
	contains "$(./sonde report --format folded own.jsonl)" 'spinning_thread;spin '
}

@test "scope 2: a user is refused even their own child, and root is not" {
	under_scope 2
	refuses 'ptrace_scope is 2; run sonde with sudo' "${AS_USER[@]}" ./sonde "$PID"
	lacks "$output" 'sample --'
	run "${AS_USER[@]}" ./sonde sample --duration 200ms -- ./awkward rest
	contains "$output" 'ptrace_scope is 2'
	reads_it
}

@test "scope 3: root is refused too, and a core still opens" {
	under_scope 3
	refuses 'ptrace_scope is 3, which forbids all tracing until a reboot; open a core instead' ./sonde "$PID"
	kernel_core awkward.core
	contains "$(./sonde stacks awkward.core)" spinning_thread
}
