# shellcheck shell=bash
# What the tests of perf.data share. perf makes the files, and is the reference.

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need perf
	need_perf_events
	# perf keeps a copy of each file that it has recorded in ~/.debug.
	export HOME=$BATS_TEST_TMPDIR
	cp "$(compile profiled.c)" program
}

# record OPTION... -- COMMAND...: into perf.data. The clock is there even without hardware counters.
record() {
	local event=(-e cpu-clock:u -F 999)
	[[ " $* " != *" -e "* ]] || event=()
	perf record --quiet "${event[@]}" -o perf.data "$@"
}

# counts FILE [OPTION...]: a "SAMPLES FUNCTION" line for each function of the test program.
counts() {
	sonde report "$@" --symbols basic --view on --json |
		jq -r '.functions[] | select(.self_samples > 0 and (.function | test("^(parse|render|serve)$")))
			| "\(.self_samples) \(.function)"' | sort -k 2 | grep .
}

# perf_counts [EVENT]: the same, from perf report on perf.data.
perf_counts() {
	perf report -i perf.data --stdio --no-children --no-inline --no-group -g none -F sample,sym 2>/dev/null |
		awk -v event="${1-}" '/^# Samples/ { wanted = !event || index($0, event) }
			wanted && $3 ~ /^(parse|render|serve)$/ { sum[$3] += $1 }
			END { for (name in sum) print sum[name], name }' | sort -k 2 | grep .
}

folded() {
	sonde report --format folded "$@"
}

# warned_of CODE FILE [OPTION...]: prints that warning's message, and fails without one.
warned_of() {
	sonde report "${@:2}" --json 2>/dev/null |
		jq -er --arg code "$1" 'first(.warnings[] | select(.code == $code)).message'
}
