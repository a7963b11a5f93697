#!/usr/bin/env bats
# Targets under a seccomp filter, and a sonde that is short of rights or of /proc.

load helpers
load names

start_filtered() {
	start "$(compile filtered.c -lseccomp)" "$@"
}

@test "no command kills a process whose filter lacks restart_syscall" {
	start_filtered
	sonde stacks --locals "$PID" >/dev/null
	sonde why "$PID" >/dev/null
	sonde sample --duration 100ms "$PID" >/dev/null
	# A dump wants every register, which takes a stop.
	run -0 sonde dump -o saved "$PID"
	contains "$output" "has a seccomp filter"
	contains "$output" "--stop all"
	wait_until all_asleep "$PID"
	in_state S
	look saved
	contains "$(functions nanosleep <out.json)" in_nanosleep
	holds '[.threads[] | select(.paused_us > 0).name] == ["filtered"]' <out.json
}

@test "nor do stops of a thread that keeps entering timed sleeps" {
	start_filtered alternate
	wait_until tid_of alternate
	sonde sample --backend poll --rate 1000 --duration 2s -o run.jsonl "$PID"
	in_state S
	contains "$(sonde report --format folded run.jsonl)" ";alternate"
}

@test "--stop all takes the risk" {
	start_filtered
	sonde stacks --stop all "$PID" >/dev/null || true
	wait_until has_ended "$PID"
}

# with_only_ptrace COMMAND...
with_only_ptrace() {
	setpriv --reuid=65533 --regid=65533 --clear-groups --inh-caps=+sys_ptrace --ambient-caps=+sys_ptrace "$@"
}

@test "CAP_SYS_PTRACE alone is enough to read another user's process" {
	need_root
	unprivileged "$(compile names.c)"
	start_asleep "${AS_USER[@]}" ./names
	with_only_ptrace ./sonde stacks --json "$PID" >out.json
	has_main_stack out.json
	holds 'first(.modules[] | select(.main)).path | endswith("/names")' <out.json
	holds '.threads[0].wait.kind == "signal"' <out.json
	holds '.warnings | map(.code) == ["hidden-calls"] and (.[0].message | contains("CAP_DAC_READ_SEARCH"))' <out.json
	with_only_ptrace ./sonde stacks --json --stop never "$PID" | holds 'all(.threads[]; .frames == [])'
}

@test "why does not take a sleeper whose call is hidden for one that wakes" {
	need_root
	unprivileged "$(compile deadlock.c)"
	start_asleep "${AS_USER[@]}" ./deadlock
	run with_only_ptrace ./sonde why "$PID"
	contains "$output" "waits for mutex table_lock"
	lacks "$output" "do wake"
}

@test "under gVisor, which has no /proc/PID/syscall, sleepers are read by stops" {
	need_root
	need runsc
	unprivileged "$(compile deadlock.c)"
	runsc --root "$PWD/state" --network=none --ignore-cgroups 'do' true || skip "gVisor does not run here"
	# shellcheck disable=SC2016 # for the shell inside
	ASAN_OPTIONS=detect_leaks=0 runsc --root "$PWD/state" --network=none --ignore-cgroups 'do' bash -c '
		coproc ./deadlock
		read -r _ <&"${COPROC[0]}"
		./sonde stacks --json $COPROC_PID
		kill $COPROC_PID' | cat >out.json
	holds '[.threads[] | select(.wait.kind == "mutex" and .wait.owner_tid and .end == "outermost")] | length == 40' <out.json
}

@test "a kernel thread is told by its flags, as older kernels have no line for it in status" {
	need_root
	unshare --mount true 2>/dev/null || skip "mount namespaces are not available"
	start_asleep "$(compile names.c)"
	# The ninth field, with PF_KTHREAD.
	awk '{ $9 = 2097152; print }' "/proc/$PID/stat" >flagged
	# shellcheck disable=SC2016 # for the shell inside
	run -1 unshare --mount sh -c 'mount --bind flagged "/proc/$1/task/$1/stat" && "$0" "$1"' "$SONDE" "$PID"
	contains "$output" "is a kernel thread"
}

@test "a sampling that refusals leave without a single stack is an error" {
	run -1 forbidding both "$SONDE" sample --duration 200ms -- "$(compile libc_user.c)" memcpy
	contains "$output" "no stack could be read"
	# The kernel lets nobody but root trace a program that can't be read.
	unprivileged
	install -m 111 "$(command -v sleep)" unreadable
	run -1 "${AS_USER[@]}" ./sonde sample -- ./unreadable 0.3
	contains "$output" "no stack could be read"
}
