#!/usr/bin/env bats
# Live processes that defeat other tools.

load helpers

reaches_main() {
	contains "$(functions <stacks.json)" "$1 main "
	holds '.threads[0].end == "outermost"' <stacks.json
}

@test "a thread in state D is shown, with its kernel stack, under every policy" {
	start "$(compile awkward.c)" in_vfork
	wait_until in_state D
	for stop in auto all never; do
		sonde --stop $stop --symbols basic --json "$PID" >stacks.json
		# Without aarch64's link register, a caller that was called through a pointer is lost.
		reaches_main "$(by_machine 'vfork in_vfork' vfork)"
		holds '.threads[0] | .state == "disk" and (.kernel_frames | length > 0)' <stacks.json
	done
	contains "$(sonde "$PID")" '(kernel)'
}

@test "--timeout ends the look with status 4, and prints what was gathered" {
	start_asleep "$(compile herd.c)" 500
	run -4 --separate-stderr sonde --timeout 1us --json "$PID"
	holds '.cut_short and (.threads | length == 501) and (.threads[0].frames | length > 0)
		and any(.warnings[]; .code == "timeout")' <<<"$output"
}

@test "a process whose main thread has exited" {
	start "$(compile awkward.c)" main_exits
	wait_until in_state Z
	wait_until all_asleep "$PID"
	for stop in auto all; do
		sonde --stop $stop --json "$PID" >stacks.json
		contains "$(functions resting <stacks.json)" 'rest resting_thread start_thread'
		holds '.threads[0].state == "zombie" and .warnings == []' <stacks.json
	done
}

is_traced() {
	! grep -q $'TracerPid:\t0' /proc/"$1"/task/*/status
}

@test "a process under strace" {
	need strace
	start "$(compile awkward.c -O0)" with_spinner
	target=$PID
	spawn strace -f -p "$target"
	wait_until is_traced "$target"
	wait_until in_state S "$target"
	sonde --json "$target" >stacks.json
	reaches_main with_spinner
	sonde --stop all --json "$target" >stacks.json
	reaches_main with_spinner
	holds 'any(.warnings[]; .message | contains("traced by process \($strace)"))' --arg strace "$PID" <stacks.json
	need_perf_events
	contains "$(functions spinning <stacks.json)" 'spinning_thread start_thread'
}

@test "a process held by gdb" {
	need gdb
	start "$(compile awkward.c -O0)" with_spinner
	target=$PID
	start gdb -q -nx -batch -readnever -p "$target" -ex 'shell echo ready; exec sleep 1000'
	sonde --json "$target" >stacks.json
	reaches_main with_spinner
	contains "$(functions spinning <stacks.json)" "$(by_machine spinning_thread spin) start_thread"
	holds 'all(.threads[]; .state == "stopped")' <stacks.json
}

@test "threads that come and go are no error" {
	start "$(compile awkward.c)" churns
	for _ in {1..30}; do
		sonde --symbols basic --json "$PID"
		sonde --symbols basic --stop all --json "$PID"
	done >looks.json
	holds 'length == 60 and all(.[]; any(.threads[0].frames[]; .function == "main"))' -s <looks.json
}

@test "a process that execs in mid-look gives its stacks or a plain error" {
	start "$(compile awkward.c)" execs
	for stop in auto all; do
		for _ in {1..30}; do
			sonde --symbols basic --stop $stop --json "$PID" >>looks.json 2>>errors || equal $? 1
		done
	done
	holds 'any(.[].threads[].frames[]; .function == "execs")' -s <looks.json
	run -1 grep -v '^sonde: ' errors
	run -1 has_ended "$PID"
}

# bats test_tags=both
@test "a process that exits in mid-look gives its stacks or says so" {
	for microseconds in {0..20000..500}; do
		spawn "$(compile awkward.c)" exits_soon "$microseconds"
		sonde --stop all --json "$PID" >>looks.json 2>errors || {
			equal $? 1
			grep -E 'exited|no such process' errors
		}
	done
	jq . looks.json >/dev/null
}

@test "a process in other mount and pid namespaces" {
	need_root
	mkdir inside
	start unshare --mount --pid --fork --mount-proc sh -c \
		"mount -t tmpfs none inside && cp '$(compile awkward.c)' inside/app && exec inside/app in_thread"
	PID=$(pgrep -P "$PID")
	wait_until all_asleep "$PID"
	[[ ! -e inside/app ]]
	sonde --json "$PID" >stacks.json
	reaches_main in_thread
	holds 'any(.threads[1].frames[]; .function == "resting_thread" and .line > 0) and .threads[1].tid == $tid' \
		--argjson tid "$(tid_of resting)" <stacks.json
}

@test "an executable and a library that were deleted or replaced, for root and for a user" {
	unprivileged "$(compile awkward.c)" "$(gcc -print-file-name=libc.so.6)"
	start_asleep "${AS_USER[@]}" LD_LIBRARY_PATH="$PWD" ./awkward deep 1
	rm awkward libc.so.6
	cp "$(compile herd.c)" awkward
	cp "$(gcc -print-file-name=libm.so.6)" libc.so.6
	sonde --json "$PID" >stacks.json
	reaches_main 'pause rest recurse deep'
	"${AS_USER[@]}" ./sonde --json "$PID" >stacks.json
	reaches_main 'pause rest recurse deep'
}

@test "an executable in a memfd" {
	unprivileged "$(compile awkward.c)"
	start_asleep "${AS_USER[@]}" ./awkward from_memfd
	"${AS_USER[@]}" ./sonde --json "$PID" >stacks.json
	reaches_main rest
	holds 'any(.modules[]; .path == "/memfd:ghost")' <stacks.json
}

@test "musl, which has no unwind tables: the frames are right, and marked as guessed" {
	need musl-gcc
	for flags in -O2 -O0 -static; do
		start_asleep "$(COMPILER=musl-gcc compile awkward.c $flags)" in_thread
		sonde --symbols basic --json "$PID" >stacks.json
		contains "$(functions <stacks.json)" 'pause in_thread main '
		contains "$(functions resting <stacks.json)" 'pause rest resting_thread '
		holds 'all(.threads[].frames[]; .walker != "scan" or .guessed) and any(.threads[].frames[]; .guessed)' <stacks.json
		start_asleep "$(COMPILER=musl-gcc compile awkward.c $flags)" in_handler
		contains "$(sonde --json "$PID" | functions)" 'spin interrupted_spin in_handler main '
	done
}

@test "a stripped static program has the frames of its unstripped twin" {
	for flag in -O2 -O0; do
		program=$(compile awkward.c -static $flag)
		strip -o stripped "$program"
		start_asleep ./stripped deep 2
		sonde --json "$PID" >stacks.json
		holds '.threads[0] | .end == "outermost" and all(.frames[]; .function == null and (.guessed | not))' <stacks.json
		contains "$(jq -r '.threads[0].frames[].offset' stacks.json | while read -r offset; do
			printf '%x\n' $((offset - 1))
		done | addr2line -f -e "$program" | sed -n 'p;n' | xargs)" 'rest recurse recurse deep main'
		rm stripped
	done
}

@test "a 32-bit process: asleep, in a handler, running and stopped" {
	need i686-linux-gnu-gcc
	for flag in -O2 -O0; do
		program=$(COMPILER=i686-linux-gnu-gcc compile awkward.c -static $flag)
		run "$program"
		((status == 2)) || skip "this kernel runs no 32-bit programs"
		start_asleep "$program" on_alternate_stack
		sonde --json "$PID" >stacks.json
		reaches_main 'spin interrupted_spin on_alternate_stack'
		holds '.target.arch == "i386"' <stacks.json
		start "$program" with_spinner
		for stop in auto all; do
			contains "$(sonde --stop $stop --json "$PID" | functions spinning)" 'spinning_thread start_thread'
		done
	done
}

@test "a Go program" {
	need go
	go build -o threads "$PROGRAMS/threads.go"
	start_asleep ./threads
	sonde --json "$PID" >stacks.json
	contains "$(functions <stacks.json)" 'main.inner main.outer main.main runtime.main runtime.goexit'
	holds 'all(.threads[]; .end == "outermost" and all(.frames[]; .guessed | not))' <stacks.json
}

@test "a Rust program" {
	need rustc
	rustc -O -g -o threads "$PROGRAMS/threads.rs"
	start_asleep ./threads
	sonde --json "$PID" >stacks.json
	contains "$(functions <stacks.json)" ' threads::main '
	contains "$(functions worker <stacks.json)" ' threads::doze '
	holds 'all(.threads[]; .end == "outermost")' <stacks.json
}

@test "10,000 threads, with few descriptors to spare" {
	start_asleep "$(compile herd.c)" 10000
	(ulimit -n 32 && sonde --each --symbols basic "$PID") >stacks
	equal "$(grep -c '^Thread' stacks) $(grep -c ' worker ' stacks)" '10001 10000'
}

@test "a user inspects their own process, running threads too" {
	unprivileged "$(compile awkward.c)"
	start "${AS_USER[@]}" ./awkward with_spinner
	for stop in auto all; do
		"${AS_USER[@]}" ./sonde --stop $stop --json "$PID" >stacks.json
		contains "$(functions spinning <stacks.json)" 'spinning_thread start_thread'
		holds '.warnings == []' <stacks.json
	done
}

refused_because() {
	run -1 "${@:2}" ./sonde "$PID"
	equal "${#lines[@]}" 1
	contains "$output" "no permission to read process $PID: $1"
}

@test "a refusal names the rule and the remedy" {
	need_root
	unprivileged "$(compile awkward.c)"
	start ./awkward rest
	refused_because 'it belongs to another user (uid 0); be that user, or run sonde with sudo' "${AS_USER[@]}"
	refused_because 'it holds a capability that sonde lacks; give sonde CAP_SYS_PTRACE' \
		setpriv --bounding-set=-sys_ptrace
	start "${AS_USER[@]}" ./awkward undumpable
	refused_because 'it is not dumpable (it changed user' "${AS_USER[@]}"
	start setpriv --reuid=65534 --regid=1 --clear-groups ./awkward rest
	refused_because 'it runs under another group (gid 1)' "${AS_USER[@]}"
}
