#!/usr/bin/env bats
# A dump is the last chance of the names of a file that has been deleted or replaced.

load helpers
load names

# start_pair [FLAG...]: ./main, asleep in ./libnames.so.
start_pair() {
	gcc -O2 -g -DLIBRARY -shared -fPIC "$@" "$PROGRAMS/names_library.c" -o libnames.so
	gcc -O2 -g "$@" "$PROGRAMS/names_library.c" -L. -lnames -Wl,-rpath,. -o main
	start_asleep ./main
}

is_fully_named() {
	look "$@"
	equal "$(places names_library.c "" <out.json)" \
		"$(promised names_library.c library_private@private library_entry@entry main)"
	[[ ! -s err.txt ]]
}

@test "a dump names a deleted program and a replaced library, with or without build ids" {
	need_root
	need zstd
	for id in sha1 none; do
		start_pair "-Wl,--build-id=$id" -gz
		gcc -O2 -g -DLIBRARY -DRENAMED -shared -fPIC "$PROGRAMS/names_library.c" -o newer.so
		mv newer.so libnames.so
		rm main
		sonde dump -o saved "$PID"
		end_started
		is_fully_named saved
		zstd -c saved | is_fully_named -
	done
}

@test "an ordinary user's dump names a deleted program" {
	unprivileged "$(compile names.c)"
	start_asleep "${AS_USER[@]}" ./names
	rm names
	"${AS_USER[@]}" ./sonde dump -o saved "$PID"
	look saved
	has_main_stack out.json
}

@test "a kept file that truncation has cut is missing, and gdb opens a dump that has one" {
	need gdb
	start_pair
	cp main main.copy
	rm main
	sonde dump -o saved "$PID"
	contains "$(gdb -q -nx -batch -ex bt main.copy saved 2>&1)" " main ()"
	head -c -8192 saved >short
	look short
	equal "$(module_field main status <out.json)" missing
	contains "$(<err.txt)" truncated
}
