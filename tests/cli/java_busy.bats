#!/usr/bin/env bats
# Java threads caught while they run, by a look and by the sampler.

load helpers
load java
load sampling

# bench/java.bench takes a thousand.
looks_reach_the_first_frame() {
	use_jdk "$1"
	start_java -XX:CompileCommand=exclude,Busy::interpreted Busy
	for _ in $(seq 50); do
		sonde stacks --json --symbols none --thread busy "$PID"
	done >looks.json
	holds '[.[].threads[0] | select(.end == "outermost")
		| [.frames[].function // "" | select(test("^(Busy.work|java.lang.Thread.run)$"))]
		| select(. == ["Busy.work", "java.lang.Thread.run"])] | length >= 48' --slurp <looks.json
}

@test "JDK 8: looks at a busy thread reach its first frame" { looks_reach_the_first_frame 8; }
@test "JDK 17: looks at a busy thread reach its first frame" { looks_reach_the_first_frame 17; }
@test "JDK 21: looks at a busy thread reach its first frame" { looks_reach_the_first_frame 21; }
@test "JDK 25: looks at a busy thread reach its first frame" { looks_reach_the_first_frame 25; }

# sampled VERSION BACKEND
sampled() {
	local whole
	use_jdk "$1"
	need_backend "$2"
	start_java Copier
	record_in_background recording --backend "$2" "$PID"
	wait_until ticks_taken recording 50
	stop_recording recording
	end_started
	whole=$(time_in recording on '^copier;.*;')
	at_least "$whole" 1
	at_least "$(time_in recording on \
		'^copier;.*java.lang.Thread.run;.*Copier.copyForEver;Copier.copy;.*long.*arraycopy')" $((whole * 8 / 10))
	at_least "$(time_in recording blocked '^waiter;.*java.lang.Thread.run;.*Copier.queueUp;')" 1
	# Before JDK 24, a monitor's first waiter wakes now and then to try it again.
	between "$(time_in recording on '^waiter;')" 0 $((whole / 50))
}

@test "JDK 17: a recording by polling keeps Java frames and the names of stubs" { sampled 17 poll; }
@test "JDK 21: so does one through perf events" { sampled 21 perf; }
@test "JDK 25: so does one through perf events" { sampled 25 perf; }

@test "a JVM that sample starts has Java frames from its first moments" {
	use_jdk 17
	java_command Copier
	record_in_background recording --rate 500 -- "${JAVA[@]}"
	wait_until grep -q Copier.copyForEver recording
	stop_recording recording
	lacks "$(<recording)" "JVM's tables"
	at_least "$(time_in recording wall ';Copier.copyForEver')" 1
}
