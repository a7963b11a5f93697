#!/usr/bin/env bats
# `diff`, on recordings whose times are known and on real programs.
# shellcheck disable=SC2154 # run sets stderr

load helpers
load recordings
load sampling

FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl

@test "times are for each second, the largest change is first, and a small one is noise" {
	two_recordings
	sonde diff before.rec after.rec --json >diff.json
	holds '.format == "sonde.diff/1" and .view == "wall" and [.functions[]
		| [.function, .before_us, .after_us, .before_total_us, .after_total_us, .noise]] == [
			["wait", 600000, 290000, 600000, 290000, false], ["parse", 100000, 400000, 100000, 400000, false],
			["legacy", 100000, 0, 100000, 0, false], ["audit", 0, 95000, 0, 95000, false],
			["render", 200000, 215000, 200000, 215000, true], ["main", 0, 0, 1000000, 1000000, true]]' <diff.json
	run -0 sonde diff before.rec after.rec
	contains "$(tr -s ' ' <<<"$output")" "100ms 400ms +300ms 100ms 400ms +300ms parse"
	contains "$(tr -s ' ' <<<"$output")" "200ms 215ms +15ms~ 200ms 215ms +15ms~ render"
	contains "$(sonde diff after.rec after.rec)" "as every change here is"
}

@test "the view and the filters apply to both files" {
	two_recordings
	sonde diff before.rec after.rec --json --view on |
		holds '[.total.before_us, .total.after_us] == [400000, 710000] and .functions[0].function == "parse"'
	sonde diff before.rec after.rec --json --to 1s | holds '.functions[0] | .before_us == 1000000 and .noise'
	run -1 sonde diff before.rec after.rec --thread nobody
	contains "$output" "before.rec: no thread is 'nobody'"
}

@test "folded stacks have two counts, and flamegraph.pl draws them and a report's" {
	two_recordings
	sonde diff before.rec after.rec -o diff.folded
	equal "$(sort diff.folded)" "app;main;audit 0 95000
app;main;legacy 100000 0
app;main;parse 100000 400000
app;main;render 200000 215000
app;main;wait 600000 290000"
	[[ -e $FLAMEGRAPH ]] || skip "flamegraph.pl is not installed (Debian has it in libdevel-nytprof-perl)"
	contains "$(perl "$FLAMEGRAPH" diff.folded 2>&1)" "parse (400,000 samples, 40.00%; +30.00%)"
	write_recording "$HOSTILE" | sonde report - -o hostile.folded
	run -0 --separate-stderr perl "$FLAMEGRAPH" hostile.folded
	empty "$stderr"
	contains "$output" "all (1,000,000 samples, 100%)"
}

@test "two builds of a program compare by function, from a recording and a perf.data" {
	need perf
	need_perf_events
	start "$(compile sampled.c -O1)" spin 1
	HOME=$PWD perf record --quiet -e cpu-clock:u -F 199 -o perf.data -p "$PID" -- sleep 0.5
	end_started
	sonde sample -o burn.rec -- "$(compile sampled.c)" burn 300
	sonde diff perf.data burn.rec --json --symbols basic | holds '.view == "on"
		and (INDEX(.functions[]; .function) | .spin.before_us > 0 and .spin.after_us == 0
			and .burn.before_us == 0 and .burn.after_total_us > 0)'

	HOME=$PWD perf record --quiet -e page-faults:u -c 1 -o faults.data -- true
	run -1 sonde diff faults.data perf.data
	contains "$output" "one file measures page-faults"
	sonde diff faults.data faults.data --json | holds '.total | .before_us == null and .before_events > 0 and .noise'
}

@test "wrong usage is refused, and no input is replaced" {
	two_recordings
	run -2 sonde diff before.rec
	run -2 sonde diff - - </dev/null
	run -2 sonde diff before.rec after.rec --format pprof -o out
	run -2 sonde diff before.rec after.rec -o after.rec
	write_recording '{until: 0, threads: []}' >none.rec
	run -1 sonde diff before.rec none.rec
	contains "$output" "covers no time"
	write_recording "$HOSTILE" >hostile.rec
	for format in text json folded html; do
		lacks "$(sonde diff hostile.rec after.rec --format $format)" $'\e'
	done
}
