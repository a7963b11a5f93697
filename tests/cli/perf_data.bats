#!/usr/bin/env bats
# `report` on files that perf recorded.
# bats file_tags=long

load helpers
load sampling
load perf

edit() {
	python3 "$PROGRAMS/edit_perf_data.py" "$@"
}

samples() {
	sonde report "$@" --json 2>/dev/null | jq '[.events[].samples] | add'
}

@test "samples per function equal perf report's, with each kind of call chain" {
	for chains in "" "--call-graph fp" "--call-graph dwarf" "--call-graph dwarf -z"; do
		# shellcheck disable=SC2086 # two words
		record $chains -- ./program chain 300
		equal "$(counts perf.data)" "$(perf_counts)"
		equal "$(samples perf.data)" "$(perf script -G -F ip | wc -l)"
	done
}

@test "pipe mode, compressed or not, and a whole file through a pipe" {
	for compression in "" -z; do
		perf record --quiet -e cpu-clock:u --call-graph dwarf $compression -o - -- ./program chain 200 |
			tee perf.data | counts - >piped
		equal "$(<piped)" "$(perf_counts)"
	done
	record -- ./program chain 200
	equal "$(counts - < <(cat perf.data))" "$(perf_counts)"
}

@test "DWARF stacks are unwound to the thread's start, with inlined calls at full" {
	record --call-graph dwarf -- ./program deep 200
	descents=$(printf ';descend%.0s' {1..30})
	folded perf.data | grep -E ';(parse|render)[; ]' >stacks
	equal "$(grep -cvE "(^program;_start;.*;main|;start_thread)$descents;serve;" stacks)" 0
	grep -q ';start_thread;' stacks
	grep -q ';render;stir ' stacks
	lacks "$(folded perf.data --symbols basic)" stir
}

@test "a stack that perf copied too little of is marked as cut" {
	record --call-graph dwarf,512 -- ./program deep 100
	contains "$(folded perf.data --symbols basic)" "descend;serve;render "
	run -0 sonde report perf.data
	contains "$output" "stacks that end before their outermost frame"
	contains "$output" "its callers are unknown"
}

@test "frame-pointer chains are taken as recorded" {
	cp "$(compile profiled.c -fno-omit-frame-pointer)" program
	record -g -- ./program chain 200
	contains "$(folded perf.data --symbols basic)" ";main;serve;render "
}

@test "a 32-bit program's stacks" {
	need i686-linux-gnu-gcc
	cp "$(COMPILER=i686-linux-gnu-gcc compile profiled.c -static)" program
	./program chain 1 || skip "this kernel does not run 32-bit programs"
	record --call-graph dwarf -- ./program chain 200
	contains "$(folded perf.data --symbols basic)" ";main;serve;render "
	equal "$(counts perf.data)" "$(perf_counts)"
}

@test "several events are counted apart, alone or in a group that its leader samples" {
	record -e cpu-clock/period=1000000/u -e task-clock/period=3000000/u -- ./program chain 300
	equal "$(counts perf.data --event cpu-clock)" "$(perf_counts cpu-clock)"
	equal "$(counts perf.data --event task-clock)" "$(perf_counts task-clock)"
	run -1 sonde report perf.data --event cycles
	contains "$output" "task-clock"
	record -e '{cpu-clock,task-clock}:Su' -- ./program chain 200
	equal "$(counts perf.data --event task-clock)" "$(perf_counts task-clock)"
}

@test "an event that is no time is shown as a count" {
	record -e page-faults:u -c 1 -- ./program chain 10
	equal "$(folded perf.data | awk '{ sum += $NF } END { print sum }')" "$(perf script -F ip | wc -l)"
}

@test "a child keeps its parent's mappings until it execs another program" {
	cp "$(compile profiled.c -O1 -no-pie)" other
	record --call-graph dwarf -- ./program family 150 ./other
	equal "$(counts perf.data)" "$(perf_counts)"
	run -0 folded perf.data --symbols basic
	contains "$output" ";main;parse "
	contains "$(grep '^other;' <<<"$output")" ";main;serve;render "
	lacks "$(grep '^program;' <<<"$output")" ";serve;"
}

@test "a process that was running before perf" {
	spawn ./program chain 60000
	record --call-graph dwarf -p "$PID" -- sleep 0.3
	contains "$(folded perf.data --symbols basic)" ";main;serve;render "
	equal "$(counts perf.data)" "$(perf_counts)"
}

@test "the kernel's frames lie on top of the caller's, under perf's names" {
	need_root
	record -e cpu-clock --call-graph dwarf -- ./program kernel 200
	read -r count _ hottest < <(perf report --stdio --no-children -g none -F sample,sym | grep -m 1 '\[k\]')
	sonde report perf.data --json | holds '.functions[0] | .function == $name and .kernel and .self_samples == $count' \
		--arg name "$hottest" --argjson count "$count"
	run -1 sonde annotate perf.data "$hottest"
	contains "$output" "is in the kernel"
	[[ $(folded perf.data --symbols basic) =~ \;main\;drain\;[_a-z]*read\;.*\;vfs_read\; ]]
}

@test "a JIT's functions are named from its perf map or jitdump" {
	need_root
	for kind in map dump; do
		start_asleep "$(compile jit.c)" $kind
		jit=$PID jit_log=$LOG
		mkfifo control.$kind ack.$kind
		spawn perf record -e context-switches -c 1 --call-graph dwarf -o $kind.data -p "$jit" \
			--control fifo:control.$kind,ack.$kind
		echo ping >control.$kind
		read -r _ <ack.$kind
		kill -USR1 "$jit"
		wait_until grep -q late "$jit_log"
		wait_until all_asleep "$jit"
		kill -INT "$PID"
		wait_until has_ended "$PID"
		run -0 folded $kind.data
		rm -f "/tmp/perf-$jit.map"
		contains "$output" ";main;jit_late;rest;"
	done
}

@test "a rebuilt program is found in perf's cache, and else never lends its names" {
	record --call-graph dwarf -- ./program chain 200
	expected=$(perf_counts)
	mv program recorded
	cp "$(compile profiled.c -O1)" program
	equal "$(counts perf.data)" "$expected"
	rm -r .debug
	run -0 folded perf.data
	lacks "$output" render
	contains "$output" "$(perf buildid-list | awk '/program/ { print $1 }')"
	equal "$(counts perf.data --exe recorded)" "$expected"
}

@test "--sysroot and --debug-dir serve a file from another host" {
	record -N -- ./program chain 200
	expected=$(perf_counts)
	objcopy --only-keep-debug program program.debug
	strip program
	id=$(perf buildid-list | awk '/program/ { print $1 }')
	install -D program "root$PWD/program"
	install -D program.debug "debug/.build-id/${id:0:2}/${id:2}.debug"
	rm program
	lacks "$(folded perf.data --sysroot root)" render
	equal "$(counts perf.data --sysroot root --debug-dir debug)" "$expected"
}

@test "without build ids, a replaced file is told by its inode" {
	record -B -- ./program chain 100
	contains "$(folded perf.data)" render
	cp "$(compile profiled.c -O1)" new
	mv new program
	lacks "$(folded perf.data)" render
}

@test "lost records are counted, and unknown ones skipped" {
	need python3
	perf record --quiet -e cpu-clock:u -o - -- ./program chain 200 >perf.data
	edit lost 42 <perf.data >lost.data
	contains "$(perf script --show-lost-events -i lost.data)" "lost 42"
	sonde report lost.data --json | holds '.lost_records == 42'
	contains "$(sonde report lost.data 2>&1)" "lost 42 records"
	edit unknown <perf.data >unknown.data
	equal "$(counts unknown.data)" "$(perf_counts)"
	sonde report unknown.data --json | holds '.warnings == []'
}

@test "a truncated file gives what it holds, and a warning" {
	for output in perf.data -; do
		perf record --quiet -e cpu-clock:u -F 999 --call-graph dwarf -o $output -- ./program chain 200 >piped
		[[ $output != - ]] || mv piped perf.data
		head -c $(($(stat -c %s perf.data) / 2 | 1)) perf.data >half.data
		contains "$(warned_of truncated-perf-data half.data)" truncated
		between "$(samples half.data)" $(($(samples perf.data) * 4 / 10)) $(($(samples perf.data) * 6 / 10))
		contains "$(folded half.data)" ";main;serve;render"
	done
	head -c 50 perf.data >header.data
	run -1 sonde report header.data
	contains "${lines[-1]}" "ends before its first event"
}

@test "damaged files never crash it or make it hang" {
	need python3
	record --call-graph dwarf,256 --switch-events -- ./program family 15 ./program
	python3 "$PROGRAMS/mutate.py" perf.data 8 120
	for mutant in mutant-*; do
		[[ -e $mutant ]]
		run timeout 60 "$SONDE" report "$mutant" --symbols basic
		((status <= 1))
	done
}

@test "events that all claim one long list of counters are refused" {
	need python3
	python3 - >perf.data <<-'EOF'
		import struct, sys
		events, ids = 4000, 1 << 20
		entry = bytes(64) + struct.pack("<QQ", 104, ids)
		header = struct.pack("<8s4Q", b"PERFILE2", 104, len(entry), 104 + ids, events * len(entry))
		sys.stdout.buffer.write(header.ljust(104 + ids, b"\0") + entry * events)
	EOF
	run -1 sonde report perf.data
	contains "$output" "it has over 4096 events or 4194304 counters"
}

@test "with samples only, another view says how to record it" {
	record -- ./program chain 50
	run -1 sonde report perf.data --view off
	contains "$output" "--switch-events"
}

# bats test_tags=alone
@test "switch events alone give each thread's times, and tell preemption from sleep" {
	record -e dummy:u --switch-events -- ./program naps 300
	sonde report perf.data --json | holds '.threads[0] | .off_cpu_us - .ready_us >= 300000 and .on_cpu_us < 200000'
	cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
	record -e dummy:u --switch-events -- taskset -c "$cpu" ./program deep 300
	sonde report perf.data --json | holds '(.threads | length) == 2
		and all(.threads[]; .on_cpu_us >= 295000 and .on_cpu_us < 400000 and .ready_us > 200000)'
	run -1 sonde report perf.data --view blocked
	contains "$output" "context-switches"
}

# check_shares EVENT: with that event's stacks at the switches, the shares are the program's own.
check_shares() {
	start "$(compile shares.c)"
	record -e cpu-clock/freq=999/ -e "$1" --switch-events --call-graph dwarf,2048 \
		-m 1024 -p "$PID" -- sleep 5
	kill -TERM "$PID"
	wait_until grep -q '^read_reply' "$LOG"
	all=$(time_in perf.data wall '^server;')
	for pair in idle:wait_for_request on:compute blocked:take_lock blocked:read_reply; do
		view=${pair%:*} function=${pair#*:}
		truth=$(awk -v name="$function" '$1 == name { print $2 * 10 }' "$LOG")
		found=$(time_in perf.data wall ";${function}[; ]")
		between $((found * 1000 / all)) $((truth - 30)) $((truth + 30))
		# The rest is spent waiting for a CPU.
		at_least $(($(time_in perf.data "$view" ";${function}[; ]") + $(time_in perf.data ready ";${function}[; ]"))) \
			$((found * 9 / 10))
	done
}

# bats test_tags=alone
@test "with stacks at the switches, each function of shares.c gets its share in its view" {
	need_root
	check_shares context-switches/period=1/
}

# bats test_tags=alone
@test "likewise with the stacks of the scheduler's tracepoint" {
	need_root
	record -e sched:sched_switch -- true || skip "perf cannot record sched:sched_switch"
	check_shares sched:sched_switch
}

@test "a count is shown in each format, and the file's other events are named" {
	record -e page-faults/period=1/u -e cpu-clock/freq=999/u -g -- ./program chain 100
	faults=$(perf script -G -F event | grep -c page-faults)
	counted() { sonde report perf.data --event page-faults "$@"; }
	run -0 counted
	contains "$output" "$faults samples of page-faults"
	contains "$output" "other samples: cpu-clock"
	contains "$output" EVENTS
	counted --json | holds ".total.events == $faults and ([.functions[].self_events] | add) == $faults"
	counted -o page.html
	contains "$(<page.html)" '"event":"page-faults'
	need go
	counted -o profile.pb.gz
	contains "$(go tool pprof -top profile.pb.gz 2>&1)" "of $faults total"
}

@test "a header that can't be read is refused with the reason" {
	record -- ./program chain 20
	while IFS='|' read -r make message; do
		bash -c "$make" >bad.data
		run -1 sonde report bad.data
		contains "$output" "$message"
	done <<-'EOF'
		printf 2ELIFREP; tail -c +9 perf.data|big-endian
		echo 'Plain text, and more than a header of it'|neither a recording nor a perf.data
		head -c 40 perf.data|ends within its header
	EOF
}
