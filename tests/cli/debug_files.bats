#!/usr/bin/env bats
# Debug info in each form that it is shipped in.

load helpers
load names

stripped_program() {
	cp "$(compile names.c "$@")" names
	split_debug names names.debug
}

is_fully_named() {
	look "$@" "$PID"
	has_main_stack out.json
	empty "$(<err.txt)"
}

is_nameless() {
	look "$PID"
	contains "$(functions <out.json)" "pause ?? ?? ?? "
}

has_warning() {
	holds "any(.warnings[]; .code == \"$1\")" <out.json
}

@test "a debuglink leads beside the program, into .debug and into --debug-dir" {
	stripped_program
	objcopy --add-gnu-debuglink names.debug names
	start_asleep ./names
	is_fully_named
	contains "$(sonde stacks --symbols basic --json "$PID" | functions)" "park serve main"
	mkdir .debug
	mv names.debug .debug
	is_fully_named
	mv .debug elsewhere
	is_nameless
	is_fully_named --debug-dir elsewhere
}

@test "the debug file of another build is reported and not used, by build id or by checksum" {
	for id in sha1 none; do
		stripped_program -Wl,--build-id=$id
		objcopy --add-gnu-debuglink names.debug names
		start_asleep ./names
		is_fully_named
		objcopy --only-keep-debug "$(compile names.c -Wl,--build-id=$id -DRENAMED)" names.debug
		is_nameless
		has_warning debug-file-mismatch
		rm names
	done
}

@test "a build-id tree is found in --debug-dir and in --sysroot" {
	stripped_program
	place names.debug "root/usr/lib/debug/$(build_id_path names).debug"
	start_asleep ./names
	is_nameless
	is_fully_named --debug-dir "$PROGRAMS" --debug-dir root/usr/lib/debug
	is_fully_named --sysroot root
}

@test "--exe may be the unstripped program, or just its debug file" {
	stripped_program
	start_asleep ./names
	is_fully_named --exe "$(compile names.c)"
	is_fully_named --exe names.debug
}

@test "debug files are found inside a container's root" {
	need_root
	unshare --mount true || skip "mount namespaces are not allowed here"
	stripped_program -static
	place names root/bin/names
	place names.debug "root/usr/lib/debug/$(build_id_path names).debug"
	mkdir root/old
	start_asleep unshare --mount sh -c 'mount --bind root root && cd root && pivot_root . old && exec /bin/names'
	is_fully_named
}

@test "compressed sections: zlib, the older .zdebug, and zstd" {
	for format in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$format "$(compile names.c)" $format ||
			skip "this objcopy cannot write $format"
		readelf -SW $format | grep -qE '\.zdebug_info|\.debug_info .* C '
		start_asleep ./$format
		is_fully_named
	done
}

dwz_programs() {
	need dwz
	cp "$(compile names.c)" names
	cp "$(compile names.c -O1)" sibling
	dwz "$@" names sibling
	start_asleep ./names
}

@test "dwz's shared file is found by its path or its build id, and is missed aloud" {
	dwz_programs -m shared.debug -r
	objcopy --compress-debug-sections shared.debug
	is_fully_named
	place shared.debug "tree/$(build_id_path shared.debug).debug"
	rm shared.debug
	is_fully_named --debug-dir tree
	look "$PID"
	has_warning missing-debug-file
	contains "$(<err.txt)" "$(build_id_of tree/.build-id/*/*)"
	contains "$(functions <out.json)" "park ?? ?? serve main"
}

@test "a corrupt dwz file earns a warning" {
	dwz_programs -m shared.debug -r
	objcopy --compress-debug-sections shared.debug
	damage shared.debug .debug_str 1
	look "$PID"
	has_warning bad-debug-info
	contains "$(functions <out.json)" "serve main"
}

@test "dwz's DWARF 5 supplementary file is found" {
	dwz_programs --dwarf-5 -m shared.debug -r
	is_fully_named
	rm shared.debug
	look "$PID"
	has_warning missing-debug-file
}

split_program() {
	mkdir -p objects
	(cd objects && "$1" -O2 -g -gsplit-dwarf "${@:2}" -c "$PROGRAMS/names.c")
	"$1" -pthread objects/names.o -o names
	start_asleep ./names
}

@test "split DWARF, from gcc and clang, in versions 4 and 5" {
	need clang
	for compiler in gcc clang; do
		for version in 4 5; do
			split_program $compiler -gdwarf-$version
			is_fully_named
			rm names
		done
	done
}

@test "a .dwo is also found beside the program; without it lines remain, with a warning" {
	split_program gcc
	mv objects/names.dwo .
	is_fully_named
	rm names.dwo
	look "$PID"
	has_warning missing-debug-file
	contains "$(<err.txt)" names.dwo
	contains "$(places names.c "" <out.json)" "$(promised names.c park)"
}

@test "MiniDebugInfo gives the functions" {
	need xz
	stripped_program
	objcopy --strip-debug --remove-section .comment names.debug mini
	rm names.debug
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz names
	start_asleep ./names
	contains "$(sonde stacks --json "$PID" | functions)" "pause park serve main "
}

# Opening a FIFO for reading would block, or else release the writer that waits on it.
never_opens() {
	local target=$PID
	rm "$1"
	mkfifo "$1"
	start_asleep sh -c 'echo ready; : >"$0"; echo opened' "$1"
	look "$target"
	contains "$(functions <out.json)" pause
	lacks "$(<"$LOG")" opened
}

@test "a debuglink never opens a FIFO" {
	stripped_program
	objcopy --add-gnu-debuglink names.debug names
	start_asleep ./names
	never_opens names.debug
}

@test "a dwz link never opens a FIFO" {
	dwz_programs -m "$PWD/shared.debug"
	never_opens shared.debug
}

@test "a .dwo name never opens a FIFO" {
	split_program gcc
	never_opens objects/names.dwo
}
