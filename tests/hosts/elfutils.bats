#!/usr/bin/env bats
# sonde with Debian 13's elfutils and glibc in place of this machine's.

load ../cli/helpers
load roots

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_debian_root trixie libdw1t64 libc6-dbg
	local libraries=$ROOT/usr/lib/$HOSTTYPE-linux-gnu
	IN_TRIXIE=("$(echo "$libraries"/ld-linux-*.so.?)" --library-path "$libraries")
	contains "$("${IN_TRIXIE[@]}" --list "$SONDE")" "$libraries/libdw.so.1"
}

look() {
	"${IN_TRIXIE[@]}" "$SONDE" --json "$@" "$PID" >stacks.json
	holds '.warnings == []' <stacks.json
}

has_line() {
	holds 'any(.threads[].frames[]; .function == $function and .line == $line)' \
		--arg function "$1" --argjson line "$2" <stacks.json
}

@test "compressed DWARF gives lines and types: zlib, the older .zdebug, and zstd" {
	for format in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$format "$(compile deadlock.c)" $format
		start_asleep ./$format 0
		look
		has_line flush_table "$(line_of deadlock.c 'ingest waits here')"
		contains "$("${IN_TRIXIE[@]}" "$SONDE" print "$PID" table_lock.__data.__owner)" "$(tid_of ingest)"
	done
}

@test "a compressed .debug_frame unwinds" {
	start_asleep "$(compile deadlock.c -gz -fno-asynchronous-unwind-tables -fno-unwind-tables)" 0
	look
	holds 'all(.threads[]; .end == "outermost" and all(.frames[]; .guessed | not))' <stacks.json
}

@test "libc6-dbg gives lines" {
	start_asleep "${IN_TRIXIE[@]}" "$(compile deadlock.c)" 0
	look --debug-dir "$ROOT/usr/lib/debug"
	holds 'any(.threads[1].frames[]; .function == "start_thread" and (.file | endswith("pthread_create.c")) and .line > 0)' <stacks.json
}

@test "a Go program gives inlined calls, which only its DWARF has" {
	need go
	go build -o names "$PROGRAMS/names.go"
	start_asleep ./names
	look
	holds 'any(.threads[].frames[]; .inlined and .line > 0)' <stacks.json
}
