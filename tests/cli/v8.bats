#!/usr/bin/env bats
# JavaScript frames in node, against V8's own stack traces. SONDE_NODE names another node.

load helpers
load runtimes

NODE=${SONDE_NODE:-node}

has_maglev() {
	(($("$NODE" -p 'parseInt(process.versions.node)') >= 22))
}

# Maglev's code has no table of positions to compare, so it has a test of its own.
without_maglev() {
	! has_maglev || echo --no-maglev
}

park() {
	need "$NODE"
	# shellcheck disable=SC2046 # it may print nothing
	start_asleep "$NODE" $(without_maglev) "${@:2}" "$PROGRAMS/parked.js" "$1"
}

# The frames in TARGET have V8's files and lines, and its names in the test's own scripts. In node's
# scripts V8 also names a function after the property that it was called through.
matches_v8() {
	local comparable='map(if .[1] | startswith("node:") then .[1:] else . end)'
	sonde stacks --json "$@" >stacks.json
	equal "$(frames_in javascript <stacks.json | jq -c ".[] | $comparable")" \
		"$(jq -c "$comparable" expected.json)"
	holds '.threads[] | select(any(.frames[]; .language == "javascript"))
		| .end == "outermost" and all(.frames[]; .guessed | not)' <stacks.json
}

@test "interpreted frames lie among the native ones, down to main" {
	park interpreted
	matches_v8 "$PID"
	[[ $(functions "$PID" <stacks.json) =~ FutexEmulation.*\ park\ revive\ .*Json.*\ compare\ .*Module._compile.*node::Start.*__libc_start ]]
}

@test "builtins that V8 has mapped a second time are still its own, in a dump and a core too" {
	park interpreted
	sonde dump -o small.core "$PID"
	kernel_core kernel.core
	for core in small.core kernel.core; do
		matches_v8 "$core"
		holds '[.modules[] | {path, build_id, status}] | unique | length == (unique_by(.path) | length)' <stacks.json
	done
}

@test "every kind of string, as a name and as a source" {
	park strings
	matches_v8 "$PID"
}

@test "an async function that has been resumed" {
	park awaited
	matches_v8 "$PID"
}

@test "an ES module is named by its path" {
	park module
	matches_v8 "$PID"
}

@test "a worker thread" {
	park worker
	matches_v8 "$PID"
	frames_in javascript <stacks.json | holds "has(\"$PID\") | not"
}

@test "baseline code has lines" {
	park baseline --allow-natives-syntax --sparkplug
	matches_v8 "$PID"
	holds '[.threads[0].frames[] | select(.function == "branch") | .module] == [null]' <stacks.json
}

@test "optimised code has lines and inlined calls" {
	park optimised --allow-natives-syntax
	matches_v8 "$PID"
	holds '[.threads[0].frames[] | select(.inlined and .language == "javascript") | .function]
		== ["leaf", "branch"]' <stacks.json
}

@test "Maglev's code has its function and file, and no wrong line" {
	need "$NODE"
	has_maglev || skip "this node has no Maglev"
	park optimised --allow-natives-syntax --maglev --optimize-on-next-call-optimizes-to-maglev
	sonde stacks --json "$PID" | frames_in javascript | holds '.[] | map(select(.[0] == "trunk"))
		| . == [["trunk", $file, null]] or . == [["trunk", $file, $line]]' \
		--arg file "$PROGRAMS/parked.js" --argjson line "$(line_of parked.js 'total += branch')"
}

@test "code that grew hot with no flags: at every level, in a dump, frozen and in a core" {
	park hot
	matches_v8 --symbols none "$PID"
	matches_v8 --symbols basic "$PID"
	sonde dump -o small.core "$PID"
	matches_v8 small.core
	freeze
	matches_v8 "$PID"
	kill -CONT "$PID"
	wait_until all_asleep "$PID"
	kernel_core kernel.core
	matches_v8 kernel.core
}

@test "node in a pid namespace" {
	need "$NODE"
	cp "$PROGRAMS/parked.js" .
	start_contained sh -c 'cp parked.js /tmp && exec "$1" /tmp/parked.js interpreted' - "$NODE"
	matches_v8 "$PID"
}

@test "a thread caught at any pc shows the real calls, in each tier" {
	need "$NODE"
	local sound='.threads[0] | .end == "outermost" and ([.frames[]
		| select(.file // "" | endswith("busy.js")) | .function] | join(" ")
		| test("^(((fibonacci )*|(visit )?each )round )?spin <anonymous>$"))'
	for tier in --max-lazy --max-opt=0 --no-opt; do
		"$NODE" "$tier" -e 0 2>/dev/null || tier=--jitless
		# shellcheck disable=SC2046 # it may print nothing
		start "$NODE" $(without_maglev) "$tier" "$PROGRAMS/busy.js"
		{ looks 10 && frozen_looks 10; } | holds "map(select($sound)) | length >= 19" -s
		end_started
	done
}

@test "sample keeps JavaScript frames" {
	need "$NODE"
	start "$NODE" "$PROGRAMS/busy.js"
	sonde sample --duration 1s -o busy.sonde "$PID"
	sonde report --format folded busy.sonde >profile.txt
	grep -q 'node::Start.*;spin;round;fibonacci;fibonacci' profile.txt
}

@test "an unknown version gives a warning and native frames" {
	cat >future.c <<-'EOF'
		#include <stdio.h>
		#include <unistd.h>
		int v8dbg_TaggedSize = 8, _ZN2v88internal7Version6major_E = 99;
		int main(void) { puts("ready"); fflush(stdout); pause(); }
	EOF
	gcc future.c -o future
	start_asleep ./future
	sonde stacks --json "$PID" | holds '(.warnings[0] | .code == "unknown-runtime"
		and (.message | contains("V8 99"))) and any(.threads[0].frames[]; .function == "main")'
}
