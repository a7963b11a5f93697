#!/usr/bin/env bats
# `locals` and `stacks --locals`. Expected values come from tests/programs/variables and from gdb.
# bats file_tags=long

load helpers
load variables

# locals_of FUNCTION: from `stacks --locals --json` on stdin, "name=text" for each variable.
locals_of() {
	jq -r --arg function "$1" '[first(.threads[].frames[] | select(.function == $function)).locals[]
		| "\(.name)=\(.text | gsub("0x[0-9a-f]{6,} "; ""))"] | join("; ")'
}

# What the program keeps alive at any level of optimization.
check_frames() {
	sonde stacks "$1" --locals --json >stacks.json
	equal "$(locals_of sized <stacks.json)" 'count=4; squares={0, 1, 4, 9}'
	contains "$(locals_of folded <stacks.json)" 'factor=6; '
	contains "$(locals_of folded <stacks.json)" 'product=42'
	for variable in 'kept=7000; twin=1400' 'split={x = 8, y = 9}' constant=99 'buffer="on the stack"' twin=700; do
		contains "$(locals_of outer <stacks.json);" "$variable;"
	done
	contains "$(locals_of leaf <stacks.json)" 'calls=42'
	contains "$(locals_of worker <stacks.json)" 'mine=77'
}

check_build() {
	need gdb "${COMPILER:-gcc}"
	start_variables "$@"
	check_frames "$PID"
	lacks "$(<"$LOG")" disturbed
	gdb_core asleep.core
	check_frames asleep.core
	agrees_with_gdb "$PROGRAM" asleep.core 25
	crash_core crash.core "$PROGRAM" crash
	agrees_with_gdb "$PROGRAM" crash.core 25
}

@test "gcc -O0: values are the source's and gdb's, live and in cores" {
	check_build -O0
}

@test "gcc -O2: values are the source's and gdb's, live and in cores" {
	check_build -O2
}

@test "clang -O0: values are the source's and gdb's, live and in cores" {
	COMPILER=clang check_build -O0
}

@test "clang -O2: values are the source's and gdb's, live and in cores" {
	COMPILER=clang check_build -O2
}

@test "optimized values agree with gdb's in mid-statement too" {
	need gdb clang
	agrees_while_stepping "$(variables_program -O2)" 4 300
	agrees_while_stepping "$(COMPILER=clang variables_program -O2)" 4 300
}

@test "gcc -O2 with DWARF 4" {
	check_build -O2 -gdwarf-4
}

@test "clang -O2 with DWARF 4" {
	COMPILER=clang check_build -O2 -gdwarf-4
}

@test "gcc -O2 with split DWARF" {
	start_variables -O2 -gsplit-dwarf
	check_frames "$PID"
}

@test "gcc -O2 with link-time optimization" {
	start_variables -O2 -flto
	check_frames "$PID"
}

@test "a 32-bit program" {
	local lib=/usr/i686-linux-gnu/lib
	COMPILER=i686-linux-gnu-gcc check_build -O2 "-Wl,--dynamic-linker=$lib/ld-linux.so.2,-rpath=$lib"
}

@test "the stored cores of each machine give their variables" {
	need zstd
	for machine in x86_64 i386 aarch64; do
		zstd -qdf "$TESTS/cores/$machine.core.zst" -o core
		zstd -qdf "$TESTS/cores/$machine.program.zst" -o program
		run -0 sonde shell ./program core -c 'p value' -c 'p nowhere' -c 'thread 2' -c up -c 'p word == &gate'
		contains "$output" $'value = 6\nnowhere = (int * volatile) 0x0'
		contains "$output" 'word == &gate = true'
	done
}

@test "C++ frames agree with gdb" {
	need gdb g++ clang++
	for compiler in g++ clang++; do
		for level in -O0 -O2; do
			PROGRAM=$(COMPILER=$compiler compile classes.cc -std=c++17 "$level")
			start_asleep "$PROGRAM"
			gdb_core core
			agrees_with_gdb "$PROGRAM" core 5
		done
	done
}

@test "an argument that is gone comes from the caller's record, or reads <optimized out>" {
	for version in 4 5; do
		start_variables -O2 -gdwarf-$version
		equal "$(sonde stacks "$PID" --locals --json | locals_of forgetful)" 'passed=1234; lost=<optimized out>'
	done
}

@test "a caller's record is not believed across a tail call" {
	cat >tail.c <<-'EOF'
		#include <stdio.h>
		#include <unistd.h>
		__attribute__((noipa)) void last(int number) { printf("ready %d\n", number); fflush(stdout); pause(); puts(""); __asm__(""); }
		__attribute__((noipa)) void first(int number) { last(number + 1); }
		int main(void) { first(1); return 0; }
	EOF
	gcc -O2 -g tail.c -o tail
	start_asleep ./tail
	equal "$(sonde stacks "$PID" --locals --json | locals_of last)" 'number=<optimized out>'
}

@test "what a synthetic pointer leads to can be shown" {
	cat >synthetic.c <<-'EOF'
		#include <stdio.h>
		#include <unistd.h>
		static inline int twice(int *number) { puts("ready"); fflush(stdout); pause(); return 2 * *number; }
		static volatile int five = 5;
		int main(void) { int local = five; return twice(&local); }
	EOF
	gcc -O2 -g synthetic.c -o synthetic
	start_asleep ./synthetic
	prints "$PID" 'frame twice' <<-'EOF'
		number = <synthetic pointer>
		*number = 5
		number[0] = 5
	EOF
}

@test "arguments that a prologue has yet to store are not shown" {
	need gdb
	PROGRAM=$(variables_program -O0)
	gdb -q -nx -batch -ex 'break *forgetful' -ex run -ex 'gcore core' "$PROGRAM" >gdb.log 2>&1
	run -0 sonde locals core
	equal "$output" $'passed = <frame not set up>\nlost = <frame not set up>'
}

@test "a thread that may not be stopped gives no value from a register" {
	start_variables -O2
	sonde stacks "$PID" --locals --json --stop never >stacks.json
	holds '[.threads[].paused_us] | add == 0' <stacks.json
	contains "$(locals_of outer <stacks.json)" 'buffer="on the stack"'
	sonde print "$PID" --stop never '$rbx' --json | holds '.value == null and .missing == "register not captured"'
}

@test "locals shows a frame's arguments first, and marks what is shadowed" {
	start_variables -O0
	run -0 sonde shell "$PID" -c 'frame outer' -c locals
	contains "$output" $'kept = 7000\ntwin = 1400\nsplit = {x = 8, y = 9}'
	contains "$output" 'twin = 700  (shadowed)'
	sonde shell "$PID" -c 'frame outer' -c 'info args --json' | tail -n 1 |
		holds '.format == "sonde.locals/1" and [.locals[].name] == ["settings", "kept"]'
}

@test "stacks --locals puts variables under their frames" {
	start_variables -O0
	run -0 sonde stacks "$PID" --locals
	contains "$(grep -A 3 -w folded <<<"$output")" 'product = 42'
}

@test "a frame without debug information says so" {
	start_variables -O0 -g0
	run -1 sonde shell "$PID" -c 'frame outer' -c locals
	contains "$output" 'has no debug information'
}

@test "asking for variables cuts no write short" {
	start "$(compile busy_writer.c)"
	for _ in {1..10}; do
		sonde stacks "$PID" --locals >stacks.txt
		sonde regs "$PID" --thread writer >regs.txt 2>&1 || contains "$(<regs.txt)" 'has no frames'
	done
	kill -USR1 "$PID"
	wait_until grep -q synced "$LOG"
	lacks "$(<"$LOG")" short
}
