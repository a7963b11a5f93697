#!/usr/bin/env bats
# Virtual threads as tasks, against what the JVM itself says and the programs' sources.

load helpers
load java
load java_checks
load why

@test "JDK 21: virtual threads have jcmd's frames, their waits and their deadlocks, live and in cores" { virtual_waits 21; }
@test "JDK 25: virtual threads have jcmd's frames, their waits and their deadlocks, live and in cores" { virtual_waits 25; }

is_in_two_groups() {
	[[ $(sonde stacks --symbols none "$PID" | grep -c '^2000 virtual threads') == 2 ]]
}

@test "a crowd of virtual threads is idle, and grouped by place whether compiled or not" {
	use_jdk 25
	start_java VirtualCrowd 4000
	wait_until is_in_two_groups
	comes_to idle
	shows why.json '.summary | contains("4000 virtual threads")'
}

@test "virtual threads that move are whole or marked, and in no deadlock" {
	use_jdk 25
	start_java -Xmn2m -XX:+UseSerialGC VirtualCrowd 40 busy
	for _ in $(seq 8); do
		sonde why --json --symbols none "$PID" | holds '.verdict != "deadlock"'
		sonde stacks --json --symbols none "$PID"
	done >looks.json
	holds '[.[] | .task_stacks[.tasks[].stack]] | length >= 8 * 30, all(.[]; .end == "moved" or (.end == "outermost"
		and ([.frames[] | select(.function == "VirtualCrowd.serve")] | length) == 6))' --slurp <looks.json
}

@test "a JVM that does not track all its virtual threads says so" {
	use_jdk 25
	start_java -Djdk.trackAllThreads=false VirtualCrowd 10
	sonde stacks --json "$PID" |
		holds '(.tasks | length) == 10 and any(.warnings[]; .message | contains("trackAllThreads"))'
	sonde why --json "$PID" | holds 'any(.blind_spots[]; .message | contains("trackAllThreads"))'
}

@test "a list of virtual threads that loops gives each once, and makes the verdict unknown" {
	use_jdk 25
	start_java --add-opens=java.base/java.util.concurrent=ALL-UNNAMED LoopedRegistry
	comes_to unknown
	holds '(.tasks | length) == 1 and .blind_spots[0].code == "damaged-task-list"' <why.json
}

@test "a pinned thread that keeps the only carrier from its lock's holder is blocked" {
	use_jdk 25
	start_java -Djdk.virtualThreadScheduler.{parallelism,maxPoolSize}=1 Pinned
	comes_to blocked --for 200ms
	shows why.json '.summary | test("virtual thread [0-9]+ \"holder\" is ready to run")'
}
