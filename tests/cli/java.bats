#!/usr/bin/env bats
# Java frames, names and waits, against what the JVM itself says.
# bats file_tags=long

load helpers
load java

# Waits.java's source says who waits for whom.
waits_are_explained() {
	holds '(.threads | INDEX(.name)) as $t
		| def waits($who; $kind; $owner):
			$t[$who].wait | .kind == $kind and .owner_tid == $t[$owner].tid;
		$t.holder != null and $t["a name far longer than the kernel keeps: café"] != null
		and any($t["名前 🧵"].frames[]; .function == "Waits.größe𝒳")
		and waits("lock-a"; "monitor"; "lock-b") and waits("lock-b"; "monitor"; "lock-a")
		and waits("notified"; "monitor"; "notifier") and waits("notifier"; "monitor"; "notified")
		and waits("entering"; "monitor"; "holder") and waits("reader"; "monitor"; "holder")
		and waits("patient"; "monitor"; "holder") and waits("joiner"; "join"; "holder")
		and waits("waiter"; "condvar"; "") and waits("timed-waiter"; "condvar"; "")
		and waits("latched"; "condvar"; "") and waits("holder"; "sleep"; "") and waits("deep"; "sleep"; "")
		and waits("needs-class"; "monitor"; "initialiser")
		and $t["needs-class"].wait.object == "Waits$SlowToLoad.<clinit>"
		and waits("stranded"; "monitor"; "") and $t.stranded.wait.owner_fate == "exited"
		and $t.notified.wait.object == "Waits$Mailbox" and $t.notifier.wait.object == "Waits$Ledger"
		and $t.latched.wait.object == "java.util.concurrent.CountDownLatch$Sync"' <stacks.json
}

# finds_deadlocks TARGET CYCLES: CYCLES is JSON, the sorted names in each cycle.
finds_deadlocks() {
	run -3 --separate-stderr sonde why --json "$1"
	holds '(.threads | INDEX(.tid)) as $t | .verdict == "deadlock"
		and ([.findings[] | select(.kind == "deadlock") | [$t[.threads[] | tostring].name] | sort]
			| sort) == $cycles
		and [.findings[] | select(.kind == "abandoned-lock") | $t[.threads[] | tostring].name]
			== [.threads[].name | select(. == "stranded")]' --argjson cycles "$2" <<<"$output"
}

every_wait() {
	local cycles='[["lock-a", "lock-b"], ["notified", "notifier"]]' thread
	use_jdk "$1"
	start_java -XX:+UseG1GC Waits
	matches_jcmd
	waits_are_explained
	finds_deadlocks "$PID" "$cycles"
	contains "$(functions handle <stacks.json)" 'java.lang.invoke.LambdaForm$'
	run -0 sonde stacks --symbols basic --thread handle "$PID"
	contains "$output" Waits.rest
	lacks "$output" 'LambdaForm$'
	for thread in compiled deoptimised; do
		holds 'first(.threads[] | select(.name == $name)).frames | INDEX(.function // "")
			| .["Waits.inner"].inlined and .["Waits.inner"].line == $line' \
			--arg name "$thread" --argjson line "$(line_of Waits.java "inner's call")" <stacks.json
	done
	still_matches_jcmd
	waits_are_explained
	finds_deadlocks core.small "$cycles"
	finds_deadlocks core.full "$cycles"
}

@test "JDK 17: frames equal jcmd's and waits have their owners, live, frozen and in cores" { every_wait 17; }
@test "JDK 21: frames equal jcmd's and waits have their owners, live, frozen and in cores" { every_wait 21; }
@test "JDK 25: frames equal jcmd's and waits have their owners, live, frozen and in cores" { every_wait 25; }

# with_options VERSION OPTIONS...: each argument is one run's options.
with_options() {
	local options
	use_jdk "$1"
	for options in "${@:2}"; do
		echo "with $options"
		# shellcheck disable=SC2086 # several options
		start_java $options Waits
		matches_jcmd
		waits_are_explained
		teardown
	done
}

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

hot_loop_shows_its_inlined_method() {
	sonde stacks --json --thread hot "$PID" >hot.json
	holds '.threads[0].frames[0] | .function == "Monitors.hotInner" and .inlined' <hot.json 2>/dev/null
}

monitors() {
	use_jdk "$1"
	start_java Monitors
	wait_until hot_loop_shows_its_inlined_method
	in_order "$(functions <hot.json)" Monitors.hotOuter Monitors.runHot java.lang.Thread.run call_stub
	finds_deadlocks "$PID" '[["left", "right"]]'
	jcmd_frames | grep -v "^$(tid_of hot) " >expected.txt
	contains "$(<expected.txt)" Monitors.takeLeftFirst
	sonde stacks --json "$PID" | sonde_frames | grep -v "^$(tid_of hot) " | diff expected.txt -
	contains "$(sonde why --fail-on crash "$PID" | grep -m 1 '"left"')" Monitors.takeLeftFirst
}

@test "JDK 17: a deadlock on monitors, beside a thread in compiled code" { monitors 17; }
@test "JDK 21: a deadlock on monitors, beside a thread in compiled code" { monitors 21; }
@test "JDK 25: a deadlock on monitors, beside a thread in compiled code" { monitors 25; }

is_writing_to_a_pipe() {
	grep -qs pipe_write /proc/"$PID"/task/*/wchan
}

# javac stops deep in its type checker, well warmed up, once its warnings have filled a pipe.
javac_at_work() {
	use_jdk "$1"
	{
		echo 'class Big {'
		seq -f 'int f%g(java.util.List<String> l) { return l.stream().mapToInt(s -> (int) s.length()).sum(); }' 2000
		echo '}'
	} >Big.java
	mkfifo warnings
	spawn sh -c 'exec "$@" 2<>warnings' sh "$JDK/bin/javac" -J-Xmx96m -J-XX:+PerfDisableSharedMem \
		-Xlint:cast -Xmaxwarns 9999 Big.java
	wait_until is_writing_to_a_pipe
	matches_jcmd
	still_matches_jcmd
	in_order "$(functions main <stacks.json)" java.io.FileOutputStream.writeBytes \
		com.sun.tools.javac.comp.Attr.visitLambda com.sun.tools.javac.Main.main call_stub
}

@test "JDK 17: javac's frames equal jcmd's, live, frozen and in cores" { javac_at_work 17; }
@test "JDK 21: javac's frames equal jcmd's, live, frozen and in cores" { javac_at_work 21; }
@test "JDK 25: javac's frames equal jcmd's, live, frozen and in cores" { javac_at_work 25; }

all_three_read() {
	(($(grep -ls pipe_read /proc/"$PID"/task/*/wchan | wc -l) == 3))
}

# virtual_threads_are_whole TARGET
virtual_threads_are_whole() {
	local task
	sonde stacks --json --symbols basic "$1" >stacks.json
	for task in neverParked parkedBefore parkedCompiled; do
		holds 'first(.threads[] | select(any(.frames[]; .function == "Virtual.\($task)")))
			| .end == "outermost" and all(.frames[]; .guessed | not)
			and ([.frames[] | select(.function == "Virtual.descend").line]
				== [$read] + [range(99) | $descent])
			and ([.frames[].function // "" | select(test("^Virtual[.][^d]|Continuation.(enter|run)$|runWorker"))]
				== ["Virtual.go", "Virtual.\($task)", "jdk.internal.vm.Continuation.enter",
				    "jdk.internal.vm.Continuation.run", "java.util.concurrent.ForkJoinPool.runWorker"])' \
			--arg task "$task" --argjson read "$(line_of Virtual.java 'the read')" \
			--argjson descent "$(line_of Virtual.java 'the descent')" <stacks.json
	done
}

virtual_threads() {
	use_jdk "$1"
	mkfifo fifo
	start_java -Djdk.virtualThreadScheduler.parallelism=3 "${@:2}" Virtual fifo
	wait_until all_three_read
	virtual_threads_are_whole "$PID"
	sonde dump -o core.small "$PID"
	virtual_threads_are_whole core.small
}

@test "JDK 21: a mounted virtual thread shows its frames, parked before or not" { virtual_threads 21; }
@test "JDK 25: a mounted virtual thread shows its frames, parked before or not" { virtual_threads 25; }
@test "JDK 25: likewise with ZGC" { virtual_threads 25 -XX:+UseZGC; }
