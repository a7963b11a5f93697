#!/usr/bin/env bats
# A crash's headline, cause and signature.

load helpers
load why

# crash ARGUMENT...: leaves the finding on that run of $PROGRAM, by default crashes.c, in crash.json.
crash() {
	echo "crash: $*"
	crash_core crash.core "${PROGRAM:-$(compile crashes.c)}" "$@"
	"${WRAPPER[@]}" "$SONDE" why --json crash.core >why.json
	shows why.json '.verdict == "crash"'
	jq '.findings[0]' why.json >crash.json
}

# is SIGNAL CAUSE [FUNCTION [MARK]]: MARK is the comment on the line that is to blame.
is() {
	equal "$(jq -r '"\(.signal) \(.cause)"' crash.json)" "$1 $2"
	(($# < 3)) || equal "$(jq -r .frame.function crash.json)" "$3"
	(($# < 4)) || equal "$(jq .frame.line crash.json)" "$(line_of crashes.c "/* $4 */")"
}

field() {
	jq -r ".$1 | values" crash.json
}

@test "a null pointer, in the program or under it in libc" {
	crash null
	is SIGSEGV null-pointer count_record "null store"
	equal "$(field address) $(field thread)" "0x28 $PID"
	crash null-in-libc
	is SIGSEGV null-pointer measure_name "null in libc"
}

@test "why and stacks open with the same headline, and exit with 3 only if asked" {
	crash null thread
	run -0 sonde why crash.core
	contains "${lines[0]}" "SIGSEGV, null pointer dereference at 0x28, in thread $(field thread)"
	contains "${lines[0]}" "count_record (crashes.c:$(line_of crashes.c 'null store'))"
	equal "$(sonde stacks crash.core | sed -n 1p)" "${lines[0]}"
	run -3 sonde why --fail-on crash crash.core
	shows why.json "(.findings | length) == 1 and .findings[0].thread != $PID"
}

@test "a call through null blames the caller" {
	crash null-call
	is SIGSEGV null-call notify "null call"
}

@test "bad pointers: wild, non-canonical, read-only and past the end of a file" {
	crash wild
	is SIGSEGV bad-pointer follow_wild "wild store"
	equal "$(field address)" 0x7654320
	crash poison
	is SIGSEGV bad-pointer follow_poison "poisoned store"
	crash read-only
	is SIGSEGV bad-pointer edit_literal
	contains "$(field message)" read-only
	crash bus
	is SIGBUS bad-pointer read_past_file
	contains "$(field message)" /empty
}

@test "a stack overflow gives the calls that repeat" {
	for how in "" thread altstack-abort altstack; do
		crash overflow ${how:+"$how"}
		is SIGSEGV stack-overflow
		equal "$(field 'cycle | sort | join(" ")')" "parse_item parse_list parse_value"
	done
	contains "$(sonde why crash.core | sed -n 2p)" "parse_list -> parse_value"
	crash large-frames
	is SIGSEGV stack-overflow descend
}

@test "a division by zero, by itself and behind a handler" {
	not_on_aarch64 "a division by zero is no fault"
	crash divide
	is SIGFPE divide-by-zero average division
	crash divide abort
	is SIGFPE divide-by-zero average division
}

@test "an abort and a trap" {
	crash abort
	is SIGABRT abort give_up "plain abort"
	crash trap
	is "$(by_machine SIGILL SIGTRAP)" other trap
}

@test "a failed assertion and a complaint of malloc's come with their text" {
	crash assert
	is SIGABRT assertion check_balance assertion
	equal "$(field message)" "$(<"$LOG")"
	crash double-free
	is SIGABRT heap-corruption release_twice "second free"
	equal "$(field message)" "$(<"$LOG")"
}

@test "the original fault is found behind any handler that raises again" {
	for how in again nodefer altstack abort siginfo altstack-siginfo; do
		crash null "$how"
		is SIGSEGV null-pointer count_record "null store"
		equal "$(field address) $(field handled)" "0x28 true"
	done
	crash first-bug abort
	is SIGSEGV null-pointer two_bugs
	equal "$(field address)" 0x0
	crash null-call abort
	is SIGSEGV null-call notify "null call"
	crash assert nodefer
	is SIGABRT assertion check_balance assertion
}

@test "a handler that aborts on a signal that was no fault is not taken for one" {
	crash alarm
	is SIGABRT abort abort_instead
}

@test "a live process that hangs in its fault handler has crashed" {
	start_asleep "$(compile crashes.c)" null hang
	sonde why --json "$PID" | jq '.findings[0]' >crash.json
	is SIGSEGV null-pointer count_record "null store"
}

@test "a signal from another process is not blamed on the program" {
	start "$(compile hangs.c)" idle
	kill -SEGV "$PID"
	collect_core crash.core
	judge crash.core
	shows why.json ".findings[0] | .cause == \"other\" and .address == null and .sender_pid == $BASHPID"
}

@test "uncaught C++ exceptions give their type and what()" {
	for optimisation in -O2 -O0; do
		PROGRAM=$(compile throws.cc "$optimisation")
		for scene in standard thread noexcept rethrown member override library virtual; do
			crash "$scene"
			is SIGABRT uncaught-exception
			# The C++ library has printed both, by calling what().
			equal "$(field message)" \
				"$(sed -n "s/.*instance of '\(.*\)'/\1/p" "$LOG"): $(sed -n 's/.*what():  //p' "$LOG")"
		done
	done
	crash standard
	equal "$(field frame.line)" "$(line_of throws.cc 'standard throw')"
	crash int
	equal "$(field message)" int
	crash text
	equal "$(field message)" "char const*: a bare string"
}

@test "an exception whose type is too long to write out keeps its mangled name" {
	crash_core crash.core "$(compile throws_nested.cc)"
	timeout 60 "$SONDE" why --json crash.core |
		holds '.findings[0].message | contains("1PIS_IS_I") and length < 1000'
}

@test "an exception that was caught is not called uncaught" {
	PROGRAM=$(compile throws.cc)
	crash terminate
	is SIGABRT abort
	crash abort-in-catch
	is SIGABRT abort
}

@test "stripped programs need no debug package" {
	hide_debug_files
	for PROGRAM in "$(compile crashes.c -s)" "$(compile crashes.c -s -static)"; do
		crash assert
		is SIGABRT assertion
		equal "$(field message)" "$(<"$LOG")"
		crash double-free
		is SIGABRT heap-corruption
		crash overflow
		is SIGSEGV stack-overflow
		crash null abort
		is SIGSEGV null-pointer
	done
	PROGRAM=$(compile throws.cc -s)
	crash standard
	is SIGABRT uncaught-exception
	equal "$(field message)" "std::runtime_error: no such key: port"
}

@test "a static program's own code is told from its libc" {
	PROGRAM=$(compile crashes.c -static)
	crash double-free
	is SIGABRT heap-corruption release_twice "second free"
}

@test "i386 and musl programs" {
	use_i386
	need musl-gcc
	for PROGRAM in "$(compile crashes.c)" "$(COMPILER=musl-gcc compile crashes.c)"; do
		for how in again abort siginfo; do
			crash null "$how"
			is SIGSEGV null-pointer count_record "null store"
		done
		crash overflow
		is SIGSEGV stack-overflow
		crash assert
		is SIGABRT assertion check_balance
	done
}

@test "a signature is the same for one bug across runs, and differs between bugs" {
	bugs=(null first-bug second-bug null-call overflow large-frames assert double-free abort)
	for PROGRAM in "$(compile crashes.c)" "$(compile crashes.c -s)" "$(compile crashes.c -s -static)"; do
		for bug in "${bugs[@]}"; do
			for padding in 1 700; do
				# The environment's size moves the point of the cycle at which the stack ends.
				PADDING=$(printf "%${padding}s" x) crash "$bug"
				echo "$bug $(field signature)"
			done
		done | grep -v '^crash:' | sort -u >signatures
		equal "$(cut -d ' ' -f 1 signatures | xargs)" "$(printf '%s\n' "${bugs[@]}" | sort | xargs)"
		equal "$(cut -d ' ' -f 2 signatures | sort -u | wc -l)" "${#bugs[@]}"
	done
}

@test "a signature outlasts another layout and a handler" {
	crash null
	signature=$(field signature)
	crash null abort
	equal "$(field signature)" "$signature"
	PROGRAM=$(compile crashes.c -no-pie) crash null
	equal "$(field signature)" "$signature"
}
