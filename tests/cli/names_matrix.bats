#!/usr/bin/env bats
# Stacks are exact for every usual way of building a program, live and from a core.

load helpers
load names

# Each thread's frames in names.c, a line for each thread that was walked from end to end.
exact_stacks() {
	sonde stacks --json "$1" | jq -r "$PLACES"'
		select(.warnings == []).threads[]
		| select(.end == "outermost" and all(.frames[]; .guessed | not)
			and (.frames[0].function | test("pause|syscall"))
			and (.frames[-1].function | test("^_start$|clone")))
		| [places("names.c")] | join(" ")' | sort
}

promised_stacks() {
	{
		promised names.c park 'inner*' 'outer*' serve main | xargs
		promised names.c park 'inner*' 'outer*' twice@left | xargs
		promised names.c park 'inner*' 'outer*' twice@right | xargs
		promised names.c park rarely cloned use_clone | xargs
		promised names.c park compare sort | xargs
	} | sort
}

check_builds() {
	local position dwarf linker expected
	expected=$(promised_stacks)
	need "$1" ld.lld
	for position in '-fPIE -pie' '-fno-PIE -no-pie' -static; do
		for dwarf in -gdwarf-4 -gdwarf-5; do
			for linker in bfd lld; do
				echo "$* $position $dwarf $linker"
				# shellcheck disable=SC2086 # position is several flags
				start_asleep "$(COMPILER=$1 compile names.c "${@:2}" $position $dwarf -fuse-ld=$linker)"
				equal "$(exact_stacks "$PID")" "$expected"
				kernel_core names.core
				equal "$(exact_stacks names.core)" "$expected"
			done
		done
	done
}

@test "gcc -O0: PIE, fixed and static; DWARF 4 and 5; GNU ld and lld" {
	check_builds gcc -O0
}

@test "gcc -O2, likewise" {
	check_builds gcc -O2
}

@test "gcc with frame pointers, likewise" {
	check_builds gcc -O2 -fno-omit-frame-pointer
}

@test "clang -O0, likewise" {
	check_builds clang -O0
}

@test "clang -O2, likewise" {
	check_builds clang -O2
}

@test "clang with frame pointers, likewise" {
	check_builds clang -O2 -fno-omit-frame-pointer
}

# has_pcs_of_eu_stack TARGET EU-STACK-OPTION...: the machine frames of both, as "TID PC", agree.
has_pcs_of_eu_stack() {
	local ours theirs
	ours=$(sonde stacks --json "$1" | jq -r '.threads[] | .tid as $tid | .frames[]
		| select(.language == "native" and (.inlined | not)) | "\($tid) \(.pc)"' | sort -s -k1,1n)
	theirs=$(eu-stack -q -n 0 "${@:2}" | awk '/^TID/ { tid = $2 + 0 }
		/^#/ { sub(/^0x0*/, "0x", $2); print tid, $2 }' | sort -s -k1,1n)
	(($(wc -l <<<"$theirs") > 5))
	equal "$ours" "$theirs"
}

is_stopped() {
	! grep -qsE '^State:\s+[^T[:space:]]' /proc/"$1"/task/*/status
}

@test "the pcs of redis-server are those that eu-stack finds" {
	need redis-server eu-stack
	spawn redis-server --port 0 --unixsocket redis.sock --save '' --crash-log-enabled no
	wait_until test -S redis.sock
	wait_until grep -qi 'ready to accept' "$LOG"
	# Its timer wakes it ten times a second, so it is held still for both tools.
	kill -STOP "$PID"
	wait_until is_stopped "$PID"
	has_pcs_of_eu_stack "$PID" -p "$PID"
	gdb_core core.redis
	has_pcs_of_eu_stack core.redis --core core.redis
}

@test "the pcs of python3 are those that eu-stack finds" {
	need /usr/bin/python3 eu-stack
	start_asleep /usr/bin/python3 -c '
import signal, threading
threading.Thread(target=threading.Event().wait).start()
print("ready", flush=True)
signal.pause()'
	has_pcs_of_eu_stack "$PID" -p "$PID"
	kernel_core core.python
	has_pcs_of_eu_stack core.python --core core.python
}
