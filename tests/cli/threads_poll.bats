# `threads --every`: a line for each poll, and the ways that it ends.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	start_asleep "$(compile herd.c)" 3
	TARGET=$PID
}

# poll_in_background OPTION...: returns after the first poll. The exit status goes to ./status.
poll_in_background() {
	spawn sh -c 'env --default-signal=INT "$@" & echo $! >poller; wait $!; echo $? >status' - \
		"$SONDE" threads "$TARGET" --json "$@"
	wait_until grep -q '}$' "$LOG"
	wait_until test -s poller
}

ended_cleanly() {
	wait_until test -s status
	equal "$(<status)" 0
	holds 'all(.format == "sonde.threads/1")' -s <"$LOG"
}

@test "--count polls that many times, --every apart" {
	run -0 sonde threads "$TARGET" --every 100ms --count 4 --json
	equal "${#lines[@]}" 4
	holds 'all(.threads | length == 4) and last.time - first.time > 0.2' -s <<<"$output"
}

@test "as text, each poll comes under its time" {
	run -0 sonde threads "$TARGET" --every 10ms --count 2
	equal "$(grep -A 1 -E '^[0-9:]{8}\.[0-9]{3}$' <<<"$output" | grep -c ^TID)" 2
}

@test "each line is flushed at once, and SIGINT ends the polling cleanly" {
	poll_in_background --every 1h
	kill -INT "$(<poller)"
	ended_cleanly
}

@test "it ends cleanly when the target exits, without waiting for the next poll" {
	poll_in_background --every 1h
	kill -KILL "$TARGET"
	ended_cleanly
}

@test "it ends cleanly when the target exits between quick polls" {
	poll_in_background --every 1ms
	kill -KILL "$TARGET"
	ended_cleanly
	holds 'all(.threads != [])' -s <"$LOG"
}

@test "it ends cleanly on a closed pipe" {
	local every
	for every in 1ms 1h; do
		sonde threads "$TARGET" --every $every --json 2>errors | head -n 1 >first
		equal "${PIPESTATUS[0]}" 0
		empty "$(<errors)"
		holds '.threads | length == 4' <first
	done
}

@test "--timeout bounds each poll, not their sum" {
	run -0 sonde threads "$TARGET" --every 600ms --count 3 --timeout 1s --json
	holds 'length == 3 and all(.threads | length == 4)' -s <<<"$output"
}

@test "a core, and an interval of nothing, are refused" {
	run -2 sonde threads "$TARGET" --every 0s
	sonde dump "$TARGET" -o saved.core
	run -2 sonde threads saved.core --every 1s
	contains "$output" "live process"
}
