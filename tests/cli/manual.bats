#!/usr/bin/env bats
# The manual, against what the program does.

load helpers

DOC=$TESTS/../doc

# examples PAGE: each block of commands, ended by a NUL. In a transcript, a pid becomes $PID.
examples() {
	awk '/^```/ { if (block) printf "%s%c", block, 0; block = ""; kind = substr($0, 4); next }
		kind == "sh" { block = block $0 "\n" }
		kind == "console" && sub(/^\$ /, "") { sub(/ [0-9][0-9][0-9][0-9][0-9]/, " $PID"); block = block $0 "\n" }' "$1"
}

# run_commands TEXT: durations are cut short, and a deadlock is no failure.
run_commands() {
	PID=$PID HOME=$PWD PATH=${SONDE%/*}:$PATH bash -e -o pipefail -c "$(sed -E \
		's/--duration [0-9]+s/--duration 300ms/; s/^sonde why [^|>]*$/& || (($? == 3))/' <<<"$1")" </dev/null
}

# run_example PAGE TEXT: the page's first block of commands that holds TEXT.
run_example() {
	run_commands "$(examples "$DOC/$1" | grep -zF -m 1 -- "$2" | tr -d '\0' | grep . || echo false)"
}

# Leaves the files that the pages speak of, and a deadlocked $PID.
set_the_scene() {
	gcc -O2 -g -x c - -o server <<-'EOF'
		int main(int argc, char **argv) { for (volatile int i = 0; i < 1e8; i++) if (argc > 1) *(int *)0 = i; }
	EOF
	mkdir cores build
	crash_core cores/1 ./server crash
	cp cores/1 core
	cp "$PROGRAMS"/{deadlock.c,*.h} .
	start "$(compile shares.c)"
	sonde sample --duration 500ms -o shares.rec "$PID"
	start "$(compile hot_lines.c)"
	sonde sample --duration 300ms -o hot.rec "$PID"
	end_started
	start_asleep "$(compile deadlock.c)" 1
}

@test "every example in the manual runs, and prints or writes something" {
	need go parallel perf zstd
	need_perf_events
	set_the_scene
	count=0
	for page in "$DOC"/../README.md "$DOC"/reference/*.md; do
		while IFS= read -r -d '' commands; do
			echo "$commands"
			touch before
			run_commands "$commands" >printed
			[[ -s printed || $(find . -type f -newer before ! -name printed) ]]
			count=$((count + 1))
		done < <(examples "$page")
	done
	((count >= 20))
}

@test "the manual's links lead to pages and headings" {
	for page in "$DOC"/../README.md "$DOC"/reference/*.md; do
		while IFS='#' read -r file heading; do
			target=${file:+${page%/*}/$file}
			[[ -e ${target:=$page} ]] || equal "$file" "a file, from $page"
			[[ -z $heading ]] ||
				contains "$(sed -n 's/^#\+ //p' "$target" | tr ' [:upper:]' '-[:lower:]')" "$heading"
		done < <(grep -oP '\]\(\K[^)]+' "$page")
	done
}

@test "the reference names every format, and every field of these documents" {
	start_asleep "$(compile deadlock.c)" 1
	{
		sonde sample --duration 200ms -o recording "$PID"
		sonde report --json recording
		sonde diff --json recording recording
		sonde top --json --count 1 --every 100ms "$PID"
		sonde watch --json --for 30ms --duration 500ms "$PID"
		sonde annotate --json recording flush_table
		run -3 sonde why --json "$PID"
		echo "$output"
		printf '%s --json\n' 'stacks --locals --source' threads 'thread ingest' regs locals \
			'print table_lock' 'ptype table_lock' 'x/2gx &table_lock' 'list main' 'disasm main' maps modules | sonde shell "$PID"
		kernel_core killed.core
		sonde why --json --fail-on '' killed.core
	} >documents.json
	equal "$(jq -r .format documents.json | sort -u)" "$(grep -oE 'sonde\.[a-z]+/1' "$DOC/reference/scripting.md" | sort -u)"
	for field in $(jq -r 'del(.registers[]?) | .. | objects | keys[]' documents.json | sort -u); do
		grep -qF "\`$field\`" "$DOC/reference/scripting.md" || echo "$field"
	done >undocumented.txt
	empty "$(<undocumented.txt)"
}

@test "the reference's examples" {
	start_asleep "$(compile deadlock.c)" 1
	run -0 run_example reference/scripting.md --fail-on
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
	run -0 --separate-stderr run_example reference/many-machines.md group_by
	equal "$(cut -f 1,3,4 <<<"$output" | xargs)" '2 null-pointer store 1 abort give_up'
	contains "${lines[1]}" cores/1
}

@test "pprof merges the profiles of two hosts" {
	need go
	start "$(compile awkward.c)" with_spinner
	run_example reference/many-machines.md service.rec
	cp ./*.pb.gz other-host.pb.gz
	contains "$(run_example reference/many-machines.md 'go tool')" ' spin'
}
