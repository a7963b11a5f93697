#!/usr/bin/env bats
# `annotate`, on recordings of tests/programs/hot_lines.c.

load helpers
load recordings

# address_of FUNCTION PATTERN [N]: of its Nth instruction that matches, going by objdump.
address_of() {
	objdump -dl --no-show-raw-insn --disassemble="$1" program | awk -v pattern="$2" -v nth="${3:-1}" '
		/^\/.*:[0-9]+/ { place = $1 }
		/^ +[0-9a-f]+:/ && (place " " $0) ~ pattern && ++seen == nth { sub(":", "", $1); print "0x" $1 }' | grep .
}

line() {
	line_of hot_lines.c "$1"
}

# Writes hot.rec of ./program: serve waits for 600ms and 100ms, and has crunch work for 300ms.
plan_recording() {
	need objdump readelf
	[[ $(uname -m) == x86_64 ]] || skip "the instructions are looked for by their x86-64 names"
	cp "$(compile hot_lines.c)" program
	LONG=$(address_of serve 'call.*usleep') SHORT=$(address_of serve 'call.*usleep' 2)
	WORK=$(address_of serve 'call.*crunch')
	ADDED=$(address_of crunch ":$(line '/* added') ") ADDED_TOO=$(address_of crunch ":$(line '/* added') " 2)
	INLINED=$(address_of crunch ":$(line '/* inlined') ")
	after() { printf '{module: 1, offset: "%#x", caller: true}' $(($1 + 5)); }
	at() { printf '{module: 1, offset: "%s"}' "$1"; }
	write_recording "{until: 1000,
		modules: [{id: 1, path: \"$PWD/program\", main: true,
			build_id: \"$(readelf -n program | awk '/Build ID/ { print $3 }')\"}],
		threads: [{tid: 10, name: \"program\", states: [
			[0, \"idle\", [$(after "$LONG"), \"usleep\"], {kind: \"sleep\"}],
			[600, \"on\", [$(after "$WORK"), $(at "$ADDED")]],
			[690, \"on\", [$(after "$WORK"), $(at "$INLINED")]],
			[810, \"on\", [$(after "$WORK"), $(at "$ADDED_TOO")]],
			[900, \"idle\", [$(after "$SHORT"), \"usleep\"], {kind: \"sleep\"}]]}]}" >hot.rec
}

shares() {
	sonde annotate "$@" --json | jq -r '[.lines[] | "\(.line)=\(.percent[0] | round)"] | join(" ")'
}

@test "time in callees goes to the call, in whichever view" {
	plan_recording
	equal "$(shares hot.rec serve)" "$(line 'long wait')=60 $(line '/* work')=30 $(line 'short wait')=10"
	equal "$(shares hot.rec serve --view off)" "$(line 'long wait')=86 $(line 'short wait')=14"
	equal "$(shares hot.rec serve --view on)" "$(line '/* work')=100"
	equal "$(shares hot.rec serve --from 800ms)" "$(line '/* work')=50 $(line 'short wait')=50"
	sonde annotate hot.rec serve --json | holds '.format == "sonde.annotate/1" and .function == "serve"
		and .events == ["wall"] and .blocks == []
		and (.instructions[] | select(.offset == $call) | .percent == [60] and (.text | test("call.*usleep")))' \
		--arg call "$LONG"
}

@test "a line's instructions are summed, and inlined code keeps its own line" {
	plan_recording
	equal "$(shares hot.rec crunch)" "$(line '/* added')=60 $(line '/* inlined')=40"
	run -0 sonde annotate hot.rec crunch
	[[ $output =~ 60.00%\ +hot_lines.c:$(line '/* added')\ +total\ \+=\ i.*40.00%\ +hot_lines.c.*mix\ \(inlined\) ]]
	equal "$(grep -c '^ *30.00% .*+0x' <<<"$output")" 2
}

@test "the instructions are those that objdump finds" {
	plan_recording
	equal "$(sonde annotate hot.rec crunch --json | jq -r '.instructions[].offset')" \
		"$(objdump -d --no-show-raw-insn --disassemble=crunch program | sed -nE 's/^ +([0-9a-f]+):.*/0x\1/p')"
}

@test "jumps are short offsets to marked targets, or addresses with --raw-jumps" {
	plan_recording
	target=0x$(objdump -d --disassemble=crunch program | awk '/\tjne/ { print $(NF - 1) }')
	short=$(printf '+%#x' $((target - $(address_of crunch .))))
	run -0 sonde annotate hot.rec crunch
	contains "$(grep jne <<<"$output")" " $short"
	contains "$output" "> $short "
	run -0 sonde annotate hot.rec crunch --raw-jumps
	contains "$(grep jne <<<"$output")" " $target"
}

@test "hot lines are coloured on a terminal, and only there" {
	need script
	plan_recording
	lacks "$(sonde annotate hot.rec crunch)" $'\e'
	coloured=$(env -u NO_COLOR TERM=xterm script -qec "$SONDE annotate hot.rec crunch" /dev/null </dev/null)
	[[ $(grep -m 1 '30.00%' <<<"$coloured") == $'\e['* ]]
	lacks "$(grep -m 1 ' ret' <<<"$coloured")" $'\e['
}

@test "without debug info there are instructions alone" {
	plan_recording
	strip --strip-debug program
	sonde annotate hot.rec crunch --json | holds '.lines == [] and ([.instructions[].percent[0]] | add) == 100'
	run -0 sonde annotate hot.rec crunch
	contains "$output" "no debug info"
	contains "$output" "40.00%"
}

@test "it says why it can't annotate a name" {
	plan_recording
	refusal() {
		run -1 sonde annotate hot.rec "${@:2}"
		contains "$output" "$1"
	}
	refusal "no function crunhc: did you mean crunch?" crunhc
	refusal "did you mean never_called?" never_caled
	refusal "no function zzzzzz is in the files" zzzzzz
	refusal "no samples are in never_called" never_called
	refusal "no samples are in crunch in the idle view" crunch --view idle
	refusal "no samples are in serve itself" serve --self
	refusal "mix ran only inlined into other functions: annotate crunch" mix
	refusal "no frame is in a file named other.so" crunch --module other.so
	run -2 sonde annotate hot.rec
}

@test "a file that is missing or another build is named, and --exe stands in" {
	plan_recording
	mv program moved
	run -1 sonde annotate hot.rec crunch
	contains "$output" "$PWD/program is missing"
	cp "$(compile hot_lines.c -O1)" program
	run -1 sonde annotate hot.rec crunch
	contains "$output" "$PWD/program is not the build that was recorded"
	equal "$(shares hot.rec crunch --exe moved)" "$(line '/* added')=60 $(line '/* inlined')=40"
}

@test "a runtime's function has lines but no instructions" {
	write_recording 'def at(n): {runtime: true, names: [{function: "handle", file: "app.py", line: n, language: "python"}]};
		{until: 100, threads: [{tid: 10, name: "python", states: [[0, "on", [at(7)]], [25, "on", [at(9)]]]}]}' >py.rec
	equal "$(shares py.rec handle)" "9=75 7=25"
	run -0 sonde annotate py.rec handle
	contains "$output" "75.00%  app.py:9"
}

@test "a real recording shows on which line a function waits, and names a file that has gone" {
	cp "$(compile hot_lines.c)" program
	start ./program
	sonde sample "$PID" --duration 1500ms -o live.rec
	sonde annotate live.rec serve --view idle --json |
		holds '.lines[0] | .line == $line and .percent[0] > 60' --argjson line "$(line 'long wait')"
	end_started
	rm program
	run -1 sonde annotate live.rec serve
	contains "$output" "the file that holds serve, $PWD/program is missing"
}
