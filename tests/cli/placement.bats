#!/usr/bin/env bats
# Where each module lies, when the look of the mappings misleads.

load helpers
load names

# build [FLAG...]: makes ./odd and ./libodd.so. PROGRAM_FLAG is for the program alone.
build() {
	cp "$(compile odd_mappings.c -DLIBRARY -shared -fPIC "$@")" libodd.so
	cp "$(compile odd_mappings.c "$@" ${PROGRAM_FLAG:+"$PROGRAM_FLAG"})" odd
}

is_named() {
	look "$1"
	equal "$(places odd_mappings.c "" <out.json)" "$(promised odd_mappings.c serve main)"
	holds '.threads[0] | .end == "outermost" and all(.frames[]; .guessed | not)' <out.json
	holds '[.modules[].path | select(endswith("odd") or endswith("odd.so"))] | length == 2' <out.json
	empty "$(<err.txt)"
}

# is_named_everywhere ARGUMENT...: runs ./odd, and checks it live, in a dump and in the kernel's core.
is_named_everywhere() {
	start_asleep ./odd "$@"
	is_named "$PID"
	sonde dump -o dump.core "$PID"
	is_named dump.core
	kernel_core kernel.core
	is_named kernel.core
}

@test "a small file linked for large pages, by any linker" {
	need ld.lld mold
	for linker in bfd gold lld mold; do
		for PROGRAM_FLAG in -pie -no-pie; do
			build "-fuse-ld=$linker" -Wl,-z,max-page-size=65536
			is_named_everywhere
		done
	done
}

@test "a library that is also mapped as data, right below itself" {
	need ld.lld
	for linker in bfd lld; do
		build "-fuse-ld=$linker"
		is_named_everywhere copy
	done
}

@test "code that was moved to anonymous memory, with or without its ELF header" {
	for layout in separate-code noseparate-code; do
		for PROGRAM_FLAG in -pie -no-pie; do
			build "-Wl,-z,$layout"
			is_named_everywhere move
		done
	done
}

@test "all at once, in gdb's core" {
	need ld.lld
	build -fuse-ld=lld -Wl,-z,max-page-size=65536
	for ways in copy "copy move"; do
		# shellcheck disable=SC2086 # one argument for each way
		start_asleep ./odd $ways
		gdb_core gdb.core
		is_named gdb.core
	done
}

@test "a core without the images' headers" {
	need ld.lld
	build -fuse-ld=lld -Wl,-z,max-page-size=65536
	start_asleep ./odd copy
	echo 3 >"/proc/$PID/coredump_filter"
	kernel_core bare.core
	look bare.core
	equal "$(places odd_mappings.c "" <out.json)" "$(promised odd_mappings.c serve main)"
}

@test "moved code is named in samples" {
	build
	for backend in poll perf; do
		[[ $backend == poll ]] || need_perf_events
		sonde sample --backend "$backend" --duration 500ms -o run.jsonl -- ./odd move spin
		contains "$(sonde report --format folded run.jsonl)" ";main;serve"
	done
}

@test "node's code is named after it has moved it to large pages" {
	need node
	start node --use-largepages=silent -e 'console.log("ready"); setInterval(() => {}, 1e6)'
	wait_until in_state S
	look "$PID"
	contains "$(functions <out.json)" " uv_run "
}
