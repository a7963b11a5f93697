#!/usr/bin/env bats
# Verdicts on JVMs that hang, pause or are healthy. Each program's source says which it is.

load helpers
load java
load java_checks
load why

@test "JDK 8: a wait for a result holds work up, and is named as the program called it" { waits_for_results 8; }
@test "JDK 25: a wait for a result holds work up, and is named as the program called it" { waits_for_results 25; }
@test "JDK 8: cycles through a future, a read lock, a class and a shutdown hook" { hidden_cycles 8; }
@test "JDK 25: cycles through a future, a read lock, a class and a shutdown hook" { hidden_cycles 25; }
@test "JDK 8: a service is idle when quiet, and passes a health check under load" { healthy_service 8; }
@test "JDK 25: a service is idle when quiet, and passes a health check under load" { healthy_service 25; }

@test "a pool whose only thread waits for its next job is blocked, live and in a dump" {
	use_jdk 17
	start_java Hangs starvation
	comes_to blocked
	sonde dump -o core.small "$PID"
	for target in "$PID" core.small; do
		run -0 sonde why "$target"
		contains "${lines[0]}" "\"worker\" waits in Future.get, in the middle of a pool's job, in Hangs.lambda"
	done
}

# is_stopped_for WORDS OWNER
is_stopped_for() {
	judge "$PID"
	shows why.json 'thread("bystander").wait | .what == $words and .idle == false and .owner_tid == tid($owner)' \
		--arg words "$1" --arg owner "$2" 2>/dev/null
}

@test "a thread that is stopped for a collection waits for the VM thread" {
	use_jdk 17
	start_java -XX:+UseSerialGC Pauses collection
	wait_until is_stopped_for 'a garbage collection' 'VM Thread'
}

@test "a thread that is stopped at a safepoint waits for the one that has not got there" {
	use_jdk 17
	start_java -XX:+UseSerialGC -XX:-TieredCompilation -XX:-UseCountedLoopSafepoints Pauses safepoint
	wait_until is_stopped_for "the JVM's safepoint" straggler
}
