#!/usr/bin/env bats
# How a JVM reads as text, and from outside its container.

load helpers
load java

# stack_of NAME: that thread's paragraph of $output.
stack_of() {
	awk -v RS= -v name="\"$1\"" '$1 == "Thread" && index($0, name)' <<<"$output"
}

# number_of METHOD: the number of its line on stdin.
number_of() {
	awk -v method="$1" '$2 == method || $3 == method { print $1 }' | grep .
}

@test "the text folds the JVM's own frames and threads, and --each shows them" {
	local folded
	use_jdk 17
	start_java -XX:+UseG1GC Waits
	kill -STOP "$PID"
	wait_until all_stopped
	run -0 sonde stacks "$PID"
	folded=$(stack_of entering)
	contains "$folded" "frames inside the JVM"
	lacks "$folded" libjvm
	lacks "$folded" libc
	# The JVM's frames between Java's say how the one led to the other.
	contains "$(stack_of initialiser)" InstanceKlass::
	empty "$(stack_of "G1 Service")"
	contains "$(sed -n "/of the JVM's own threads sleep/,\$p" <<<"$output" | grep '"G1 Service"')" G1ServiceThread::

	run -0 sonde stacks --each "$PID"
	lacks "$output" "inside the JVM"
	contains "$(stack_of entering)" ObjectMonitor::
	contains "$(stack_of "G1 Service")" Thread::call_run
	equal "$(number_of Waits.waitOn <<<"$folded")" "$(stack_of entering | number_of Waits.waitOn)"

	run -0 sonde stacks --thread "G1 Service" "$PID"
	contains "$output" Thread::call_run

	sonde threads --json "$PID" | holds '.threads | INDEX(.name)
		| .entering.function == "Waits.waitOn" and (.Finalizer.function | startswith("java.lang."))'
}

@test "on a narrow terminal a long method loses its package, not its name" {
	need script
	use_jdk 17
	start_java Waits
	run -0 script -qec "stty cols 80; NO_COLOR=1 '$SONDE' stacks --thread lock-a $PID" /dev/null
	contains "$output" "AbstractQueuedSynchronizer.acquire "
	lacks "$output" java.util.concurrent.locks.AbstractQueuedSynchronizer.acquire
}

@test "a JVM in a pid namespace has its thread names, and its owners by the ids outside" {
	local jvm
	use_jdk 17
	unshare --pid --fork --mount-proc true 2>/dev/null || skip "pid namespaces are not allowed"
	java_command Copier
	start unshare --pid --fork --mount-proc "${JAVA[@]}"
	jvm=$(pgrep -P "$PID")
	sonde stacks --json --symbols basic --thread waiter "$jvm" | holds '.threads[0]
		| .wait.owner_tid == $owner and .wait.object == "Copier.class"
		and any(.frames[]; .function == "Copier.queueUp")' \
		--argjson owner "$(tid_of copier "$jvm")"
}
