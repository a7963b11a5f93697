#!/usr/bin/env bats
# Target forms, options, exit codes, and the shape of the text and the JSON.

load helpers

tids() {
	jq -r '.threads[].tid' | xargs
}

# fails STATUS TEXT ARG...: sonde prints one line with that text, and nothing on standard output.
# shellcheck disable=SC2154 # run sets stderr
fails() {
	run "-$1" --separate-stderr sonde "${@:3}"
	empty "$output"
	equal "${#stderr_lines[@]}" 1
	contains "$stderr" "$2"
}

@test "a process is named by its pid, by -p or by a thread's id, with options anywhere" {
	start_asleep "$(compile awkward.c)" in_thread
	expected="$PID $(tid_of resting)"
	equal "$(sonde "$PID" --json | tids)" "$expected"
	equal "$(sonde --symbols basic --json stacks -p "$PID" | tids)" "$expected"
	equal "$(sonde threads --json "$(tid_of resting)" | tids)" "$expected"
}

@test "a core is named by its path, after its program, by ./123 or on standard input" {
	cp "$(compile awkward.c)" app
	start_asleep ./app deep 1
	gdb_core 123
	contains "$(sonde ./123 --json | functions)" 'rest recurse deep main'
	contains "$(sonde - --json <./123 | functions)" 'rest recurse deep main'
	mv app moved
	contains "$(sonde ./moved ./123 --json | functions)" 'rest recurse deep main'
}

@test "several targets give a document each, and a bad one costs only itself" {
	start_asleep "$(compile awkward.c)" rest
	first=$PID
	start_asleep "$(compile awkward.c)" rest
	run -1 --separate-stderr sonde stacks --json "$first" 99999999 "$PID"
	equal "${#lines[@]}" 2
	equal "$(tids <<<"$output")" "$first $PID"
}

@test "--children adds the descendants" {
	start sh -c "sh -c '$(compile awkward.c) rest; :'; :"
	equal "$(sonde threads --children --json "$PID" | jq -r .target.name | xargs)" 'sh sh awkward'
}

@test "--thread selects by id, name or glob" {
	start_asleep "$(compile awkward.c)" in_thread
	for selector in resting 'rest*' "$(tid_of resting)"; do
		equal "$(sonde --thread "$selector" --json "$PID" | tids)" "$(tid_of resting)"
	done
	fails 1 "no thread matches 'absent'" --thread absent "$PID"
}

@test "the stacks document has the documented fields" {
	program=$(compile awkward.c)
	start_asleep "$program" rest
	sonde --json "$PID" >stacks.json
	equal "$(wc -l <stacks.json)" 1
	holds '.format == "sonde.stacks/1" and (now - .time | fabs < 600) and .warnings == []
		and .target == {kind: "process", pid: $pid, name: "awkward", arch: "x86_64", command: "\($path) rest"}
		and (.modules[] | select(.path == $path) | .build_id == $id and .status == "verified" and .base == $base)
		and (.threads[0] | .tid == $pid and .state == "sleeping" and .paused_us == 0 and .disturbed == false
			and .kernel_frames == [] and .wait.syscall == "pause" and .end == "outermost")
		and (.threads[0].frames[] | select(.function == "rest") | .module == $path and .inlined == false
			and .language == "native" and .walker == "cfi" and .guessed == false and .line == $line)' \
		--argjson pid "$PID" --arg path "$(realpath "$program")" \
		--arg id "$(readelf -n "$program" | awk '/Build ID/ { print $3 }')" \
		--arg base "0x$(head -n 1 "/proc/$PID/maps" | cut -d- -f1)" \
		--argjson line "$(line_of awkward.c 'pause();')" <stacks.json
}

@test "threads gives each thread's state, CPU time and own function" {
	start "$(compile awkward.c)" with_spinner
	wait_until in_state S
	sonde threads --json "$PID" | holds '.format == "sonde.threads/1" and (has("modules") | not)
		and (.threads[0] | .function == "with_spinner" and .state == "sleeping" and (has("frames") | not))
		and (.threads[1] | .function == "spin" and .state == "running" and .cpu_us >= 0)'
	run -0 sonde threads "$PID"
	equal "${#lines[@]}" 3
	[[ ${lines[2]} =~ ^[0-9]+\ +spinning\ +running\ +[^\ ]+\ +spin$ ]]
}

@test "1,001 threads read as a few screens, the rarest first" {
	start_asleep "$(compile herd.c)"
	run -0 sonde "$PID"
	contains "${lines[0]}" '1001 threads'
	contains "${lines[1]}" "Thread $PID \"herd\""
	# Five kinds of wait at four depths.
	equal "$(grep -c '^50 threads "herd"' <<<"$output")" 20
	(($(wc -l <<<"$output") < 180))
	equal "$(sonde --each "$PID" | grep -c '^Thread')" 1001
}

@test "a hostile name stays text" {
	start_asleep "$(compile awkward.c)" named $'\e[2J\n) R \xff\xc2\x9b\xc3\xa9'
	for command in stacks threads; do
		run -0 sonde $command "$PID"
		contains "$output" '\x1b[2J\x0a) R \xff\xc2\x9b'$'\xc3\xa9'
		lacks "$output" $'\e'
		sonde $command --json "$PID" >document.json
		holds '.threads[0] | .name == "\u001b[2J\n) R \ufffd\u009b\u00e9" and .state == "sleeping"' <document.json
		LC_ALL=C run -1 grep '[^ -~]' document.json
	done
}

@test "colour appears only on a terminal, and not with NO_COLOR" {
	need script
	start_asleep "$(compile awkward.c)" rest
	contains "$(TERM=xterm NO_COLOR='' script -qc "$SONDE $PID" /dev/null </dev/null)" $'\e['
	lacks "$(TERM=xterm NO_COLOR=1 script -qc "$SONDE $PID" /dev/null </dev/null)" $'\e['
	lacks "$(sonde "$PID")" $'\e['
}

@test "a bad target is status 1 and one line" {
	fails 1 'no such process: 99999999; check the pid' 99999999
	fails 1 'no such process' 99999999999999999999999
	fails 1 'no such process: 0' 0
	fails 1 absent.core absent.core
	touch empty
	fails 1 empty ./empty
	fails 1 core "$PROGRAMS/herd.c"
}

@test "a zombie is said to have exited" {
	start sh -c 'sleep 0 & echo ready $!; exec sleep 1000'
	zombie=$(awk '{ print $2 }' "$LOG")
	wait_until in_state Z "$zombie"
	fails 1 "process $zombie has exited" "$zombie"
}

@test "wrong usage is status 2 and one line" {
	fails 2 'needs a TARGET' stacks
	fails 2 'needs a TARGET' </dev/null
	fails 2 'no option --jsno; did you mean --json?' 1 --jsno
	fails 2 'no option -Z' -Z 1
	fails 2 '--symbols needs a value' 1 --symbols
	fails 2 '--each takes no value' 1 --each=yes
	fails 2 "--symbols takes none, basic or full, not 'all'" --symbols all 1
	fails 2 "--max-frames takes a whole number, not '-1'" --max-frames -1 1
	fails 2 '--timeout takes a duration' --timeout soon 1
	fails 2 'did you mean stacks?' stakcs 1
	fails 2 'dump takes one TARGET' dump -p 1 -p 2
	fails 2 'a command of the shell' up
}

@test "--help lists the commands and each one's options, and --version the version" {
	run -0 sonde --help
	for command in stacks threads why dump symbolize sample report annotate shell print; do
		contains "$output" "  $command "
		contains "$(sonde $command --help)" "Usage: sonde $command "
	done
	for option in --each --thread --max-frames --symbols --stop --timeout --json; do
		contains "$(sonde stacks --help)" "$option"
	done
	[[ $(sonde --version) =~ ^sonde\ [0-9.]+$ ]]
}

@test "a full disk is an error, and a reader that leaves early is not" {
	start_asleep "$(compile herd.c)" 200
	run -1 bash -c "'$SONDE' $PID >/dev/full"
	contains "$output" 'writing the output: No space left on device'
	run -0 bash -o pipefail -c "'$SONDE' --each $PID | head -n 1"
	equal "${#lines[@]}" 1
}
