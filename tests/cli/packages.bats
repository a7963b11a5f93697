#!/usr/bin/env bats
# Split DWARF whose .dwo files were packed into a .dwp and removed.

load helpers
load names

# package COMPILER PACKER [FLAG...]: ./names and ./names.dwp, in which names.c is not the first unit.
package() {
	echo 'int other(int n) { return n * 3; }' >other.c
	"$1" -O2 -g -gsplit-dwarf "${@:3}" -c other.c "$PROGRAMS/names.c"
	rm -f names
	"$1" -pthread other.o names.o -o names
	"$2" -o names.dwp other.dwo names.dwo
	mkdir -p loose
	mv ./*.dwo loose
}

# Every thread's frames and variables are as they are with the .dwo files in place.
matches_loose_files() {
	start_asleep ./names
	look --locals "$PID"
	has_main_stack out.json
	[[ ! -s err.txt ]]
	mv out.json packed.json
	rm names.dwp
	mv loose/* .
	look --locals "$PID"
	equal "$(jq -c '[.threads[].frames]' packed.json)" "$(jq -c '[.threads[].frames]' out.json)"
}

@test "a package from dwp, of gcc's DWARF 4" {
	need dwp
	for flag in -fno-reorder-blocks-and-partition -gz; do
		package gcc dwp -gdwarf-4 "$flag"
		matches_loose_files
	done
}

@test "a package from llvm-dwp, of clang's DWARF 4 and 5" {
	need clang llvm-dwp
	for version in 4 5; do
		package clang llvm-dwp "-gdwarf-$version"
		matches_loose_files
	done
}

@test "a package is found in --debug-dir, and another build's earns a warning" {
	need dwp pkg-config
	! pkg-config --atleast-version 0.189 libdw || skip "this libdw looks for packages by itself"
	package gcc dwp -gdwarf-4 -DRENAMED
	mv names.dwp other.dwp
	package gcc dwp -gdwarf-4
	place names.dwp pool/names.dwp
	mv other.dwp names.dwp
	start_asleep ./names
	look --debug-dir pool "$PID"
	has_main_stack out.json
	look "$PID"
	holds 'any(.warnings[]; .code == "missing-debug-file")' <out.json
	lacks "$(<out.json)" impostor
}

@test "a damaged package costs only what it holds" {
	need dwp
	package gcc dwp -gdwarf-4
	cp names.dwp whole.dwp
	start_asleep ./names
	for section in .debug_cu_index .debug_str_offsets.dwo; do
		for seed in 1 2 3 4; do
			cp whole.dwp names.dwp
			damage names.dwp "$section" "$seed"
			look "$PID"
			contains "$(functions <out.json)" "pause "
		done
	done
}
