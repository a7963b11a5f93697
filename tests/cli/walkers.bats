#!/usr/bin/env bats
# Each way of finding a caller, and each way that a stack can end.

load helpers

NO_TABLES=(-fno-asynchronous-unwind-tables -fno-unwind-tables)

# look MODE [ARG...]: the stacks of that mode of awkward.c, built with FLAGS, in stacks.json.
look() {
	start_asleep "$(compile awkward.c "${FLAGS[@]}")" "$@"
	sonde --symbols basic --json "${OPTIONS[@]}" "$PID" >whole.json
	from_the_call <whole.json >stacks.json
}

# Since glibc 2.41 a blocking call has helpers of its own further in.
from_the_call() {
	jq '.threads[].frames |= map(select(.function // "" | contains("syscall_cancel") | not))'
}

need_unknown_frame_pointer() {
	not_on_aarch64 "libc saves the frame pointer, so it is never unknown"
}

# walker_of FUNCTION: how its frame was found.
walker_of() {
	jq -r --arg name "$1" 'first(.threads[].frames[] | select(.function == $name)).walker' stacks.json
}

@test "CFI leads through a signal frame to the interrupted code" {
	look in_handler
	[[ $(functions <stacks.json) == 'pause rest on_signal '*' spin interrupted_spin in_handler main '* ]]
	holds '.threads[0] | .end == "outermost" and .frames[3].signal and (.frames[4].return_address | not)' <stacks.json
	holds '.threads[0] | .frames[0].walker == "registers" and all(.frames[1:][]; .walker == "cfi")' <whole.json
}

@test "a handler on an alternate stack leads back to the thread's own" {
	look on_alternate_stack
	contains "$(functions <stacks.json)" ' spin interrupted_spin on_alternate_stack main '
}

@test "a call through null leads to its caller" {
	look calls_null
	contains "$(functions <stacks.json)" ' ?? calls_null main '
	holds '.threads[0] | .frames[4].pc == "0x0" and all(.frames[]; .guessed | not)' <stacks.json
}

@test ".debug_frame serves code without .eh_frame" {
	FLAGS=("${NO_TABLES[@]}")
	look deep 3
	contains "$(functions <stacks.json)" 'rest recurse recurse recurse deep main'
	equal "$(walker_of main)" cfi
}

@test "a thread caught anywhere, in the vdso and the PLT too, unwinds to main" {
	start "$(compile awkward.c)" reads_clock
	for _ in {1..100}; do
		sonde --stop all --symbols basic --json "$PID"
	done >looks.json
	holds 'all(.[].threads[0]; .end == "outermost" and any(.frames[]; .function == "main")
		and all(.frames[]; .guessed | not)) and any(.[].threads[0].frames[0]; .module == "[vdso]")' -s <looks.json
}

@test "the prologue gives a frame's size when its frame pointer is unknown" {
	need_unknown_frame_pointer
	need clang
	for compiler in gcc clang; do
		for flag in -O0 -fno-omit-frame-pointer; do
			FLAGS=("$flag")
			COMPILER=$compiler look deep 2
			contains "$(functions <stacks.json)" 'pause rest recurse recurse deep main'
			equal "$(walker_of recurse)" prologue
			holds '.threads[0] | .paused_us == 0 and all(.frames[]; .guessed | not)' <stacks.json
		done
	done
}

@test "a frame of no fixed size is settled by a stop, where that is harmless" {
	need_unknown_frame_pointer
	look over_stale_frames pause
	contains "$(functions <stacks.json)" 'pause stretchy over_stale_frames main'
	holds '.threads[0] | .paused_us > 0 and all(.frames[]; .guessed | not)' <stacks.json
}

@test "where a stop would harm, a scan passes over stale return addresses and says that it guessed" {
	need_unknown_frame_pointer
	for flag in -O2 -O0; do
		FLAGS=("$flag")
		look over_stale_frames epoll
		contains "$(functions <stacks.json)" 'epoll_wait stretchy over_stale_frames main'
		equal "$(walker_of over_stale_frames)" scan
		holds '.threads[0] | .paused_us == 0 and [.frames[:3][].guessed] == [false, false, true]' <stacks.json
		equal "$(<"$LOG")" ready
	done
}

@test "frame pointers serve code with no unwind tables" {
	FLAGS=(-g0 "${NO_TABLES[@]}" -fno-omit-frame-pointer)
	look deep 3
	contains "$(functions <stacks.json)" 'rest recurse recurse recurse deep main'
	equal "$(walker_of deep)" fp
	holds '.threads[0].end == "outermost"' <stacks.json
}

@test "a scan serves code with neither unwind tables nor frame pointers" {
	not_on_aarch64 "stacks are not scanned"
	FLAGS=(-g0 "${NO_TABLES[@]}")
	look deep 3
	contains "$(functions <stacks.json)" 'rest recurse recurse recurse deep main'
	equal "$(walker_of deep)" scan
}

@test "libunwind, as a second opinion, finds the same pcs" {
	not_on_aarch64 "libunwind is not used"
	for mode in in_thread on_alternate_stack; do
		look $mode
		sonde --unwinder libunwind --json "$PID" >second.json
		equal "$(jq -c '[.threads[] | [.frames[] | select(.inlined | not).pc]]' second.json)" \
			"$(jq -c '[.threads[] | [.frames[].pc]]' whole.json)"
		holds 'all(.threads[].frames[]; .walker == "registers" or .walker == "libunwind")' <second.json
	done
}

@test "a smashed stack keeps its good frames and says that it is corrupt" {
	look smashed
	equal "$(functions <stacks.json)" 'pause rest smashed'
	holds '.threads[0].end == "corrupt-stack"' <stacks.json
	contains "$(sonde "$PID")" 'the stack is corrupt from here'
}

@test "100,000 frames of recursion: the limit says so, and 0 lifts it" {
	look deep 100000
	holds '.threads[0] | .end == "frame-limit" and (.frames | length == 4096)' <whole.json
	equal "$(sonde --max-frames 0 --each --symbols basic "$PID" | grep -c ' recurse ')" 100000
	run -0 sonde --max-frames 0 "$PID"
	contains "$output" ' main '
	contains "$output" '99999 times in all'
	((${#lines[@]} < 20))
}

@test "a running thread's deep stack is copied whole" {
	start "$(compile awkward.c)" deep 50000 spinning
	sonde --max-frames 0 --each --symbols basic "$PID" >stacks
	equal "$(grep -c ' recurse ' stacks)" 50000
	lacks "$(tail stacks)" guessed
}

@test "a coroutine's stack ends at its start" {
	start_asleep "$(compile coroutine.c)"
	sonde --json "$PID" | from_the_call >stacks.json
	contains "$(functions <stacks.json)" 'pause step coroutine'
	holds '.threads[0] | .end == "outermost" and (.frames | length == 4)' <stacks.json
}
