#!/usr/bin/env bats
# `regs`, `maps`, `modules`, `list` and `disasm`, against gdb, binutils and /proc.

load helpers
load variables

frame_of() {
	sonde "$1" --json | jq --arg function "$2" '.threads[0].frames | map(.function) | index($function)'
}

@test "regs gives gdb's values, and in a caller only those that a call preserves" {
	need gdb
	PROGRAM=$(variables_program -O2)
	crash_core core.1 "$PROGRAM" crash
	for frame in 0 3; do
		sonde regs core.1 --frame $frame --json | jq -r '.registers | to_entries[] | select(.value) | "\(.key) \(.value)"' | sort >ours.$frame
		gdb -q -nx -batch -ex "frame $frame" -ex 'info registers' "$PROGRAM" core.1 | awk '{ print $1, $2 }' | sort >theirs
		empty "$(comm -23 ours.$frame theirs)"
	done
	equal "$(wc -l <ours.0)" 17
	equal "$(cut -d ' ' -f 1 ours.3 | xargs)" 'r12 r13 r14 r15 rbp rbx rip rsp'
	run -0 sonde regs core.1 --frame 3
	contains "${lines[-1]}" 'unknown in this frame: rax'
}

@test "maps agrees with /proc" {
	start_variables -O0
	diff <(sonde maps "$PID" --json | jq -r '.mappings[] | "\(.start[2:])-\(.end[2:]) \(.permissions) \(.path // "")"') \
		<(awk '{ print $1, $2, $6 }' "/proc/$PID/maps")
	contains "$(sonde maps "$PID")" '[stack]'
}

@test "modules gives build ids, and says where symbols came from" {
	need objcopy readelf
	PROGRAM=$(variables_program -O0)
	objcopy --only-keep-debug "$PROGRAM" split.debug
	objcopy --strip-all --add-gnu-debuglink=split.debug "$PROGRAM" split
	start_asleep ./split
	id=$(readelf -n split | awk '/Build ID/ { print $3 }')
	sonde modules "$PID" --json | holds '.modules[0] | .build_id == $id and .status == "verified" and .debug_file == $debug' \
		--arg id "$id" --arg debug "$PWD/split.debug"
	run -0 sonde modules "$PID"
	contains "$output" "DWARF from $PWD/split.debug"
	contains "$output" libhelper.so
	lacks "$output" /proc/
	equal "$(sonde print "$PID" config.level)" 'config.level = -7'
}

@test "list marks the frame's line, and goes to functions and lines" {
	start_variables -O2
	line=$(line_of variables/main.c '/* sleeps */')
	run -0 sonde list "$PID" --frame "$(frame_of "$PID" leaf)"
	equal "$(grep '^=>' <<<"$output" | xargs)" "=> $line pause(); /* sleeps */"
	equal "${#lines[@]}" 12
	contains "$(sonde list "$PID" other_touch)" 'return twin + only_here'
	sonde list "$PID" other.c:3,4 --json | holds '[.lines[].text] == ["struct secret {", "\tint code;"]'
	run -1 sonde list "$PID" other.c:999
	contains "$output" 'ends before line 999'
	run -2 sonde list "$PID" other.c:4,3
	sonde list "$PID" other_touch --lines 0 --json |
		holds '.lines | length == $count' --argjson count "$(wc -l <"$PROGRAMS/variables/other.c")"
}

@test "list follows a source that has moved, and warns if it is newer than the program" {
	mkdir old
	printf '#include <stdio.h>\n#include <unistd.h>\nint main(void) { puts("ready"); fflush(stdout); pause(); }\n' >old/moved.c
	gcc -g old/moved.c -o moved
	mv old new
	start_asleep ./moved
	run -1 sonde list "$PID" main
	contains "$output" --source-map
	run -0 sonde shell "$PID" --source-map "$PWD/old=$PWD/new" -c 'list main'
	contains "$output" 'puts("ready")'
	lacks "$output" newer
	touch -d tomorrow new/moved.c
	run -0 sonde list "$PID" main --source-map "$PWD/old=$PWD/new"
	contains "$output" 'moved.c is newer than'
}

# check_listing FLAG...: main, in that build, is listed as objdump lists it.
check_listing() {
	start_variables "$@"
	objdump -d --no-show-raw-insn --disassemble=main "$PROGRAM" | grep -P '^ +[0-9a-f]+:\t' >theirs
	sonde disasm "$PID" main --json >ours.json
	equal "$(jq '.instructions | length' ours.json)" "$(wc -l <theirs)"
	equal "$(jq -r '.instructions[] | select(.target and (.text | startswith("call"))) | .text | split(" ")[-1]' ours.json)" \
		"$(sed -nE 's/.*call +[0-9a-f]+ <(.*)>/\1/p' theirs | sed -E 's/\.(constprop|isra)\.[0-9]+//')"
}

@test "disasm finds objdump's instructions and call targets" {
	need objdump
	check_listing -O0
	check_listing -O2 -fcf-protection -Wl,-z,ibtplt
	start_variables -O2 -fno-plt
	contains "$(sonde disasm "$PID" main)" '# pthread_create@got'
}

@test "disasm names an i386 program's calls through its PLT" {
	need objdump i686-linux-gnu-gcc
	[[ -e /lib/ld-linux.so.2 ]] || skip "the 32-bit C library is not installed"
	program=$(COMPILER=i686-linux-gnu-gcc compile herd.c -fPIE -pie)
	start_asleep "$program" 1
	plt_calls() { grep -oE '\w+@plt' | grep .; }
	equal "$(sonde disasm "$PID" main | plt_calls)" "$(objdump -d --disassemble=main "$program" | plt_calls)"
}

@test "disasm interleaves source, marks the pc, and gives jumps as offsets" {
	start_variables -O0
	frame=$(frame_of "$PID" sized)
	pc=$(sonde "$PID" --json | jq -r ".threads[0].frames[$frame].pc")
	run -0 sonde disasm "$PID" --frame "$frame"
	equal "${lines[0]}" sized
	contains "$(grep '^=>' <<<"$output")" "$pc"
	contains "$(grep -B 2 '^=>' <<<"$output")" leaf
	contains "$output" 'folded (inlined)'
	contains "$(tr -s ' ' <<<"$output")" "$(line_of variables/main.c 'squares[i] = i * i') squares[i] = i * i;"
	sonde disasm "$PID" sized --json | holds '.instructions
		| ([.[] | select(.text | startswith("j")) | .text | split("+")[-1]] | unique) as $jumps
		| $jumps != [] and $jumps == ([.[] | select(.jump_target) | .offset] | unique)'
	sonde disasm "$PID" sized --raw-jumps --json | holds '[.instructions[] | select(.text | startswith("j"))]
		| . != [] and all(.target as $target | .text | endswith($target))'
}

@test "disasm of stripped code starts at the pc" {
	PROGRAM=$(variables_program -O0 -s)
	start_asleep "$PROGRAM"
	run -0 sonde disasm "$PID" --frame 1
	contains "${lines[0]}" 'no known function'
	contains "${lines[1]}" '=>'
}

@test "a core gives the same views as the process that it was taken of" {
	start_variables -O2
	views=(-c 'frame leaf' -c locals -c regs -c list -c disasm -c 'x/4gx $sp' -c modules)
	sonde shell "$PID" "${views[@]}" >live.txt
	sonde maps "$PID" --json | jq -c '.mappings[] | select(.path // "" | startswith("/")) | del(.permissions)' >maps.json
	[[ -s live.txt && -s maps.json ]]
	kernel_core core.1
	sonde shell core.1 "${views[@]}" | diff live.txt -
	sonde maps core.1 --json | jq -c '.mappings[] | select(.path // "" | startswith("/")) | del(.permissions)' | diff maps.json -
}
