#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are for jq and sh
# Classic hangs, and healthy programs that look like them: each live, and from a dump.

load helpers
load why

NO_WAKER='.verdict == "deadlock" and .proof == "no-waker" and .findings[0].proof == "no-waker"'
CYCLE='.verdict == "deadlock" and .proof == "cycle"'
IDLE='.verdict == "idle" and .findings == [] and .blind_spots == []'

classic() {
	echo "scene: $1"
	start "$(compile classic.cc -std=c++20)" "$@"
}

case_of() {
	echo "case: $1"
	start "$(compile "cases/$1")"
}

is_judged() {
	judge "$PID" 2>/dev/null && is_true "$JQ_THREADS $1" "${@:2}" <why.json 2>/dev/null
}

# settles_as FILTER: a program says that it is ready a moment before it waits.
settles_as() {
	local give_up=$((SECONDS + 20))
	until is_judged "$@"; do
		((SECONDS < give_up)) || break
	done
	shows why.json "$@"
}

# live_and_dumped FILTER: then ends the program.
live_and_dumped() {
	settles_as "$@"
	cp why.json live.json
	sonde dump -o dump.core "$PID" >/dev/null
	judge dump.core
	shows why.json "$@"
	end_started
}

@test "waiting for a result is blocked, in the programmer's words" {
	local scene what
	while read -r scene what; do
		classic "$scene"
		live_and_dumped '.verdict == "blocked" and .findings[0].threads == [tid("subject")] and
			thread("subject").wait.what == $what and (.summary | contains($what))' --arg what "$what"
	done <<-'EOF'
		unkept-promise std::future
		short-latch std::latch
		leaked-permit std::counting_semaphore
		short-barrier std::barrier
	EOF
}

@test "a put on a full queue, a wait in a job and a join under exit hold work up" {
	classic full-queue
	live_and_dumped '.verdict == "blocked" and (.summary | contains("Queue::push"))'
	classic waiting-job
	live_and_dumped '.verdict == "blocked" and (.summary | contains("middle of a pool"))'
	classic join-at-exit
	live_and_dumped '.verdict == "blocked" and .findings[0].owner_tid == tid("worker") and
		(.threads[0].wait.amid | contains("exits"))'
}

@test "a wait that nothing is left to end is a deadlock" {
	for name in lost_wakeup.c rwlock_upgrade.c cond_destroy_at_exit.cc fork_held_libc_lock.c; do
		case_of "$name"
		live_and_dumped "$NO_WAKER"
	done
	for name in reread-behind-writer missing-party pool-lost-in-fork; do
		classic "$name"
		live_and_dumped "$NO_WAKER"
	done
}

@test "it is none where a signal's handler, another process or a timer could end it" {
	for name in await-signal await-other-process await-timer; do
		classic "$name"
		live_and_dumped "$IDLE"
	done
}

@test "nor where a handler could set a bare flag, or write to a pipe that a child has inherited" {
	for name in await-signal-by-flag await-signal-by-pipe; do
		classic "$name"
		live_and_dumped '.verdict == "blocked" and (.threads[0].wait.kind | IN("futex", "pipe"))'
	done
}

@test "a kernel's core doesn't tell of handlers, so there only locks have no waker" {
	classic await-signal
	settles_as "$IDLE"
	kernel_core signal.core
	judge signal.core
	shows why.json 'all(.findings[]; .kind == "crash")'
	case_of rwlock_upgrade.c
	settles_as "$NO_WAKER"
	kernel_core lock.core
	judge lock.core
	shows why.json "$NO_WAKER"
}

holders_are_found_in_frames() {
	for name in recursive-once localtime-in-handler; do
		start "${WRAPPER[@]}" "$(compile classic.cc -std=c++20)" "$name"
		live_and_dumped "$CYCLE"' and .findings[0].threads == [tid("subject")]'
	done
	start "${WRAPPER[@]}" "$(compile classic.cc -std=c++20)" two-statics
	live_and_dumped "$CYCLE"' and (.findings[0].threads | names) == ["left", "right"]'
	start "${WRAPPER[@]}" "$(compile cases/malloc_in_signal_handler.c)"
	live_and_dumped "$CYCLE"' and .threads[0].wait.what == "malloc'\''s lock" and
		(.summary | contains("signal handler"))'
	start "${WRAPPER[@]}" "$(compile cases/static_init_cycle.cc -s)"
	live_and_dumped "$CYCLE"
}

@test "a holder is found in frames: a once, two statics, and a handler that enters libc again" {
	holders_are_found_in_frames
}

@test "and so it is with no debug package for libc" {
	hide_debug_files
	sonde() { "${WRAPPER[@]}" "$SONDE" "$@"; }
	holders_are_found_in_frames
}

@test "a stream's lock and the loader's have owners, and names" {
	case_of stdio_lock_owner.c
	live_and_dumped '.verdict == "blocked" and .findings[0].owner_tid == .threads[1].tid and
		(.threads[0].wait | .evidence == "recorded" and (.what | contains("stream")))'
	classic constructor-joins "$(compile joining_constructor.c -shared -fPIC)"
	live_and_dumped "$CYCLE"' and any(.threads[]; .wait.what == "the loader'\''s lock")'
}

@test "OpenMP: a team between regions is idle, and one inside a region is not" {
	export OMP_WAIT_POLICY=passive
	start "$(compile teams.c -fopenmp)" at-rest
	live_and_dumped "$IDLE"
	start "$(compile teams.c -fopenmp)" one-never-arrives
	live_and_dumped '.verdict == "blocked" and (.summary | contains("OpenMP"))'
	start "$(compile teams.c -fopenmp)" team-lost-in-fork
	live_and_dumped "$NO_WAKER"
}

build_rust() {
	rustc -O -g "$PROGRAMS/$1" "${@:2}" --out-dir "$OUT"
}

@test "Rust: mutexes with no waker, a full channel, a barrier, and a receiver at rest" {
	need rustc
	program=$(fixture "$(cat "$PROGRAMS/classic.rs")" build_rust classic.rs)/classic
	start "$program" opposite-order
	live_and_dumped "$NO_WAKER"' and (.findings[0].threads | length) == 2'
	start "$program" full-channel
	live_and_dumped '.verdict == "blocked" and (.summary | contains("SyncSender::send"))'
	start "$program" short-barrier
	live_and_dumped '.verdict == "blocked" and (.summary | contains("Barrier::wait"))'
	start "$program" at-rest
	live_and_dumped "$IDLE"
}

@test "local TCP leads to the peer, with its unread bytes and its backlog" {
	need python3
	start python3 "$PROGRAMS/cases/silent_server.py"
	client=$PID server=$(pgrep -P "$PID")
	asks='.verdict == "blocked" and .findings[0].owner_pid == $server and
		(.threads[0].wait | .unread == 6 and .unsent == 0)'
	settles_as "$asks"' and (.summary | contains("in handle"))' --argjson server "$server"
	sonde dump -o client.core "$client"
	judge client.core
	shows why.json "$asks" --argjson server "$server"
	PID=$server live_and_dumped '.verdict == "blocked" and .findings[0].backlog == 2'
}

@test "two ends that both write have unsent bytes, and a socket proves no deadlock" {
	classic both-write
	settles_as '.verdict == "blocked" and (.findings[0].cycle | length) == 2 and
		all(.threads[].wait; .unsent > 0 and .unread > 0)'
}

@test "a server is idle while it waits for requests, and so is whoever supervises it" {
	for name in thread-per-connection prefork; do
		classic "$name"
		live_and_dumped "$IDLE"
	done
	start sh -c '"$0" prefork; :' "$(compile classic.cc -std=c++20)"
	live_and_dumped "$IDLE"
}

@test "curl's poll is a read with no timeout, and leads to the server" {
	need curl
	classic never-accepts
	server=$PID
	spawn curl -q -s --noproxy '*' "http://127.0.0.1:$(printed port)/"
	settles_as '.verdict == "blocked" and .findings[0].owner_pid == $server and
		(.threads[0].wait | .kind == "socket" and (.timed | not) and .backlog == 3)' \
		--argjson server "$server"
	run -3 sonde why --for 1500ms --fail-on blocked "$PID"
}

@test "a client that polls for an answer is blocked, and git leads through its helpers to the server" {
	need git python3
	start python3 -c 'import socket
listener = socket.create_server(("127.0.0.1", 0))
print(f"port {listener.getsockname()[1]}\nready", flush=True)
connection = listener.accept()[0]
while connection.recv(4096): pass'
	server=$PID
	spawn env no_proxy='*' git ls-remote "http://127.0.0.1:$(printed port)/"
	settles_as '.verdict == "blocked" and any(.threads[].wait; .kind == "socket" and .unread == 0 and
		.owner_pid == $server) and .findings[0].owner_pid == $server' --argjson server "$server"
}

@test "make and a pipeline are followed into all of their children" {
	printf 'all: a b\na:\n\t@sleep 3600\nb:\n\t@%s\n' "$(compile cases/lost_wakeup.c)" >Makefile
	start env -u MAKEFLAGS -u MAKELEVEL sh -c 'make -j2; :'
	settles_as "$NO_WAKER"' and (.findings[0].threads | names) == ["lost_wakeup"]'
	spawn sh -c 'yes | cat | sleep 3600; :'
	settles_as '.verdict == "blocked" and (.findings | length) == 1 and
		.findings[0].owner_tid == tid("sleep") and (.findings[0].threads | names) == ["cat", "sh", "yes"]'
}

@test "Node: execSync holds its loop up, and promises are said to be unseen" {
	need node
	start node -e 'console.log("ready"); require("child_process").execSync("sleep 3600")'
	live_and_dumped '.verdict == "blocked" and (.summary | contains("execSync"))'
	start node -e 'setTimeout(() => {}, 3600e3); console.log("ready")'
	settles_as '.verdict == "idle" and (.summary | contains("promises"))'
}

@test "a runtime that can't be read is a blind spot, and never idle" {
	need erl
	start erl +S 1 -noshell -eval 'io:format("ready~n"), receive never -> ok end.'
	live_and_dumped '.verdict == "unknown" and (.blind_spots[0] | .code == "unknown-runtime" and
		(.message | contains("Erlang")))'
}

@test "a handler that hangs after an abort, or spins after a fault, is a crash" {
	case_of abort_handler_mallocs.c
	live_and_dumped '.verdict == "crash" and (.findings[0] | .cause == "heap-corruption" and
		.frame.function == "release_twice" and .handled) and .findings[1].kind == "deadlock"'
	case_of spin_in_fault_handler.c
	live_and_dumped '.verdict == "crash" and (.findings[0] | .cause == "null-pointer" and
		.frame.function == "take_block" and .handled)'
}

@test "a pure virtual call, and a panic in a crate that is named like Rust's own" {
	crash_core virtual.core "$(compile cases/pure_virtual_call.cc)"
	judge virtual.core
	shows why.json '.findings[0] | .message == "pure virtual method called" and
		(.frame.function | startswith("Task::loop"))'
	need rustc
	crash_core panic.core "$(fixture "$(cat "$PROGRAMS/cases/rust_panic_demo.rs")" build_rust \
		cases/rust_panic_demo.rs -C panic=abort)/rust_panic_demo"
	judge panic.core
	shows why.json '.findings[0].frame.function == "rust_panic_demo::pick"'
}

@test "Node's running out of memory" {
	need node
	crash_core node.core node --max-old-space-size=8 -e 'for (const all = [];;) all.push([all.length])'
	judge node.core
	shows why.json '.findings[0].cause == "out-of-memory"'
}
