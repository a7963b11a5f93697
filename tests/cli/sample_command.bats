# `sample` as a command: running a program, what it prints, how it ends, and what it refuses.

load helpers
load sampling

# bats test_tags=alone
@test "a command is sampled with its children, by either back end" {
	local backend program
	program=$(compile sampled.c)
	for backend in poll auto; do
		sonde sample --backend $backend -o out -- sh -c "'$program' burn 300; sleep 0.3; true"
		between "$(time_in out on '^sampled;.*;main;burn')" 200000 350000
		at_least "$(time_in out idle '^sleep;')" 150000
		at_least "$(time_in out blocked '^sh;')" 400000
	done
}

# bats test_tags=alone
@test "short children on a crowded CPU are booked with the CPU time that they used" {
	(($(nproc --all) > 1)) || skip "sonde needs a CPU beside the crowded one"
	local backend program
	program=$(compile sampled.c)
	for backend in poll auto; do
		sonde sample --backend $backend -o out -- taskset -c 0 sh -c \
			"for i in 1 2 3 4 5 6 7 8 9 10; do '$program' burn 40 & done; wait"
		between "$(time_in out on '^sampled')" 250000 600000
		at_least "$(time_in out ready '^sampled')" 1500000
	done
}

# bats test_tags=alone
@test "CPU time in children too brief to be seen is reported as missing" {
	local program
	program=$(compile sampled.c)
	run -0 --separate-stderr sonde sample --rate 1 -o out -- sh -c "for i in \$(seq 60); do '$program' burn 5; done"
	contains "$stderr" "of CPU time is missing"
	run -0 --separate-stderr sonde sample -o out -- "$program" burn 600
	[[ $stderr != *"is missing"* ]]
}

@test "children that live for less than a tick are not lost in silence" {
	local backend
	for backend in poll auto; do
		run -0 --separate-stderr sonde sample --backend $backend --rate 20 -o out -- \
			sh -c 'sleep 0.2; for i in $(seq 40); do sleep 0.01; done'
		[[ $stderr =~ child\ processes.*unrecorded ]]
		run -0 --separate-stderr sonde sample --backend $backend -o out -- sh -c 'sleep 0.3; sleep 0.3; echo done'
		lacks "$output$stderr" unrecorded
	done
}

@test "a child whose parent has gone is followed" {
	sonde sample -o out -- sh -c "('$(compile sampled.c)' burn 200 &) | cat"
	at_least "$(time_in out on ';main;burn')" 100000
}

@test "--children follows a running process's descendants" {
	start sh -c "'$(compile herd.c)' 2; true"
	sonde sample "$PID" --duration 100ms --json | holds '[.threads[].name] == ["sh"]'
	sonde sample "$PID" --duration 100ms --json --children |
		holds '[.threads[].name] | sort == ["herd", "herd", "herd", "sh"]'
}

@test "without -o the report follows, and no file is left" {
	local program
	program=$(compile sampled.c)
	mkdir empty
	cd empty
	TMPDIR=$PWD run -0 --separate-stderr sonde sample -- "$program" burn 200
	contains "$output" burn
	empty "$(ls -A)"
	run -0 --separate-stderr sonde sample --view on --top 1 -- sh -c "'$program' burn 100; sleep 0.3"
	contains "$output" use_cpu
	lacks "$output" nanosleep
	contains "$output" "--top 0 lists all"
}

@test "the command gets its own arguments, streams, signals and limits" {
	local show='cat; echo "$1"; ulimit -n; grep -E "^Sig(Ign|Blk)" /proc/self/status; ls /proc/self/fd'
	ulimit -Sn 500
	equal "$(echo input | sonde sample -o out -- sh -c "$show" - --rate)" \
		"$(echo input | sh -c "$show" - --rate)"
	equal "$(env --ignore-signal=PIPE,INT "$SONDE" sample -o out -- grep ^SigIgn /proc/self/status)" \
		"$(env --ignore-signal=PIPE,INT grep ^SigIgn /proc/self/status)"
}

@test "a command that ends at once, or fails, still gives a recording" {
	run -0 --separate-stderr sonde sample -o out -- true
	empty "$stderr"
	sonde report out
	run -0 --separate-stderr sonde sample -o out -- sh -c 'exit 7'
	contains "$stderr" "sh exited with status 7"
	run -0 --separate-stderr sonde sample -- sh -c 'kill -KILL $$'
	contains "$stderr" "Killed"
}

@test "a command that outlasts --duration is ended, with its children" {
	sonde sample --duration 1s -o out -- sh -c 'sleep 600 & echo $! >child; wait'
	wait_until has_ended "$(<child)"
}

@test "a command that can't be run is an error, and an earlier recording is kept" {
	echo earlier >out
	run -1 --separate-stderr sonde sample -o out -- ./absent
	contains "$stderr" "cannot run ./absent: No such file"
	equal "$(<out)" earlier
	run -1 sonde sample -o new -- ./absent
	[[ ! -e new ]]
	run -1 --separate-stderr sonde sample -o absent/out -- touch ran
	contains "$stderr" "cannot write absent/out"
	[[ ! -e ran ]]
}

@test "Ctrl-C ends the sampling, and the report follows" {
	start_asleep "$(compile herd.c)" 3
	local target=$PID
	spawn env --default-signal=INT "$SONDE" sample "$target"
	wait_until grep -qs '"type":"clock"' "$(recording_of "$PID")"
	kill -INT "$PID"
	wait_until has_ended "$PID"
	contains "$(<"$LOG")" block
	lacks "$(<"$LOG")" "cut off"
}

# recording_of PID: the path of the unnamed file that it records to.
recording_of() {
	wait_until find_unnamed "$1"
}

find_unnamed() {
	find /proc/"$1"/fd -lname '*#* (deleted)' | grep .
}

@test "a terminal shows progress, and a pipe does not" {
	need script
	start_asleep "$(compile herd.c)" 3
	run -0 script -qec "'$SONDE' sample $PID --duration 600ms -o out" /dev/null
	contains "$output" "sampling 4 threads"
	contains "$output" "sonde report out"
	run -0 sonde sample "$PID" --duration 300ms -o out
	[[ $output != *sampling* ]]
}

@test "-o - writes the recording to standard output" {
	start_asleep "$(compile herd.c)" 3
	sonde sample "$PID" --duration 100ms -o - | sonde report - --format json |
		holds '.threads | length == 4'
}

@test "--timeout cuts a longer sampling short" {
	start_asleep "$(compile herd.c)" 1
	run -4 --separate-stderr sonde sample "$PID" --timeout 100ms --json
	holds '.threads | length == 2' <<<"$output"
}

@test "in the shell, report and annotate work on what was sampled" {
	start "$(compile sampled.c)" spin 1
	run -0 sonde shell "$PID" -c 'sample --duration 300ms' -c 'report --format folded' -c 'annotate spin'
	contains "$output" "thread_main;spin "
	contains "$output" 6364136223846793005
}

@test "wrong usage is refused in a line" {
	start_asleep "$(compile herd.c)" 1
	run -2 sonde sample
	run -2 sonde sample "$PID" --rate 0
	contains "$output" "--rate must be from 1 to 10000"
	run -2 sonde sample "$PID" --rate 4294967396
	run -2 sonde sample "$PID" --duration 0s
	run -2 sonde sample "$PID" --backend dtrace
	run -2 sonde sample "$PID" -- true
	run -2 sonde sample "$PID" --view on -o out
	run -2 sonde sample make all
	contains "$output" "put -- before it"
	sonde dump "$PID" -o saved.core
	run -2 sonde sample saved.core
	contains "$output" "needs a live process"
}

@test "where perf is forbidden, auto polls and perf says what to do" {
	need strace
	start_asleep "$(compile herd.c)" 1
	local forbidden=(env ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e trace=perf_event_open
		-e inject=perf_event_open:error=EACCES "$SONDE" sample "$PID" --duration 50ms)
	"${forbidden[@]}" -o out
	head -n 1 out | holds '.backend == "poll"'
	run -1 "${forbidden[@]}" --backend perf
	contains "$output" "use --backend poll"
}
