#!/usr/bin/env bats
# Verdicts on language runtimes, whose housekeeping threads must not count.

load helpers
load java
load why

@test "an idle JVM is idle" {
	use_jdk 17
	start_java Idle
	comes_to idle
}

@test "Java monitors close a cycle, beside a thread that spins" {
	use_jdk 17
	start_java Monitors
	run -3 sonde why "$PID"
	judge "$PID"
	end_started
	contains "${lines[1]}${lines[2]}" "Monitors.takeLeftFirst"
	shows why.json '.verdict == "deadlock" and (.findings[0].threads | names) == ["left", "right"] and
		thread("left").wait.kind == "monitor" and
		any(.findings[]; .kind == "busy" and any(.threads | names[]; . == "hot"))'
}

@test "a JVM's crash is the original fault, not the error reporter's abort" {
	use_jdk 17
	java_command -XX:+UseSerialGC -XX:+CreateCoredumpOnCrash Poke
	crash_core core.jvm "${JAVA[@]}"
	judge core.jvm
	shows why.json '.findings[0] | .signal == "SIGSEGV" and .final_signal == "SIGABRT" and
		.cause == "null-pointer" and .address == "0x10" and .frame.function == "Poke.poke"'
}

@test "node is idle in its event loop, and blocked in a callback" {
	need node
	start node -e 'setTimeout(() => {}, 3600e3); console.log("ready")'
	comes_to idle
	start_asleep node -e 'setTimeout(() => {
		require("fs").writeSync(1, "ready\n");
		Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
	})'
	judge "$PID"
	shows why.json ".verdict == \"blocked\" and .findings[0].threads == [$PID]"
}

@test "Python is idle on a queue or a join, and blocked on a script's lock" {
	need python3
	start_asleep python3 -c 'import queue, threading
worker = threading.Thread(target=queue.Queue().get)
worker.start()
print("ready", flush=True)
worker.join()'
	comes_to idle
	start_asleep python3 "$PROGRAMS/waits.py"
	judge "$PID"
	shows why.json ".verdict == \"blocked\" and (.findings[0].threads | length == 1 and .[0] != $PID)"
}

@test "a read of a socket with a timeout is blocked, though Java and Python make it with poll" {
	need python3
	use_jdk 17
	for language in java python; do
		if [[ $language == java ]]; then
			start_java TimedRead
		else
			start python3 "$PROGRAMS/timed_read.py"
		fi
		comes_to blocked
		shows why.json '[.threads[].wait | select(.kind == "socket") |
			[.access, .object, .timed, .idle]] == [["read", $peer, true, false]]' \
			--arg peer "127.0.0.1:$(printed port)"
	done
}

@test "a sleep in a coroutine holds up asyncio" {
	need python3
	start python3 -c 'import asyncio, time
async def handle():
    print("ready", flush=True)
    time.sleep(3600)
asyncio.run(handle())'
	comes_to blocked
	shows why.json '.threads[0].wait | .kind == "sleep" and .event_loop == "asyncio"'
}
