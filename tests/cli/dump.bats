#!/usr/bin/env bats
# `sonde dump`: what it saves, what reads it, and how the file appears.

load helpers
load cores

# readings TARGET: what `stacks` and `why` say, less how each frame was found, the wording and the ages.
readings() {
	sonde stacks --json "$1" | jq 'del(..|.age_us?) | .modules, (.threads[] | {tid, name, state, wait, "end": .end}, (.frames[] | del(.walker, .guessed)))'
	sonde why --json --fail-on crash "$1" | jq 'del(..|.age_us?) | .verdict, (.findings[] | del(.summary))'
}

# reads_as_live FILE: the dump reads as $PID does.
reads_as_live() {
	wait_until all_asleep "$PID"
	readings "$PID" >live.json
	readings "$1" >dumped.json
	grep -q '"pc"' live.json
	diff live.json dumped.json
}

all_pcs() {
	sonde stacks --json --symbols none --max-frames 0 "$1" | jq -c '.threads[] | [.tid, .frames[].pc, .end]'
}

# in_gdb PROGRAM CORE COMMAND
in_gdb() {
	gdb -q -nx -batch -iex 'set debuginfod enabled off' -ex "$3" "$1" "$2" 2>&1
}

@test "a dump of a large process is small and private, and reads as the process does" {
	start_asleep "$(compile herd.c)" 50 512
	umask 0
	run -0 sonde dump "$PID"
	contains "$output" "herd.$PID.core: 51 threads"
	(($(stat -c %s "herd.$PID.core") < 8 << 20))
	equal "$(stat -c %a "herd.$PID.core")" 600
	sonde stacks --json "herd.$PID.core" | holds '[.threads[].end] == [range(51) | "outermost"]'
	reads_as_live "herd.$PID.core"
	in_state S
	all_asleep "$PID"
}

@test "gdb shows every stack of a dump, with frame pointers or without" {
	need gdb
	for flag in -O2 -O0 -fno-omit-frame-pointer -static; do
		program=$(compile herd.c "$flag")
		start_asleep "$program" 10
		for stop in auto never; do
			sonde dump --stop "$stop" "$PID" -o saved
			in_gdb "$program" saved 'thread apply all bt' >gdb.txt
			equal "$(grep -c ' in worker ' gdb.txt) $(grep -c ' in main ' gdb.txt)" "10 1"
		done
		reads_as_live saved
	done
}

@test "a dump disturbs no sleeping call" {
	start_asleep "$(compile calm.c)"
	sonde dump "$PID" -o saved
	sonde dump --full "$PID" -o saved
	wait_until all_asleep "$PID"
	lacks "$(<"$LOG")" disturbed
}

@test "--stop never uses no ptrace, and --stop all stops every thread" {
	need strace
	start_asleep "$(compile casualty.c)" wait
	ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -e trace=ptrace "$SONDE" dump --stop never "$PID" -o saved
	lacks "$(<calls)" "ptrace("
	sonde stacks --json saved | has_casualty_stacks
	sonde dump --stop all "$PID" -o saved
	sonde stacks --json saved | holds '[.threads[].paused_us > 0] == [true, true]'
}

@test "a running thread's stack is saved as it was when its registers were" {
	start "$(compile shares.c)"
	for _ in 1 2 3 4 5; do
		sonde dump "$PID" -o saved
		sonde stacks --json saved | holds 'all(.threads[]; .end == "outermost")'
	done
}

@test "--full saves the heap, but not what the process keeps out of cores" {
	need gdb
	program=$(compile casualty.c)
	start_asleep "$program" wait
	sonde dump "$PID" -o small
	sonde dump --full "$PID" -o full
	lacks "$(in_gdb "$program" small 'print heap')" "heap text"
	contains "$(in_gdb "$program" full 'print heap')" '"heap text"'
	contains "$(in_gdb "$program" full 'print (int)untouched[500000]')" '= 0'
	contains "$(in_gdb "$program" full 'print withheld')" 'Cannot access memory'
	reads_as_live full
	# The thread's 8 MiB of stack is mostly untouched, and takes no room.
	(($(stat -c '%b * %B' full) + (7 << 20) < $(stat -c %s full)))
}

@test "a 32-bit process is dumped as an i386 core" {
	need i686-linux-gnu-gcc gdb
	program=$(COMPILER=i686-linux-gnu-gcc compile casualty.c -static)
	start_asleep "$program" wait
	sonde dump "$PID" -o saved
	contains "$(readelf -h saved)" "Intel 80386"
	reads_as_live saved
	contains "$(in_gdb "$program" saved 'thread apply all bt')" take_ledger
}

@test "a dump of a process in another pid namespace still knows a lock's owner" {
	need_root
	start unshare --pid --fork "$(compile casualty.c)" wait
	inner=$(pgrep -P "$PID")
	wait_until all_asleep "$inner"
	sonde dump "$inner" -o saved
	sonde why --json saved | holds '.findings[0].owner_tid == $pid' --argjson pid "$inner"
}

@test "a dump still names the process that holds a file lock" {
	start flock lock bash -c 'echo ready; exec sleep 1000'
	holder=$PID
	spawn flock lock true
	wait_until grep -q -- "-> FLOCK.* $PID " /proc/locks
	sonde dump "$PID" -o saved
	sonde why --json saved | holds '.verdict == "blocked" and .threads[0].wait.owner_pid == $holder' \
		--argjson holder "$holder"
}

@test "a dump unwinds through an executable that was deleted" {
	cp "$(compile casualty.c)" gone
	start_asleep ./gone wait
	rm gone
	sonde dump "$PID" -o saved
	pcs='[.threads[] | .end, (.frames[] | select(.inlined | not).pc)]'
	equal "$(sonde stacks --json saved | jq -c "$pcs")" "$(sonde stacks --json "$PID" | jq -c "$pcs")"
	sonde stacks --json --exe "$(compile casualty.c)" saved | has_casualty_stacks
}

@test "a dump keeps a stack past the usual frame limit, a signal's own stack, and the threads that outlive main" {
	for mode in "deep 5000" on_alternate_stack main_exits; do
		# shellcheck disable=SC2086 # a mode and its argument
		start "$(compile awkward.c)" $mode
		kill -STOP "$PID"
		wait_until all_asleep "$PID"
		all_pcs "$PID" >live.json
		grep -q outermost live.json
		for size in "" --full; do
			sonde dump $size "$PID" -o saved
			all_pcs saved | cmp - live.json
		done
	done
}

@test "a dump keeps Python's frames" {
	need /usr/bin/python3
	start_asleep /usr/bin/python3 "$PROGRAMS/waits.py"
	sonde dump "$PID" -o saved
	sonde stacks --json saved | holds 'any(.threads[].frames[]; .language == "python")'
	reads_as_live saved
}

# same_frames_in LANGUAGE: the dump of $PID has frames of that language, the same as the process.
same_frames_in() {
	local frames='[.threads[] | [.frames[] | select(.language == $language) | [.function, .line]] | select(. != [])]'
	kill -STOP "$PID"
	wait_until all_asleep "$PID"
	sonde dump "$PID" -o saved
	sonde stacks --json saved | jq --arg language "$1" "$frames" >saved.json
	holds 'length > 0' <saved.json
	sonde stacks --json "$PID" | jq --arg language "$1" "$frames" | diff - saved.json
}

@test "a dump keeps Java's frames and monitors" {
	need java
	start java "$PROGRAMS/Monitors.java"
	same_frames_in java
	sonde why --json saved | holds '.verdict == "deadlock"'
}

@test "a dump keeps JavaScript's frames" {
	need node
	start node "$PROGRAMS/waits.js"
	same_frames_in javascript
}

@test "a dump that fails or is killed leaves the old file and nothing else" {
	start_asleep "$(compile herd.c)" 3 64
	mkdir out
	echo old >out/saved
	limited() (
		ulimit -c 0 -f 1024
		exec env "$1-signal=XFSZ" "$SONDE" dump --full "$PID" -o out/saved
	)
	run -1 limited --ignore
	contains "$output" "out/saved was not written"
	run limited --default
	((status != 0))
	equal "$(ls -A out) $(<out/saved)" "saved old"
	sonde dump "$PID" -o out/saved
	equal "$(ls -A out) $(stat -c %a out/saved)" "saved 600"
}

@test "-o takes a folder or standard output, and replaces nothing but a regular file" {
	start_asleep "$(compile casualty.c)" wait
	mkdir out
	sonde dump "$PID" -o out
	sonde stacks --json "out/casualty.$PID.core" | has_casualty_stacks
	sonde dump "$PID" -o - | gzip | sonde stacks --json - | has_casualty_stacks
	mkfifo fifo
	fails_with "not a regular file" sonde dump "$PID" -o fifo
	[[ -p fifo ]]
	fails_with "absent" sonde dump "$PID" -o absent/saved
	fails_with "is a core already" sonde dump "out/casualty.$PID.core"
}

@test "a process's name can't steer where its dump goes" {
	start_asleep bash -c 'printf "../a b" >/proc/self/comm; echo ready; sleep 1000 & wait'
	sonde dump "$PID"
	[[ -s _._a_b.$PID.core ]]
}

@test "a dump of version 1 still opens" {
	unpack_stored formats/dump-1
	edit_core stored extended extend-dump-notes
	for file in stored extended; do
		sonde stacks --json --exe bare "$file" | holds '.warnings == [] and .modules[0].status == "verified"
			and [.threads[] | [.name, .state, .wait.syscall, .frames[].function] | join(" ")] ==
			["bare sleeping futex call wait_at store update commit begin _start",
			 "waiter sleeping futex call wait_at waiter thread_start"]'
	done
}

@test "a dump of a later version is refused, with the remedy" {
	unpack_stored formats/dump-1
	edit_core stored later set-dump-version 2
	fails_with "upgrade" sonde later
}
