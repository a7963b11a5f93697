# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # the dollars are for jq; bats and the helpers set the variables
# The checks that are run on several JDKs, here and by `make check-versions`.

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
	holds '(.threads | INDEX(.tid)) as $carriers | .task_stacks as $stacks | (.tasks | length) == 3,
		all(.tasks[]; [$stacks[.stack].frames[].function] as $own | $own[-1] == "jdk.internal.vm.Continuation.enter"
			and $own == [$carriers["\(.tid)"].frames[].function][:$own | length])' <stacks.json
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

# results_are_awaited TARGET: of `Hangs results`.
results_are_awaited() {
	judge "$1"
	shows why.json '.verdict == "blocked" and ([.threads[] | select(.pid == $all.target.pid and .wait.idle == false and .wait.kind != "join")
			| {(.name): .wait.what}] | add) == {
			future: "Future.get", termination: "ExecutorService.awaitTermination",
			promise: "CompletableFuture.get", "promise-join": "CompletableFuture.join",
			"fork-join": "ForkJoinTask.join", permit: "Semaphore.acquire", producer: "BlockingQueue.put",
			barrier: "CyclicBarrier.await", phaser: "Phaser.arriveAndAwaitAdvance",
			latch: "CountDownLatch.await", piped: "PipedOutputStream.write", parent: "Process.waitFor",
			"sleeping-job": null, "clogged-consumer": "BlockingQueue.take" }
		and thread("future").wait.owner_tid == tid("sleeping-job")
		and (thread("parent").wait | .kind == "child" and .owner_pid == $child)' \
		--argjson child "$(pgrep -P "$PID" -x yes)"
}

waits_for_results() {
	use_jdk "$1"
	start_java Hangs results
	wait_until all_asleep "$PID"
	results_are_awaited "$PID"
	contains "$(sonde why "$PID" | grep '"yes"')" 'is writing to pipe'
	sonde dump -o core.small "$PID"
	results_are_awaited core.small
}

# has_hidden_cycles TARGET: of `Hangs deadlocks`.
has_hidden_cycles() {
	judge "$1"
	shows why.json '[.findings[] | select(.kind == "deadlock") | .threads | names] | sort == [["exiter", "hook"],
		["makes-registry", "needs-registry"], ["submitted", "submitter"], ["upgrader"]]'
}

hidden_cycles() {
	use_jdk "$1"
	start_java Hangs deadlocks
	wait_until all_asleep "$PID"
	has_hidden_cycles "$PID"
	sonde dump -o core.small "$PID"
	has_hidden_cycles core.small
}

healthy_service() {
	use_jdk "$1"
	start_java -XX:TieredStopAtLevel=1 Service
	comes_to idle
	shows why.json 'all(thread("connection", "timed-connection").wait; .kind == "socket" and .idle)
		and thread("consumer").wait.what == "BlockingQueue.take"'
	# The program's threads come first, and the JVM's fill what rows are left.
	sonde why "$PID" >why.txt
	contains "$(head -n 7 why.txt)" '"main"'
	contains "$(<why.txt)" '"timer"'
	touch load
	wait_until grep -q ^loaded "$LOG"
	sonde why --json --for 2s --fail-on blocked "$PID" >why.json ||
		shows why.json 'all(.findings[]; .kind == "starved" or .kind == "busy")'
}

# jcmd_task_frames: "ID METHOD FILE:LINE" for each frame of $PID's virtual threads, as the JVM tells it.
jcmd_task_frames() {
	"$JDK/bin/jcmd" -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC "$PID" \
		Thread.dump_to_file -format=json "$PWD/jcmd.json" >jcmd.txt
	jq -r '[.threadDump.threadContainers[].threads[] | select(.stack[-1] // "" | contains("VirtualThread.run("))]
		| sort_by(.tid | tonumber)[] | .tid as $id | .stack[] | capture("^(.*/)?(?<method>.*)[(](?<at>.*)[)]$")
		| "\($id) \(.method) \(if .at | contains(":") then .at else "-" end)"' jcmd.json
}

# sonde_task_frames: the same from `stacks --json` on stdin, less the methods that the JVM hides.
sonde_task_frames() {
	jq -r '. as $all | .tasks[] | .id as $id | $all.task_stacks[.stack].frames[]
		| select(.language == "java" and (.function | test("/0x|[.]runWith$|Continuation|Holder[.]") | not))
		| "\($id) \(.function) \(if .line then "\(.file):\(.line)" else "-" end)"'
}

# virtual_waits_are_explained TARGET: VirtualWaits.java's source says who waits for whom.
virtual_waits_are_explained() {
	sonde stacks --json --symbols basic "$1" >stacks.json
	sonde_task_frames <stacks.json | diff expected.txt - >&2
	shows stacks.json '(.tasks | INDEX(.name)) as $t
		| def waits($who; $kind; $idle): $t[$who] | .state == "waiting" and .wait.kind == $kind and .wait.idle == $idle;
		all(.tasks[]; .kind == "virtual-thread"), all(.task_stacks[]; .end == "outermost"),
		waits("sleeper"; "sleep"; true), waits("compiled"; "sleep"; true), waits("consumer"; "condvar"; true),
		waits("acceptor"; "accept"; true), waits("client"; "socket"; false), waits("connection"; "socket"; $sockets),
		waits("joiner"; "join"; false), $t.joiner.wait.owner_task == $t.sleeper.id,
		thread("platform-joiner").wait.owner_task == $t.sleeper.id,
		($t.future.wait | .what == "Future.get" and .owner_task == $t.job.id),
		$t.stranded.wait.owner_fate == "exited",
		(if $pins == 1 then $t.waiter.tid else $t.waiter.wait.object == "VirtualWaits$Mailbox" end)' \
		--argjson pins "$((VERSION < 24 ? 1 : 0))" --argjson sockets "$([[ $1 == core.full ]] && echo false || echo true)"
	judge "$1"
	shows why.json '[.findings[] | select(.kind == "deadlock") | [.threads[] as $id | $all.threads[] | select(.tid == $id)] as $threads
			| [(.tasks // [])[] as $id | $all.tasks[] | select(.id == $id).name]
				+ [$threads[] | .tid as $tid | first($all.tasks[] | select(.tid == $tid).name) // .name] | sort]
		| sort == [["audit", "transfer"], ["left", "right"], ["platform-half", "virtual-half"]]'
}

# virtual_waits VERSION [JVM-OPTION...]
virtual_waits() {
	use_jdk "$1"
	start_java -Djdk.virtualThreadScheduler.parallelism=5 "${@:2}" VirtualWaits
	jcmd_task_frames >expected.txt
	contains "$(<expected.txt)" VirtualWaits.takeBoth
	virtual_waits_are_explained "$PID"
	sonde dump -o core.small "$PID"
	virtual_waits_are_explained core.small
	(($# == 1)) || return 0
	kernel_core core.full
	virtual_waits_are_explained core.full
}
