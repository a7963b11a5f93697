#!/usr/bin/env bats
# The manual, against what the program does.
# shellcheck disable=SC2016 # the dollars are for other shells, and the backquotes are Markdown's
# bats file_tags=long

load helpers
load go
load java
load many

TOP=$TESTS/..
DOC=$TOP/doc
PAGES=("$TOP"/README.md "$DOC"/*.md "$DOC"/reference/*.md)

has_verdict() {
	sonde why --json --symbols basic "$PID" | is_true ".verdict == \"$1\"" 2>/dev/null
}

start_python() {
	start /usr/bin/python3 "$PROGRAMS/$1" "${@:2}"
}

is_in_java_sleep() {
	all_asleep "$PID" && sonde stacks --thread main --symbols basic "$PID" | grep -q sleepNanos0
}

# start_target SHOWN-PID: starts the program that has that pid in the manual.
start_target() {
	case $1 in
	20277) start_asleep "$(compile deadlock.c)" ;;
	8432) start_asleep "$(compile hangs.c)" chain ;;
	8332) start_asleep "$(compile hangs.c)" idle ;;
	26984) start "$(compile stalls.c)" lock ;;
	19941) start "$(compile stalls.c)" sleep ;;
	7332) start_python cases/silent_server.py && wait_until family_is_asleep "$PID" 2 ;;
	6969) start_python stuck.py gil_versus_mutex && wait_until has_verdict deadlock ;;
	7098) start_python stuck.py locks && wait_until has_verdict deadlock ;;
	7228) start_python awaits.py locks && wait_until has_verdict deadlock ;;
	10181) use_go 1.26 && start_settled leaks ;;
	10319) use_jdk 25 && start_java Upcall && wait_until is_in_java_sleep ;;
	*) equal "$1" 'a pid that start_target knows' ;;
	esac
}

# examples PAGE: each block that can be run, starting with its kind and ended by a NUL.
examples() {
	awk '/^```/ { if (block) printf "%s%c", block, 0; block = ""; is_wanted = /^```(sh|console)$/ }
		is_wanted { block = block $0 "\n" }' "$1"
}

# run_commands TEXT: durations are cut short, and a deadlock is no failure.
run_commands() {
	[[ ${INSIDE-} || ! $1 =~ --all|--name|--cgroup|sonde\ top ]] || equal "$1" 'commands that search for no process'
	mkdir -p bin
	printf '#!/bin/sh\necho $$ >"%s/bin/pid"\nexec "%s" "$@"\n' "$PWD" "$SONDE" >bin/sonde
	chmod +x bin/sonde
	PID=${PID-} HOME=$PWD PATH=$PWD/bin:$PATH "${INSIDE[@]}" bash -o pipefail -c "trap '((\$? == 3)) || exit 1' ERR
		$(sed -E "s/--duration [0-9]+s/--duration ${DURATION-300ms}/" <<<"$1"); :" </dev/null
}

is_watching() {
	[[ -s bin/pid ]] && (($(awk '$1 == "voluntary_ctxt_switches:" { print $2 }' "/proc/$(<bin/pid)/status") > 40))
}

has_told_of() {
	(($(grep -c 'Stall .* lasted' printed) >= $1))
}

stall_when_watched() {
	local i
	wait_until is_watching
	for ((i = 1; i <= $1; i++)); do
		kill -USR1 "$PID"
		wait_until has_told_of $i
		sleep 0.1
	done
}

# replay TRANSCRIPT
replay() {
	local commands pid=
	commands=$(sed -n 's/^[$>] //p' <<<"$1")
	grep -v '^[$>] ' <<<"$1" >shown
	if [[ $commands =~ \ ([0-9]{4,})($|[[:space:]]) ]]; then
		pid=${BASH_REMATCH[1]}
		end_started
		start_target "$pid"
		commands=${commands//$pid/$PID}
	fi
	rm -f bin/pid
	run_commands "$commands" >printed 2>&1 3>&- &
	local runner=$!
	[[ ! $commands =~ watch.*--count\ ([0-9]+) ]] || stall_when_watched "${BASH_REMATCH[1]}"
	wait "$runner" || equal "$(<printed)" 'the output of commands that succeed'
	/usr/bin/python3 "$TESTS/cli/transcript.py" shown printed ${pid:+"$pid=$PID"}
}

# follows PAGE: runs its examples in order, as a reader would.
follows() {
	local block blocks
	need /usr/bin/python3
	[[ -d /usr/lib/debug/.build-id ]] || skip "libc's debug package is not installed"
	mapfile -d '' blocks < <(examples "$DOC/$1")
	((${#blocks[@]}))
	for block in "${blocks[@]}"; do
		echo "$block"
		if [[ $block == '```console'* ]]; then
			replay "${block#*$'\n'}"
		else
			touch before
			run_commands "${block#*$'\n'}" >printed
			[[ -s printed || $(find . -type f -newer before ! -name printed ! -path './bin/*') ]]
		fi
	done
}

# record FILE SOURCE [ARGUMENT...]
record() {
	need_perf_events
	start "$(compile "$2")" "${@:3}"
	sonde sample --duration 1500ms -o "$1" "$PID"
	end_started
}

@test "the README" { follows ../README.md; }
@test "start here" { follows start.md; }
@test "it hangs" { follows hangs.md; }
@test "it stalls" { follows stalls.md; }
@test "languages" { follows languages.md; }
@test "scripting" { follows reference/scripting.md; }

@test "it crashed" {
	need zstd
	mkdir build
	cp "$(compile crashes.c)" .
	crash_core other.core ./crashes null
	mv crashes build
	crash_core here.core build/crashes null
	mv here.core core
	follows crashes.md
}

@test "it is slow, and reports" {
	need go perf
	cp "$PROGRAMS"/{deadlock.c,*.h} .
	gcc -O2 -g -x c - -o server <<<'int main(void) { for (volatile int i = 0; i < 1e8; i++); }'
	record hot.rec hot_lines.c
	record after.rec shares.c 16 8 2 4
	start "$(compile shares.c)"
	DURATION=2s follows slow.md
	follows reference/reports.md
}

@test "the machine is slow" {
	new_namespace
	named indexer deadlock.c
	named workers workers.c
	start_inside ./indexer 3
	start_inside ./workers 8 1 odd
	wait_until family_is_asleep "$(ps -o sid= -p "$OUTER_PID" | xargs)" 10
	start "${INSIDE[@]}" sh -c 'yes | sleep 3600 & echo ready'
	wait_until inside sh -c 'grep -qs pipe_write /proc/*/wchan && [ "$(pgrep -cx -r S sleep)" = 2 ]'
	follows slow-machine.md
}

@test "names, and the shell" {
	mkdir build
	cp "$(compile deadlock.c)" build
	start_target 20277
	follows names.md
	follows reference/shell.md
}

@test "many machines" {
	need go parallel
	mkdir cores
	crash_core cores/1 "$(compile crashes.c)" null
	crash_core 'cores/2 b' "$(compile crashes.c)" null
	crash_core cores/3 "$(compile crashes.c)" assert
	start "$(compile awkward.c)" with_spinner
	follows many-machines.md
	contains "$(<printed)" ' spin'
}

@test "the example of a recording" {
	sed -n '/^```json/,/^```/{/^{/p}' "$DOC/reference/recording-format.md" >example.rec
	sonde report --json --symbols basic example.rec | holds '.total | .idle_us == 40000 and .ready_us == 60000'
}

@test "every page that has examples is followed here, and shows no other output" {
	for page in "${PAGES[@]}"; do
		[[ $page == "$DOC"/* ]] && name=${page#"$DOC"/} || name=../README.md
		! grep -qE '^```(sh|console)$' "$page" || contains "$(<"$BATS_TEST_FILENAME")" "follows $name"
		empty "$(awk '/^```/ && ++fences % 2 && !/^```(sh|console|bash|json)$/ { print FILENAME ":" FNR }' "$page")"
	done
}

# compares SHOWN PRINTED [SHOWN-PID=PID]
compares() {
	/usr/bin/python3 "$TESTS/cli/transcript.py" <(printf '%b\n' "$1") <(printf '%b\n' "$2") "${@:3}"
}

@test "an example may differ from a run in its ids, addresses and times, and in nothing else" {
	need /usr/bin/python3
	local shown='Thread 1001 waits 5ms for 0x7f00aa, held by 1002\n  #0 f deadlock.c:18\n  #1 g libc.c:7\n2 more, behind 1001'
	local printed='Thread 71 waits 1.5s for 0x55bb00, held by 72\n  #3 f   deadlock.c:18\n  #4 g libc.c:9\n2 more, behind 71'
	compares "$shown" "$printed" 1001=71
	run -1 compares "$shown" "$printed" 1001=72
	for edit in s/waits/sleeps/ s/:18/:19/ 's/2 more/3 more/' 's/behind 71/behind 72/' 's/$/\\nmore/' \
		's/\\n2 more.*//' 's/\(..  #3[^\\]*\)\(..  #4[^\\]*\)/\2\1/'; do
		run -1 compares "$shown" "$(sed "$edit" <<<"$printed")"
	done
	compares 'Thread 1001 waits ...\n  ...\n  #1 g libc.c:7\n...' "$printed"
	run -1 compares '...' "$printed"
}

@test "the manual's links lead to pages and headings, and every page has one to it" {
	for page in "${PAGES[@]}"; do
		while IFS='#' read -r file heading; do
			target=${file:+${page%/*}/$file}
			[[ -e ${target:=$page} ]] || equal "$file" "a file, from $page"
			[[ -z $heading ]] || sed -n 's/^#\+ //p' "$target" | tr -d '`,.?' | tr ' [:upper:]' '-[:lower:]' |
				grep -qxF -- "$heading" || equal "$file#$heading" "a heading, from $page"
		done < <(grep -oP '\]\(\K[^)]+' "$page")
		[[ $page == */README.md ]] || contains "$(<"$TOP/README.md")" "(${page#"$TOP"/})"
	done
	while read -r page; do
		[[ -e $TOP/$page ]] || equal "$page" 'a page, from the source'
	done < <(grep -rohE 'doc/[a-z/-]+\.md' "$TOP/src")
}

@test "the guide has at most 9,000 words" {
	words=$(cat "$DOC"/*.md | wc -w)
	((words > 0 && words <= 9000))
}

@test "the reference lists the warnings of the code's table, and no other" {
	equal "$(sed -n 's/^| `\([a-z-]*\)` |.*/\1/p' "$DOC/reference/warnings.md" | sort)" \
		"$(sed -n 's/^\s*ROW([A-Z_]*, "\([a-z-]*\)".*/\1/p' "$TOP/src/base/warning_codes.h" | sort)"
}

# versions_in COLUMN: the table's releases, as PACKAGE=VERSION.
versions_in() {
	awk -F '|' -v column="$1" 'split($2, name, "`") == 3 && NF == 7 {
		for (i = split($(column + 1), versions, /[ ,]+/); i; i--) if (versions[i]) print name[2] "=" versions[i] }' \
		"$DOC/reference/runtimes.md" | grep -v '^make' | sort
}

@test "the table of runtimes has the releases that the tests install" {
	equal "$(versions_in 5)" "$(sed -n 's/^# runtimes: //p' "$TESTS"/versions/*.bats | xargs -n 1 | sort -u)"
	equal "$(versions_in 4)" "$(sed -n '/^runtimes=(/,/)/p' "$TOP/quickstart" | grep -oE '[a-z0-9_-]+=[0-9.]+' |
		grep -vE '^(greenlet|libcxx|sysroot)' | sort)"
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
