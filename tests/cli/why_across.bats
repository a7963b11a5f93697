#!/usr/bin/env bats
# The wait-for graph across processes.

load helpers
load why

# scene NAME: starts it, and judges its parent once both have settled. Sets CHILD.
scene() {
	start "$(compile hangs_across.c)" "$1"
	CHILD=$(printed child || echo "$PID")
	wait_until settled "$PID"
	judge "$PID"
}

# The program says that it is ready just before it waits, so ask twice: one may wake another.
settled() {
	local round pid
	for round in 1 2; do
		for pid in $(pgrep -s "$1"); do
			all_asleep "$pid" || return "$round"
		done
	done
}

expect() {
	shows why.json "$1" --argjson parent "$PID" --argjson child "$CHILD"
}

BOTH='.verdict == "deadlock" and (.findings[0].threads | sort) == ([$parent, $child] | sort) and
	any(.threads[]; .pid == $child and any(.frames[]; .function == "main"))'

@test "flock, OFD and POSIX locks, shared mutexes, pipes and waitpid close a cycle" {
	for name in flock ofd posix mutex full-pipe two-pipes; do
		echo "scene: $name"
		scene "$name"
		expect "$BOTH"
		judge "$CHILD"
		expect "$BOTH"
		end_started
	done
}

@test "an i386 program's file locks" {
	use_i386
	for name in ofd posix; do
		scene "$name"
		expect "$BOTH"
		end_started
	done
}

@test "the text shows the other process's stack" {
	scene full-pipe
	run -3 sonde why "$PID"
	equal "${lines[0]}" "Deadlock: 2 threads in 2 processes wait for each other."
	contains "${output#*"Process $CHILD \"child\""}" fill
}

@test "a process that flocks one file twice waits for itself" {
	scene flock-twice
	expect '.verdict == "deadlock" and .findings[0].threads == [$parent]'
}

@test "only the holder of a conflicting range is the owner" {
	scene ranges
	expect '.verdict == "blocked" and .findings[0].owner_pid == $child'
}

@test "the holder of an inherited lock is found, though its taker has exited" {
	scene inherited
	expect '.verdict == "blocked" and .findings[0].owner_pid == $child'
	sonde stacks --json "$PID" | holds ".threads[0].wait.owner_pid == $CHILD"
}

@test "a pipe and a Unix socket lead to the process at the other end" {
	for name in quiet-socket quiet-pipe; do
		scene "$name"
		expect '.verdict == "blocked" and (.findings[0] | .threads == [$parent] and
			.owner_pid == $child and .owner_tid == $child)'
	done
	sonde stacks --json "$PID" | holds ".threads[0].wait.owner_pid == $CHILD"
}

@test "a cycle through a pipe is no deadlock while some thread could read it" {
	scene rescuer
	expect '.verdict == "blocked"'
}

@test "a process that reads its own pipe is blocked, and is told that it holds the other end" {
	scene own-pipe
	expect '.verdict == "blocked" and (.summary | contains("only this process holds"))'
}

@test "a lock lost in a fork, from the child, from its parent and in the child's core" {
	scene forked
	abandoned=".verdict == \"deadlock\" and (.findings[0] | .kind == \"abandoned-lock\" and
		.owner_tid == $(tid_of holder) and any(.threads[]; . == \$child))"
	expect "$abandoned"
	judge "$CHILD"
	expect "$abandoned and (.summary | contains(\"fork\"))"
	PID=$CHILD kernel_core child.core
	judge child.core
	expect "$abandoned"
}

@test "a shared mutex whose owner's process has exited" {
	scene dead-sharer
	expect '.findings[0] | .kind == "abandoned-lock" and .owner_tid == $child'
}

@test "a core can't see other processes, so it names the owner and claims no deadlock" {
	scene mutex
	kernel_core parent.core
	judge parent.core
	expect '.verdict == "blocked" and .findings[0].owner_tid == $child'
}

@test "children and shared mutexes are followed inside a pid namespace" {
	need_root
	for name in posix mutex; do
		start unshare --pid --fork --mount-proc "$(compile hangs_across.c)" "$name"
		wait_until settled "$PID"
		PID=$(pgrep -P "$PID")
		CHILD=$(pgrep -P "$PID")
		judge "$PID"
		expect "$BOTH"
		end_started
	done
}

@test "a process that may not be read is named, with the reason" {
	need_root
	unprivileged
	start "${AS_USER[@]}" sh -c 'cp "$(command -v sleep)" hidden && chmod 100 hidden &&
		echo ready && ./hidden 600; :'
	wait_until pgrep -x -P "$PID" hidden
	wait_until settled "$PID"
	run -0 "${AS_USER[@]}" ./sonde why "$PID"
	contains "${lines[0]}" "waits for child $(pgrep -P "$PID") (hidden)"
	contains "$output" "can't be shown"
}

@test "connections that wait are blamed on the workers, and not on their master" {
	need python3
	start python3 "$PROGRAMS/prefork.py" 1
	CHILD=$(pgrep -P "$PID")
	wait_until settled "$PID"
	judge "$PID" --symbols basic
	expect '.verdict == "blocked" and (.summary | contains("in handle")) and
		(.findings[0] | .backlog == 1 and .owner_pid == $child and .threads == [$child])'
	run -0 sonde why --symbols basic --children "$PID"
	contains "${lines[0]}" "while thread $CHILD "
	contains "${lines[-1]}" 'Idle: 1 other process'

	start python3 "$PROGRAMS/prefork.py" 2
	wait_until settled "$PID"
	judge "$PID" --symbols basic
	shows why.json '.findings[0] | .owner_pid == null and (.threads | sort) == $workers' \
		--argjson workers "$(pgrep -P "$PID" | jq -s sort)"
}
