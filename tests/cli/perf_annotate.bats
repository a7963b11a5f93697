#!/usr/bin/env bats
# `annotate` on files that perf recorded.

load helpers
load perf

# perf_lines FUNCTION: perf annotate's shares, summed by the line that addr2line gives each address.
perf_lines() {
	perf annotate -i perf.data --stdio --no-source -s "$1" | awk '$1 + 0 > 0 && $2 == ":" { sub(":", "", $3); print $1, $3 }' |
		while read -r percent address; do
			echo "{\"line\": $(addr2line -e program "$address" | grep -oP ':\K[0-9]+'), \"percent\": $percent}"
		done | jq -sc 'group_by(.line) | map({line: .[0].line, percent: map(.percent) | add})'
}

@test "line shares are within half a point of perf annotate's" {
	record -- ./program chain 600
	for function in parse render; do
		sonde annotate perf.data $function --json | holds '.lines | sort_by(.line) as $ours
			| ($perf | length) > 1 and ($ours | map(.line)) == ($perf | map(.line))
			and all([$ours, $perf] | transpose[]; .[0].percent[0] - .[1].percent | fabs < 0.5)' \
			--argjson perf "$(perf_lines $function)"
	done
}

@test "each event has a column" {
	record -e cpu-clock:u -e task-clock:u -- ./program chain 200
	sonde annotate perf.data render --json | holds '.events == ["cpu-clock:u", "task-clock:u"]
		and ([.lines[].percent] | transpose | map(add | round)) == [100, 100]'
	[[ $(sonde annotate perf.data render) =~ [0-9]%\ +[0-9.]+%\ +profiled.c: ]]
}

@test "with stacks at the switches, it shows the line that waits" {
	need_root
	record -e cpu-clock -e context-switches/period=1/ --switch-events --call-graph dwarf -- ./program naps 100
	sonde annotate perf.data main --view idle --json |
		holds '.lines[0] | .line == $line and .percent[0] > 99' --argjson line "$(line_of profiled.c '	nap();')"
}

# Sets LOOP to the addresses of the instructions of render's loop, and TOP and BRANCH to its ends.
find_loop() {
	need python3 objdump
	[[ $(uname -m) == x86_64 ]] || skip "the loop is looked for by its x86-64 jump"
	cp "$(compile profiled.c -no-pie)" program
	objdump -d --no-show-raw-insn --disassemble=render program >render.s
	read -r BRANCH TOP < <(awk '$2 == "jne" { sub(":", "", $1); print $1, $3 }' render.s)
	mapfile -t LOOP < <(sed -n "/^ *$TOP:/,/^ *$BRANCH:/s/^ *\([0-9a-f]*\):.*/0x\1/p" render.s)
	TOP=0x$TOP BRANCH=0x$BRANCH
	perf record --quiet -e cpu-clock:u -o - -- ./program chain 100 >plain.data
}

with_branches() {
	python3 "$PROGRAMS/edit_perf_data.py" branches "$@" <plain.data >perf.data
}

@test "branch records give a block its cycles and IPC" {
	find_loop
	with_branches "$BRANCH:$TOP:4,$BRANCH:$TOP:6,$BRANCH:$TOP:5"
	equal "$(perf script -F brstack | grep -oE '0x.*' | sort -u | xargs)" \
		"$BRANCH/$TOP/-/-/-/4/ $BRANCH/$TOP/-/-/-/6/ $BRANCH/$TOP/-/-/-/5/"
	sonde annotate perf.data render --json | holds '(.blocks | length) == 1
		and (.blocks[0] | .start == $top and .["end"] == $branch and .cycles == 5 and (.ipc - $count / 5 | fabs) < 0.01)
		and (.instructions[] | select(.offset == $branch) | .cycles == 5)' \
		--arg top "$TOP" --arg branch "$BRANCH" --argjson count "${#LOOP[@]}"
	contains "$(sonde annotate perf.data render | grep jne)" "$(jq -n "${#LOOP[@]} / 5" | xargs printf %.2f)"
}

@test "of overlapping blocks the longest wins, with no IPC unless it is the usual one" {
	find_loop
	long="$BRANCH:$TOP:8,$BRANCH:$TOP:8" short="$BRANCH:$TOP:2,$BRANCH:${LOOP[-2]}:2"
	with_branches "$long" "$long" "$short"
	sonde annotate perf.data render --json |
		holds '.blocks | length == 1 and .[0].start == $top and .[0].cycles == 8 and .[0].ipc > 0' --arg top "$TOP"
	with_branches "$long" "$short" "$short"
	sonde annotate perf.data render --json |
		holds '.blocks | length == 1 and .[0].start == $top and .[0].ipc == null' --arg top "$TOP"
}
