#!/usr/bin/env bats
# The verdict on one process that hangs, spins or idles: live, and on its cores.
# bats file_tags=long

load helpers
load why

LEFT_AND_RIGHT='.verdict == "deadlock" and
	[.findings[] | select(.kind == "deadlock").threads | names] == [["left", "right"]] and
	thread("left").wait.owner_tid == tid("right") and thread("right").wait.owner_tid == tid("left")'

# always FILTER: holds of $PID, of its dump, and of the kernel's core, which ends it. As that has no
# thread names, they are put in from the live look.
always() {
	judge "$PID"
	shows why.json "$@"
	cp why.json live.json
	sonde dump -o dump.core "$PID" >/dev/null 2>&1
	judge dump.core
	shows why.json "$@"
	kernel_core kernel.core
	judge kernel.core
	jq --slurpfile live live.json 'del(.findings[] | select(.kind == "crash")) |
		.threads[] |= (.tid as $id | .name = ($live[0].threads[] | select(.tid == $id)).name)' \
		why.json >named.json
	shows named.json "$@"
}

scene() {
	start "${WRAPPER[@]}" "$(compile hangs.c "${@:2}")" "$1"
}

@test "a deadlock comes first, with each lock, owner and line, and exits with 3" {
	start "$(compile deadlock.c)"
	run -3 sonde why "$PID"
	ingest=$(tid_of ingest) compact=$(tid_of compact)
	equal "${lines[0]}" "Deadlock: 2 threads wait for each other; 38 more are queued behind them."
	equal "$(tr -s ' ' <<<"${lines[1]}")" " $ingest \"ingest\" waits for mutex index_lock, held by \
$compact flush_table deadlock.c:$(line_of deadlock.c 'ingest waits')"
	equal "$(tr -s ' ' <<<"${lines[2]}")" " $compact \"compact\" waits for mutex table_lock, held by \
$ingest merge_index deadlock.c:$(line_of deadlock.c 'compact waits')"
	contains "$output" read_table
}

@test "the cycle is kept apart from the threads queued behind it" {
	start "$(compile deadlock.c)"
	always '.format == "sonde.why/1" and (.findings | length) == 1 and
		(.findings[0] | (.threads | names) == ["compact", "ingest"] and (.queued | length) == 38)
		and (.summary | startswith("Deadlock")) and all(.threads[]; .pid == $pid and .frames != [])' \
		--argjson pid "$PID"
}

@test "every sort of mutex, rwlocks and joins close a cycle" {
	for name in cycle recursive errorcheck robust shared inherit rwlock-reader rwlock-writer join relock stdio; do
		echo "scene: $name"
		scene "$name"
		always "$LEFT_AND_RIGHT"
	done
}

@test "a cycle of priority-inheriting mutexes, whose last link the kernel refuses" {
	scene inherit-both -s
	judge "$PID"
	shows why.json "$LEFT_AND_RIGHT"
	kernel_core kernel.core
	judge kernel.core
	shows why.json '.verdict == "deadlock" and (.findings[0].threads | length) == 2'
}

@test "a stripped program needs no debug package for libc" {
	hide_debug_files
	for name in cycle recursive robust inherit rwlock-reader rwlock-writer join relock; do
		echo "scene: $name"
		scene "$name" -s
		run -3 "${WRAPPER[@]}" "$SONDE" why --json "$PID"
		echo "$output" >why.json
		shows why.json "$LEFT_AND_RIGHT and all(.threads[].frames[]; .file == null)"
	done
}

@test "static and unoptimised builds" {
	for flags in "-static -s" -O0; do
		for name in cycle robust rwlock-writer join; do
			echo "scene: $name $flags"
			# shellcheck disable=SC2086 # several flags
			scene "$name" $flags
			always "$LEFT_AND_RIGHT"
		done
	done
}

@test "an i386 build" {
	use_i386
	for name in cycle robust rwlock-writer join; do
		echo "scene: $name"
		scene "$name"
		always "$LEFT_AND_RIGHT"
	done
}

@test "musl's mutexes close a cycle where they record an owner" {
	need musl-gcc
	export COMPILER=musl-gcc
	scene errorcheck
	always "$LEFT_AND_RIGHT"
	scene cycle
	always '.verdict == "blocked" and all(.findings[]; .owner_tid == null)'
}

@test "C++ mutexes are named, and the row shows the program's line and not the library's" {
	start "$(compile std_locks.cc)"
	run -3 sonde why "$PID"
	contains "${lines[1]}" "mutex bank::journal"
	contains "${lines[1]}" "std_locks.cc:$(line_of std_locks.cc 'left waits')"
	contains "${lines[2]}" "std_locks.cc:$(line_of std_locks.cc 'right waits')"
	always "$LEFT_AND_RIGHT"' and (.findings[0].queued | names) == ["shared", "timed"]'
}

@test "a thread that waits for itself" {
	scene self
	contains "$(sonde why "$PID")" "thread $(tid_of left) \"left\" waits for itself"
	always '.verdict == "deadlock" and .findings[0].threads == [tid("left")]'
}

@test "each cycle is a finding, and a lock inside an array is named by its offset" {
	scene rings
	always '[.findings[] | [.kind, (.threads | length)]] | sort == [["deadlock", 2], ["deadlock", 3]]'
	# An account is a long and a mutex, which has 40 bytes on x86-64 and 48 on aarch64.
	shows live.json 'any(.threads[]; .wait.object == $second)' --arg second "accounts+$(by_machine 0x38 0x40)"
}

@test "a cycle that a timeout will break is blocked, not a deadlock" {
	scene timed
	always '.verdict == "blocked" and (.findings[0].threads | names) == ["left", "right"] and
		(.summary | contains("timeout"))'
}

@test "a deadlock is found though signals keep waking one of its threads" {
	scene pestered
	judge "$PID"
	shows why.json "$LEFT_AND_RIGHT"
}

@test "a lock whose owner has exited" {
	scene abandoned
	always '.verdict == "deadlock" and (.findings[0] | .kind == "abandoned-lock" and
		.owner_tid == $owner and (.threads | names) == ["left", "right"])' \
		--argjson owner "$(printed owner)"
}

@test "a lock that the main thread held when it exited" {
	scene main-exits
	judge "$PID"
	shows why.json ".findings[0] | .kind == \"abandoned-lock\" and .owner_tid == $PID"
}

@test "with no cycle, the end of the chain is the owner" {
	scene chain
	always '.verdict == "blocked" and (.findings | length) == 1 and (.findings[0] |
		.owner_tid == tid("holder") and (.threads | names) == ["client", "client", "client", "middle"])'
}

@test "the headline says what the holder is doing, and its stack follows" {
	scene convoy
	run -0 sonde why "$PID"
	contains "${lines[0]}" "6 threads wait for mutex second; its holder $(tid_of holder) \"holder\" \
is reading socket 127.0.0.1:$(printed port)"
	contains "$(tail -n +6 <<<"$output")" query_database
}

@test "locks that record no owner are shown with it unknown" {
	for name in read-lock arena lookalike; do
		echo "scene: $name"
		scene "$name"
		wait_until all_asleep "$PID"
		contains "$(sonde why "$PID")" "owner unknown"
		always '.verdict == "blocked" and (thread("left").wait | .owner_tid == null and .idle == false)'
	done
}

# bats test_tags=alone
@test "a spinning thread is busy, in the deepest frame that stays put" {
	scene spin
	judge "$PID"
	shows why.json '.verdict == "busy" and [.findings[] | .threads | names] == [["spinner"]]'
	# Every sample may by chance fall in one callee, though seldom twice.
	for _ in 1 2 3; do
		headline=$(sonde why "$PID" | sed -n 1p)
		[[ $headline != *"in churn"* ]] || break
	done
	contains "$headline" "in churn (hangs.c:"
	sonde dump -o dump.core "$PID"
	judge dump.core
	shows why.json '.verdict == "busy" and .findings[0].threads == [tid("spinner")]'
}

@test "a thread that spins while it holds a lock is the end of the chain" {
	scene spin-holding
	wait_until grep -q "^$(by_machine 202 98) " "/proc/$PID/task/$(wait_until tid_of left)/syscall"
	judge "$PID"
	# On a crowded machine the spinner is starved.
	shows why.json '([.findings[].kind] | IN(["blocked", "busy"], ["blocked", "starved"])) and
		(.findings[0] | .owner_tid == tid("spinner") and .threads == [tid("left")])'
}

@test "joining an idle worker is idle" {
	scene idle
	run -0 sonde why "$PID"
	equal "${lines[0]}" "Idle: all 3 threads wait for work."
	gdb_core gdb.core
	for target in "$PID" gdb.core; do
		judge "$target"
		shows why.json '.verdict == "idle" and .findings == []'
	done
}

@test "a stopped process is blocked, and stays stopped" {
	scene idle
	kill -STOP "$PID"
	wait_until grep -q '^State:.T' "/proc/$PID/task/$(tid_of worker)/status"
	contains "$(sonde why "$PID" | sed -n 1p)" "is stopped"
	grep -q '^State:.T' "/proc/$PID/status"
}

@test "--fail-on chooses the verdicts that exit with 3, over several targets" {
	scene idle
	idle=$PID
	scene cycle
	run -0 sonde why "$idle"
	run -3 sonde why --fail-on blocked,idle "$idle"
	run -0 sonde why --fail-on crash "$PID"
	run -2 sonde why --fail-on sleepy "$PID"
	run -3 sonde why --json "$PID" "$idle"
	equal "$(jq -r .verdict <<<"$output" | xargs)" "deadlock idle"
}

@test "owners are right in a pid namespace, live and in a core taken from outside" {
	need_root
	for name in cycle join robust; do
		start unshare --pid --fork --mount-proc "$(compile hangs.c)" "$name"
		PID=$(pgrep -P "$PID")
		judge "$PID"
		shows why.json "$LEFT_AND_RIGHT and tid(\"left\") == $(tid_of left)"
	done
	sonde dump -o dump.core "$PID"
	judge dump.core
	shows why.json "$LEFT_AND_RIGHT"
	gdb_core gdb.core
	judge gdb.core --exe "$(compile hangs.c)"
	shows why.json "(.findings[0].threads | sort) == [$(tid_of left), $(tid_of right)]"
}

@test "an ordinary user gets the same verdict" {
	unprivileged "$(compile hangs.c)"
	start "${AS_USER[@]}" ./hangs cycle
	run -3 "${AS_USER[@]}" ./sonde why "$PID"
	contains "${lines[0]}" "2 threads wait for each other"
}

@test "why makes no sleeping call return" {
	start_asleep "$(compile calm.c)"
	sonde why "$PID" >/dev/null
	wait_until all_asleep "$PID"
	lacks "$(<"$LOG")" disturbed
}

# bats test_tags=alone
@test "a healthy, heavily contended program gets no deadlock verdict in 500 runs" {
	start "$(compile contended.c)"
	seq 500 | xargs -P 6 -I{} sh -c '"$0" why --json --symbols none "$1" >{}.json || [ $? = 3 ]' \
		"$SONDE" "$PID"
	jq -s 'map({verdict, summary, owned: any(.threads[]; .wait.kind == "mutex" and .wait.owner_tid)})' \
		./*.json | jq '{runs: length, owned: map(select(.owned)) | length,
			wrong: map(select(.verdict | IN("blocked", "busy", "idle") | not))}' |
		holds '.runs == 500 and .owned > 0 and .wrong == []'
}
