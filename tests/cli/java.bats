#!/usr/bin/env bats
# Java frames, names and waits, against what the JVM itself says.
# bats file_tags=long

load helpers
load java
load java_checks
load why

@test "JDK 8: frames equal jcmd's and waits have their owners, live, frozen and in cores" { every_wait 8; }
@test "JDK 17: frames equal jcmd's and waits have their owners, live, frozen and in cores" { every_wait 17; }
@test "JDK 21: frames equal jcmd's and waits have their owners, live, frozen and in cores" { every_wait 21; }
@test "JDK 25: frames equal jcmd's and waits have their owners, live, frozen and in cores" { every_wait 25; }

@test "JDK 17: other collectors, compilers and object layouts" {
	with_options 17 '-XX:+UseParallelGC -XX:TieredStopAtLevel=1 -XX:+UseBiasedLocking' \
		'-XX:+UseSerialGC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers -Xint' \
		'-XX:+UseZGC -XX:-TieredCompilation' '-XX:+UseShenandoahGC -XX:+PreserveFramePointer'
}

@test "JDK 21: other collectors, compilers and object layouts" {
	with_options 21 '-XX:+UseParallelGC -XX:-UseCompressedOops -XX:TieredStopAtLevel=1' \
		'-XX:+UseZGC' '-XX:+UseZGC -XX:+ZGenerational -XX:+UnlockExperimentalVMOptions -XX:LockingMode=2'
}

@test "JDK 25: other collectors, compilers and object layouts" {
	with_options 25 '-XX:+UseParallelGC -XX:+UseCompactObjectHeaders -XX:TieredStopAtLevel=1' \
		'-XX:+UseSerialGC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers -XX:LockingMode=1' \
		'-XX:+UseZGC' '-XX:+UseZGC -XX:+UseCompactObjectHeaders' \
		'-XX:+UseShenandoahGC -XX:ObjectAlignmentInBytes=16 -XX:HeapBaseMinAddress=100g'
}

@test "JDK 8: a deadlock on monitors, beside a thread in compiled code" { monitors 8; }
@test "JDK 17: a deadlock on monitors, beside a thread in compiled code" { monitors 17; }
@test "JDK 21: a deadlock on monitors, beside a thread in compiled code" { monitors 21; }
@test "JDK 25: a deadlock on monitors, beside a thread in compiled code" { monitors 25; }

@test "JDK 17: javac's frames equal jcmd's, live, frozen and in cores" { javac_at_work 17; }
@test "JDK 21: javac's frames equal jcmd's, live, frozen and in cores" { javac_at_work 21; }
@test "JDK 25: javac's frames equal jcmd's, live, frozen and in cores" { javac_at_work 25; }

@test "JDK 21: a mounted virtual thread shows its frames, parked before or not" { virtual_threads 21; }
@test "JDK 25: a mounted virtual thread shows its frames, parked before or not" { virtual_threads 25; }
@test "JDK 25: likewise with ZGC" { virtual_threads 25 -XX:+UseZGC; }
