#!/usr/bin/env bats
# A path that is not UTF-8 leads to its file again after a recording or saved JSON.

load helpers
load names

# The library's folder differs from the program's only in a byte that is no character.
start_in_odd_folders() {
	mkdir $'caf\xe9' $'caf\xe8'
	cp "$PROGRAMS"/{names_library.c,frames.h} $'caf\xe9'
	gcc -O2 -g -DLIBRARY -shared -fPIC $'caf\xe9/names_library.c' -o $'caf\xe8/part'
	gcc -O2 -g $'caf\xe9/names_library.c' $'caf\xe8/part' -o $'caf\xe9/part'
	start_asleep $'caf\xe9/part'
}

@test "saved stacks are named from files whose paths are not UTF-8" {
	start_in_odd_folders
	sonde stacks --symbols none --json "$PID" >saved.json
	holds 'first(.modules[] | select(.main)).path_bytes == $hex' <saved.json \
		--arg hex "$(printf %s "$(realpath $'caf\xe9/part')" | od -An -v -tx1 | tr -d ' \n')"
	contains "$(sonde symbolize --json saved.json 2>err.txt | functions)" "library_private library_entry main"
	[[ ! -s err.txt ]]
}

@test "and their source is found when only the saved names are left" {
	start_in_odd_folders
	sonde stacks --json "$PID" >saved.json
	rm $'caf\xe9/part' $'caf\xe8/part'
	contains "$(sonde symbolize --source saved.json)" "@entry"
}

@test "so is a recording" {
	start_in_odd_folders
	sonde sample --symbols none --duration 100ms -o run.jsonl "$PID"
	contains "$(sonde report --format folded run.jsonl 2>err.txt)" "main;library_entry;library_private"
	[[ ! -s err.txt ]]
}
