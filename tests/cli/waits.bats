#!/usr/bin/env bats
# Every wait is decoded: its kind, its object, its owner, and whether it is idle.

load helpers
load why

# Each thread of wait_kinds.c is named for its kind.
KINDS_ARE_AS_NAMED='(.threads | length) == 27 and
	all(.threads[]; .wait.kind == (.name | split(".")[0]))'
IDLE_AS_IT_SHOULD_BE='all(.threads[]; .wait.idle ==
	(.name | test("^(condvar|semaphore|poll|accept|sleep|signal|other.eventfd)")))'
MAIN_OWNS_THE_LOCKS='tid("signal.main") as $main | thread("join").wait.owner_tid == tid("sleep") and
	all(thread("mutex", "mutex.timed", "rwlock.read", "rwlock.write"); .wait.owner_tid == $main) and
	all(thread("condvar", "semaphore", "barrier"); .wait.owner_tid == null) and
	(thread("futex.once").wait.owner_tid | . == null or . == tid("signal.once"))'

check_waits() {
	shows "$1" "$KINDS_ARE_AS_NAMED"
	shows "$1" "$IDLE_AS_IT_SHOULD_BE"
	shows "$1" "$MAIN_OWNS_THE_LOCKS"
}

check_build() {
	start_asleep "$(compile wait_kinds.c "$@")"
	sonde stacks --json "$PID" >stacks.json
	check_waits stacks.json
}

@test "kinds, idleness and owners are the same at every symbol level" {
	start_asleep "$(compile wait_kinds.c)"
	for level in none basic full; do
		sonde stacks --json --symbols "$level" "$PID" >stacks.json
		check_waits stacks.json
		shows stacks.json 'thread("futex.once").wait.owner_tid == tid("signal.once")'
	done
}

@test "objects are named: symbols, paths, pipes, peers, the child and the timeout" {
	start_asleep "$(compile wait_kinds.c)"
	sonde threads --json "$PID" >threads.json
	shows threads.json '[thread("mutex", "rwlock.read", "rwlock.write", "condvar", "semaphore",
		"barrier", "futex.once").wait.object] ==
		["table_lock", "catalog", "catalog", "work_arrived", "tickets", "start_line", "once"]'
	shows threads.json 'all(thread("socket.tcp", "poll", "accept"); .wait.object == $peer)' \
		--arg peer "127.0.0.1:$(printed port)"
	shows threads.json '[thread("socket.unix", "file.open", "file-lock").wait.object] ==
		["service.sock", "fifo", $locked]' --arg locked "$(realpath locked)"
	fd=$(jq "$JQ_THREADS"' thread("pipe.read").wait.fd' threads.json)
	shows threads.json 'all(thread("pipe.read", "poll.select"); .wait.object == $pipe)' \
		--arg pipe "$(readlink "/proc/$PID/fd/$fd")"
	shows threads.json "thread(\"child\").wait.owner_pid == $(printed child)"
	shows threads.json "thread(\"file-lock\").wait.owner_pid == $PID"
	shows threads.json 'all(thread("sleep", "poll"); .wait.timeout_us == 3600e6) and
		[.threads[] | select(.wait.timed).name] ==
		["sleep", "mutex.timed", "condvar.timed", "semaphore.timed", "poll"]'
}

@test "threads and stacks put waits into words" {
	start_asleep "$(compile wait_kinds.c)"
	for command in threads stacks; do
		text=$(sonde "$command" "$PID")
		contains "$text" "waits for mutex table_lock, held by $PID"
		contains "$text" "is reading socket 127.0.0.1:$(printed port)"
		contains "$text" "sleeps for 1h"
	done
}

@test "a stripped program needs no debug package for libc" {
	hide_debug_files
	start_asleep "${WRAPPER[@]}" "$(compile wait_kinds.c -s)"
	"${WRAPPER[@]}" "$SONDE" stacks --json "$PID" >stacks.json
	shows stacks.json 'all(.threads[].frames[]; .file == null)'
	check_waits stacks.json
}

@test "a static program" {
	check_build -static
}

@test "a static program without a single symbol" {
	check_build -static -s
}

@test "an unoptimised program" {
	check_build -O0
}

@test "an i386 program" {
	use_i386
	check_build
	check_build -static
}

@test "a musl program, whose plain mutexes and rwlocks record no owner" {
	need musl-gcc
	start_asleep "$(COMPILER=musl-gcc compile wait_kinds.c)"
	sonde stacks --json "$PID" >stacks.json
	shows stacks.json "$KINDS_ARE_AS_NAMED"
	shows stacks.json "$IDLE_AS_IT_SHOULD_BE"
	shows stacks.json 'thread("mutex").wait | .object == "table_lock" and .owner_tid == null'
	shows stacks.json 'thread("join").wait.owner_tid == tid("sleep")'
}

@test "timed waits are still known after a stop has turned them into restart_syscall" {
	start_asleep "$(compile wait_kinds.c -s)"
	kill -STOP "$PID"
	wait_until grep -q '^State:.T' "/proc/$PID/task/$(tid_of sleep)/status"
	kill -CONT "$PID"
	wait_until all_asleep "$PID"
	sonde stacks --json --symbols none "$PID" >stacks.json
	check_waits stacks.json
	shows stacks.json '[thread("sleep", "poll", "mutex.timed").wait.syscall | sub("^ppoll"; "poll")] ==
		["clock_nanosleep", "poll", "futex"]'
}

@test "a dump keeps every wait, and a kernel's core all but what descriptors refer to" {
	start_asleep "$(compile wait_kinds.c)"
	sonde stacks --json "$PID" >live.json
	sonde dump -o dump.core "$PID"
	sonde stacks --json dump.core >dump.json
	check_waits dump.json
	kernel_core kernel.core
	sonde stacks --json kernel.core >kernel.json
	waits='[.threads[] | select(.wait.address != null or .wait.kind == "join")
		| [.tid, (.wait | .kind, .object, .owner_tid)]] | sort'
	equal "$(jq -c "$waits" kernel.json)" "$(jq -c "$waits" live.json)"
}

@test "an event loop is idle in its own poll, and blocked in any wait of a callback" {
	pkg-config --exists libuv libevent glib-2.0 || skip "libuv, libevent or GLib is not installed"
	read -ra flags < <(pkg-config --cflags --libs libuv libevent glib-2.0)
	start_asleep "$(compile event_loops.c "${flags[@]}")"
	for level in none full; do
		sonde stacks --json --symbols "$level" "$PID" >stacks.json
		shows stacks.json '[.threads[] | select(.name | contains("."))] | length == 9 and
			all(.wait.idle == (.name | endswith(".idle")))'
	done
	contains "$(sonde why "$PID")" "holding up the libuv event loop"
}

@test "a poll for a DNS reply is blocked, on the server's socket" {
	start_asleep "$(compile look_up.c)"
	for level in none full; do
		sonde stacks --json --symbols "$level" "$PID" >stacks.json
		shows stacks.json '.threads[0].wait | .kind == "socket" and .idle == false and
			.object == $server and .purpose == "a DNS reply"' --arg server "127.0.0.1:$(printed port)"
	done
}

@test "Rust's locks are told from its idle waits, and have no owner" {
	need rustc
	rustc -O "$PROGRAMS/std_locks.rs" -o locks
	strip locks -o stripped
	for program in ./stripped ./locks; do
		start "$program"
		wait_until tid_of receiver
		wait_until all_asleep "$PID"
		judge "$PID"
		shows why.json '.verdict == "blocked" and (.findings | length) == 1 and
			(.findings[0] | .owner_tid == null and (.threads | names) == ["locker"])'
	done
	for level in none full; do
		judge --symbols "$level" "$PID"
		shows why.json '[thread("locker", "waiter").wait.kind] == ["mutex", "condvar"]'
	done
}

@test "sockets are named by an IPv6 peer and by an abstract name" {
	python3 -c 'import socket; socket.create_server(("::1", 0), family=socket.AF_INET6)' || skip "no IPv6 loopback"
	start_asleep python3 -c 'if True:
		import os, socket, threading
		server = socket.create_server(("::1", 0), family=socket.AF_INET6)
		client = socket.create_connection(server.getsockname()[:2])
		local = socket.socket(socket.AF_UNIX)
		local.bind(f"\0sonde-test-{os.getpid()}")
		local.listen()
		threading.Thread(target=local.accept).start()
		print(f"port {server.getsockname()[1]}\nready", flush=True)
		client.recv(1)'
	sonde threads --json "$PID" >threads.json
	shows threads.json ".threads[0].wait.object == \"[::1]:$(printed port)\""
	shows threads.json ".threads[1].wait | .kind == \"accept\" and .object == \"@sonde-test-$PID\""
}
