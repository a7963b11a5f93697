#!/usr/bin/env bats
# Code that a JIT describes in a perf map or a jitdump.

load helpers
load runtimes

NAMED="rest jit inner jit_outer main"

teardown() {
	[[ -z ${MAP-} ]] || rm -f "$MAP"
	end_test
}

start_jit() {
	start_asleep "$(compile jit.c)" "$1"
	MAP=/tmp/perf-$PID.map
}

names_in() {
	sonde stacks --json "$@" | functions
}

# The map is left unread, for this reason.
is_refused() {
	sonde stacks --json "$PID" >stacks.json
	contains "$(functions <stacks.json)" "rest ?? ?? main"
	holds 'any(.warnings[]; .code == "jit-file" and (.message | contains($why)))' --arg why "$1" <stacks.json
}

@test "a perf map names frames at every level, and the later entry wins" {
	start_jit map
	contains "$(names_in "$PID")" "$NAMED"
	contains "$(names_in --symbols none "$PID")" "jit inner jit_outer"
	freeze
	contains "$(names_in "$PID")" "$NAMED"
}

@test "a jitdump gives names and lines" {
	start_jit dump
	sonde stacks --json "$PID" >stacks.json
	contains "$(functions <stacks.json)" "$NAMED"
	holds '[.threads[0].frames[] | select(.file == "script.toy") | .line] == [11, 11]' <stacks.json
}

@test "in a dump and a core the names come from the files, as guesses" {
	for format in map dump; do
		start_jit "$format"
		sonde dump -o "$format.core" "$PID"
		contains "$(names_in "$format.core")" "$NAMED"
		kernel_core kernel.core
		contains "$(names_in kernel.core)" "$NAMED"
		sonde stacks --json kernel.core | holds '.threads[0].frames[] | select(.function == "jit_outer") | .guessed'
		rm -f "$MAP"
	done
}

@test "both are found inside a container" {
	cp "$(compile jit.c)" .
	for format in map dump; do
		start_contained sh -c 'cp jit /tmp && cd /tmp && exec ./jit "$1"' - "$format"
		contains "$(names_in "$PID")" "$NAMED"
	done
}

@test "code that is compiled during sampling is named" {
	for format in map dump; do
		start_jit "$format"
		local jit=$PID
		spawn "$SONDE" sample -o "$format.sonde" "$jit"
		wait_until grep -qas jit_outer "$format.sonde"
		kill -USR1 "$jit"
		wait_until grep -qa jit_late "$format.sonde"
		kill -INT "$PID"
		wait_until has_ended "$PID"
		sonde report --format folded "$format.sonde" >profile.txt
		contains "$(<profile.txt)" "main;jit_outer;jit inner;rest"
		contains "$(<profile.txt)" "main;jit_late;rest"
		rm -f "$MAP"
	done
}

@test "a perf map that another user planted is refused" {
	need_root
	start_jit map
	chown 65534 "$MAP"
	is_refused "another user"
}

@test "a perf map that an earlier process left is refused" {
	start_jit map
	touch -d '1 hour ago' "$MAP"
	is_refused "older than the process"
}

@test "a link or a FIFO in place of the perf map is refused" {
	start_jit map
	mv "$MAP" real.map
	ln -s "$PWD/real.map" "$MAP"
	is_refused "not a regular file"
	rm "$MAP"
	mkfifo "$MAP"
	is_refused "not a regular file"
}

@test "node's flags name its WebAssembly" {
	need node
	# (module (import "m" "f" (func)) (func $compiled (export "g") call 0)), with a name section.
	local script='const bytes = Buffer.from("0061736d01000000010401600000020701016d01660000030201000705010167"
		+ "00010a0601040010000b0012046e616d65010b010108636f6d70696c6564", "hex");
		function f() {
			// V8 writes out its jitdump only when the buffer is full.
			const dump = `jit-${process.pid}.dump`;
			for (let n = 0; fs.existsSync(dump) && !fs.readFileSync(dump).includes(":compiled"); )
				for (let i = 0; i < 500; i++) "filler".replace(new RegExp(`f${n++}+`, "g"), () => "");
			fs.writeSync(1, "ready\n");
			Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
		}
		(function caller() { new WebAssembly.Instance(new WebAssembly.Module(bytes), { m: { f } }).exports.g(); })();'
	for flag in --perf-basic-prof --perf-prof; do
		start_asleep node "$flag" -e "$script"
		MAP=/tmp/perf-$PID.map
		[[ $(names_in --thread "$PID" "$PID") =~ \ f\ .*compiled.*\ caller\  ]]
		rm -f "$MAP"
	done
}
