# shellcheck shell=bash
# What the tests of `sample` and of recordings share.

# need_backend NAME: skips the test where the user in AS_USER, or this one, can't use it.
need_backend() {
	local level
	[[ $1 == perf ]] || return 0
	level=$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null) || skip "no perf events"
	((level <= 2)) || skip "perf_event_paranoid is $level"
}

# record_in_background FILE ARGUMENT...: starts `sample -o FILE`, and waits for its first tick.
# Sets SAMPLER, and keeps PID and LOG.
record_in_background() {
	# shellcheck disable=SC2034 # spawn sets it
	local PID LOG
	spawn "$SONDE" sample -o "$@"
	SAMPLER=$PID
	wait_until grep -qs '"type":"clock"' "$1"
}

# stop_recording FILE: ends that sampler as Ctrl-C would.
stop_recording() {
	kill -TERM "$SAMPLER"
	wait_until grep -q '"type":"end"' "$1"
}

# ticks_taken FILE COUNT: the recording has got that far.
ticks_taken() {
	local ticks
	ticks=$(sed -n 's/.*"ticks":\([0-9]*\),.*/\1/p' "$1" | tail -n 1)
	((${ticks:-0} >= $2))
}

# time_in FILE VIEW PATTERN: the microseconds of the folded stacks that match. Where the report
# fails, or the file has no stacks in any view, it prints no number.
time_in() {
	local stacks
	stacks=$(sonde report "$1" --view "$2" --format folded 2>/dev/null) &&
		[[ $stacks || $(sonde report "$1" --format folded 2>/dev/null) ]] || return
	awk -v pattern="$3" '$0 ~ pattern { sum += $NF } END { printf "%d\n", sum }' <<<"$stacks"
}

# between VALUE LOW HIGH
between() {
	[[ "$1 $2 $3" =~ ^-?[0-9]+(\ -?[0-9]+){2}$ ]] && (($1 >= $2 && $1 <= $3)) && return
	printf 'expected from %s to %s, found %s\n' "$2" "$3" "$1" >&2
	return 1
}

at_least() {
	between "$1" "$2" $((1 << 60))
}
