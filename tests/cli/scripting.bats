#!/usr/bin/env bats
# doc/scripting.md and doc/many-machines.md, against what the program prints.

load helpers

DOC=$TESTS/../doc

# example PAGE TEXT: the page's first block of commands that holds TEXT.
example() {
	awk -v text="$2" '/^```$/ && index(block, text) { printf "%s", block; exit }
		/^```/ { block = ""; inside = /sh$/; next } inside { block = block $0 "\n" }' "$DOC/$1" | grep .
}

run_example() {
	PID=$PID HOME=$PWD PATH=${SONDE%/*}:$PATH bash -e -o pipefail -c "$(example "$@" | sed 's/30s/300ms/')"
}

@test "the reference names every format, and every field of these documents" {
	start_asleep "$(compile deadlock.c)" 1
	{
		sonde sample --duration 200ms -o recording "$PID"
		sonde report --json recording
		sonde annotate --json recording flush_table
		run -3 sonde why --json "$PID"
		echo "$output"
		printf '%s --json\n' 'stacks --locals --source' threads 'thread ingest' regs locals \
			'print table_lock' 'x/2gx &table_lock' 'list main' 'disasm main' maps modules | sonde shell "$PID"
		kernel_core killed.core
		sonde why --json --fail-on '' killed.core
	} >documents.json
	equal "$(jq -r .format documents.json | sort -u)" "$(grep -oE 'sonde\.[a-z]+/1' "$DOC/scripting.md" | sort -u)"
	for field in $(jq -r 'del(.registers[]?) | .. | objects | keys[]' documents.json | sort -u); do
		grep -qF "\`$field\`" "$DOC/scripting.md" || echo "$field"
	done >undocumented.txt
	equal "$(<undocumented.txt)" ''
}

@test "the reference's examples" {
	start_asleep "$(compile deadlock.c)" 1
	run -0 run_example scripting.md --fail-on
	[[ ${lines[*]} =~ ^exit\ status\ 3\ ingest\ compact\ query(\ [0-9]+){3}$ ]]
}

@test "GNU parallel buckets cores by their bug" {
	need parallel
	cat >bugs.c <<-'EOF'
		#include <stdlib.h>
		void store(int *p) { *p = 1; }
		void give_up(void) { abort(); }
		int main(int argc, char **argv) { argc > 1 ? give_up() : store(NULL); }
	EOF
	gcc -g bugs.c -o bugs
	mkdir cores
	crash_core cores/1 ./bugs abort
	crash_core cores/2 ./bugs
	crash_core 'cores/3 b' ./bugs
	run -0 --separate-stderr run_example many-machines.md group_by
	equal "$(cut -f 1,3,4 <<<"$output" | xargs)" '2 null-pointer store 1 abort give_up'
	contains "${lines[1]}" cores/1
}

@test "pprof merges the profiles of two hosts" {
	need go
	start "$(compile awkward.c)" with_spinner
	run_example many-machines.md service.rec
	cp ./*.pb.gz other-host.pb.gz
	contains "$(run_example many-machines.md 'go tool')" ' spin'
}
