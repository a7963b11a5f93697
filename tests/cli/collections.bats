#!/usr/bin/env bats
# Maps, sets, optionals and Rust's containers by their contents, and `ptype`.

load helpers
load variables

check_collections() {
	start_asleep "$(compile collections.cc -std=c++17 -O0 "$@")"
	prints "$PID" 'frame main' <<-'EOF'
		local = {[1] = "one", [2] = "two"}
		ages = {["al"] = 31, ["bo"] = 7, ["cy"] = 5}
		none = {}
		twice = {[1] = 97 'a', [1] = 98 'b'}
		nested = {[1] = {2, 3}, [4] = {}}
		sorted = {1, 3, 2, 4}
		bag = {1, 2, 2}
		wide = {[8] = {n = 9}}
		hashed_twice = {[5] = 6, [5] = 6}
		hashed_bag = {7, 7}
		corner = {{x = 3, y = 4}}
		*corner = {x = 3, y = 4}
		corner->y = 4
		letter = {120 'x'}
		nothing = nullopt
		ring = {1, <damaged or changing>}
		looped = {1, 2, 3, <damaged or changing>}
		wild = {1, 2, <unreadable memory at 0x1000>}
	EOF
	run -1 sonde shell "$PID" -c 'p squares --limit 2' -c 'p nested --depth 1' -c 'p *nothing'
	equal "${lines[0]}" 'squares = {[0] = 0, [1] = 1, ...}'
	equal "${lines[1]}" 'nested = {[1] = {...}, [4] = {}}'
	contains "${lines[2]}" 'is empty'
	sonde shell "$PID" -c 'p hashed --json' -c 'p squares --json --limit 0' -c 'p squares --json' \
		-c 'p squares --json --raw' -c 'p nothing --json' -c 'locals --frame main --json' >all.json
	jq -s . all.json | holds '. as [$hashed, $all, $cut, $raw, $nothing, $frame]
		| "ready " + ([$hashed.elements[].value | tostring] | join(" ")) == "'"$(cat "$LOG")"'",
		[$all.elements[].members | map(.value)] == [range(1000) | [., . * .]],
		($cut | .count == 1000 and .truncated and (.elements | length) == 200),
		($raw.members | length) > 0 and $cut.members == $raw.members and $raw.elements == null,
		($nothing | .count == 0 and .elements == []),
		$frame.locals[0].elements[1].members[1].value == "two"'
}

@test "maps, sets and optionals from g++" {
	need g++
	check_collections
}

@test "maps, sets and optionals from clang++" {
	need clang++
	COMPILER=clang++ check_collections
}

@test "maps, sets and optionals of libc++" {
	need clang++
	home=$RUNTIMES/libcxx-14
	[[ -d $home ]] || skip "libc++ is not installed"
	COMPILER=clang++ check_collections -nostdinc++ -isystem "$home/include/c++/v1" \
		-nostdlib++ -L"$home/lib" -Wl,-rpath,"$home/lib" -lc++ -lc++abi
}

build_rust() {
	rustc -g "$PROGRAMS/collections.rs" --out-dir "$OUT"
}

@test "Rust's vectors, strings and enums" {
	need rustc
	start_asleep "$(fixture "$(cat "$PROGRAMS/collections.rs")" build_rust)/collections"
	prints "$PID" 'frame collections::main' <<-'EOF'
		numbers = {3, -4, 5}
		numbers[1] = -4
		empty = {}
		text = "héllo"
		words = {"a", ""}
		slice = {-4, 5}
		some = Some(7)
		some.__0 = 7
		none = None
		name = Some("x")
		nameless = None
		huge = Some(5)
		done = Ok({})
		shapes = {Dot, Circle(2), Rectangle {width = 3, height = 4}}
		below = Below(1)
		overlong = <damaged or changing>
	EOF
	sonde locals "$PID" --frame collections::main --json | holds '.locals | INDEX(.name)
		| (.text | .value == "héllo" and .members[0].name == "vec"),
		(.numbers | .count == 3 and .elements[2].value == 5),
		(.some | .enumerator == "Some" and .members[0].value == 7)'
	equal "$(sonde ptype "$PID" --frame collections::main some | xargs)" \
		'type = enum core::option::Option<u16> { None, Some { u16 __0; }, }'
}

@test "ptype shows what gdb's does" {
	need gdb
	start_variables -O0
	# gdb has its own names for integers, and its own spaces around stars.
	plain() { sed -E 's/(long|short) unsigned int/unsigned \1/; s/(long|short) int/\1/; s/ //g'; }
	for what in config '&config' config_t 'struct point' config.color config.corners grid 'counting[0]' config.name; do
		ours+=(-c "ptype $what")
		theirs+=(-ex "ptype $what")
	done
	sonde shell "$PID" "${ours[@]}" | plain >ours
	gdb -q -nx -batch "$PROGRAM" "${theirs[@]}" | plain | diff -u - ours
	offset=$(gdb -q -nx -batch "$PROGRAM" -ex 'p/d (long)&((config_t *)0)->corners')
	sonde ptype "$PID" config --json |
		holds ".definition.members[] | select(.name == \"corners\") | .offset == ${offset##* }"
	run -1 sonde ptype "$PID" 'struct absent'
	contains "$output" 'named "absent"'
}

@test "ptype shows a class's bases, and takes a template's name" {
	need g++
	start_asleep "$(compile classes.cc -std=c++17 -O0)"
	run -0 sonde shell "$PID" -c 'ptype box' -c 'ptype Pair<int>' -c 'ptype undefined'
	equal "${lines[0]}" 'type = class shapes::Box : shapes::Named, shapes::Sized {'
	contains "$(xargs <<<"$output")" 'type = struct Pair<int> { int first; int second; }'
	equal "${lines[-1]}" 'type = struct Undefined {<incomplete type>} *'
}
