#!/usr/bin/env bats
# Verdicts on language runtimes and servers, whose housekeeping threads must not count.
# shellcheck disable=SC2016 # the dollars are jq's

load helpers
load why

# Compilers and collectors may be at work for a while after start-up.
comes_to_rest() {
	local give_up=$((SECONDS + 30))
	until judge "$PID" && jq -e '.verdict == "idle"' why.json >/dev/null; do
		((SECONDS < give_up)) || break
	done
	shows why.json '.verdict == "idle"'
}

@test "an idle JVM is idle" {
	need java javac
	javac -d . "$PROGRAMS/Idle.java"
	start java Idle
	comes_to_rest
}

@test "Java monitors close a cycle, beside a thread that spins" {
	need java javac
	javac -d . "$PROGRAMS/Monitors.java"
	start java Monitors
	run -3 sonde why "$PID"
	judge "$PID"
	end_started
	contains "${lines[1]}${lines[2]}" "Monitors.takeLeftFirst"
	shows why.json '.verdict == "deadlock" and (.findings[0].threads | names) == ["left", "right"] and
		thread("left").wait.kind == "monitor" and
		any(.findings[]; .kind == "busy" and any(.threads | names[]; . == "hot"))'
}

@test "a JVM's crash is the original fault, not the error reporter's abort" {
	need java javac
	javac -d . "$PROGRAMS/Poke.java" 2>/dev/null
	crash_core jvm.core java -Xbatch -Xmx16m -XX:+UseSerialGC -XX:+CreateCoredumpOnCrash Poke
	judge jvm.core
	shows why.json '.findings[0] | .signal == "SIGSEGV" and .final_signal == "SIGABRT" and
		.cause == "null-pointer" and .address == "0x10" and .frame.function == "Poke.poke"'
}

@test "node is idle in its event loop, and blocked in a callback" {
	need node
	start node -e 'setTimeout(() => {}, 3600e3); console.log("ready")'
	comes_to_rest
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
	comes_to_rest
	start_asleep python3 "$PROGRAMS/waits.py"
	judge "$PID"
	shows why.json ".verdict == \"blocked\" and (.findings[0].threads | length == 1 and .[0] != $PID)"
}

@test "an idle Go program is idle" {
	need go
	GOCACHE=$SONDE_BUILD/test-programs/go-cache go build -ldflags=-s -o idle "$PROGRAMS/idle.go"
	start ./idle
	comes_to_rest
}

@test "Redis is idle, until a command sleeps" {
	need redis-server redis-cli
	spawn redis-server --port 0 --unixsocket redis.sock --save '' --enable-debug-command yes
	server=$PID
	wait_until redis-cli -s redis.sock ping
	comes_to_rest
	spawn redis-cli -s redis.sock debug sleep 600
	wait_until grep -q nanosleep "/proc/$server/wchan"
	wait_until all_asleep "$PID"
	judge "$PID"
	shows why.json ".verdict == \"blocked\" and .findings[0].owner_pid == $server and
		any(.threads[]; .wait.event_loop == \"Redis\")"
}
