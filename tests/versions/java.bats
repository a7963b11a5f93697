#!/usr/bin/env bats
# The JDKs between the oldest and the newest, and the checks of those two that `make check` leaves out.
# runtimes: openjdk=8 openjdk=11 openjdk=21 openjdk=22 openjdk=23 openjdk=24 openjdk=25

load ../cli/helpers
load ../cli/java
load ../cli/java_checks
load ../cli/why

@test "JDK 11: frames equal jcmd's and waits have their owners" { every_wait 11; }
@test "JDK 22: frames equal jcmd's and waits have their owners" { every_wait 22; }
@test "JDK 23: frames equal jcmd's and waits have their owners" { every_wait 23; }
@test "JDK 24: frames equal jcmd's and waits have their owners" { every_wait 24; }

@test "JDK 11: a deadlock on monitors, beside a thread in compiled code" { monitors 11; }
@test "JDK 8: javac's frames equal jcmd's" { javac_at_work 8; }
@test "JDK 11: javac's frames equal jcmd's" { javac_at_work 11; }

@test "JDK 11: waits for results" { waits_for_results 11; }
@test "JDK 11: cycles that the JVM misses" { hidden_cycles 11; }
@test "JDK 11: a healthy service" { healthy_service 11; }
@test "JDK 17: waits for results" { waits_for_results 17; }
@test "JDK 17: cycles that the JVM misses" { hidden_cycles 17; }
@test "JDK 17: a healthy service" { healthy_service 17; }
@test "JDK 21: waits for results" { waits_for_results 21; }
@test "JDK 21: cycles that the JVM misses" { hidden_cycles 21; }
@test "JDK 21: a healthy service" { healthy_service 21; }

@test "JDK 22: virtual threads" { virtual_waits 22; }
@test "JDK 23: virtual threads" { virtual_waits 23; }
@test "JDK 24: virtual threads" { virtual_waits 24; }
@test "JDK 21: virtual threads under ZGC" { virtual_waits 21 -XX:+UseZGC; }
@test "JDK 25: virtual threads under ZGC" { virtual_waits 25 -XX:+UseZGC; }
@test "JDK 25: virtual threads under Shenandoah" { virtual_waits 25 -XX:+UseShenandoahGC; }
@test "JDK 25: virtual threads with compact headers" {
	virtual_waits 25 -XX:+UseParallelGC -XX:+UseCompactObjectHeaders -XX:-UseCompressedOops
}

@test "JDK 8: other collectors, compilers and object layouts" {
	with_options 8 '-XX:+UseConcMarkSweepGC -XX:TieredStopAtLevel=1' '-XX:+UseParallelGC -XX:-UseCompressedOops'
}

@test "JDK 11: other collectors, compilers and object layouts" {
	with_options 11 '-XX:+UseConcMarkSweepGC -XX:-TieredCompilation' '-XX:+UseSerialGC -XX:-UseCompressedOops'
}
