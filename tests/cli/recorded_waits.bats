# Waits in a recording: that they are the ones a look gives, and whom a report charges them to.

load helpers
load java
load recordings
load sampling

monitor_is_followed() {
	need_backend "$1"
	use_jdk 17
	start_java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 Handover
	record_in_background out "$PID" --backend "$1"
	wait_until ticks_taken out 10
	touch go
	wait_until grep -q passed "$LOG"
	stop_recording out
	holds '[.[] | select(.kind == "monitor").address] | unique | length >= 3' -s <out
	sonde report out --json | holds '[.locks[] | select(.kind == "monitor")] | length == 2 and (.[]
		| select(any(.waiters[].frames[]; . == "Handover.takeNext")) | . as $lock
		| def held(f): [.holders[] | select(.frames | index("Handover." + f)).us] | add // 0;
		.waiter_count == 2 and held("holdFirst") > 500000 and held("holdNext") > 250000
		and held("afterwards") < 0.1 * .lost_us and all(.holders[]; .state != "blocked"
			or (.frames | index("Handover.holdFirst"))))'
}

@test "poll: a monitor is one lock as its object moves, and is charged to whoever holds it" {
	monitor_is_followed poll
}

@test "perf: a monitor is one lock as its object moves, and is charged to whoever holds it" {
	monitor_is_followed perf
}

@test "monitors of one class that are waited for at the same time stay apart" {
	write_recording 'def on(address): {kind: "monitor", address: address, object: "Stripe"};
		{until: 1000, threads: [
			{tid: 1, name: "a", states: [[0, "blocked", ["put"], on("0x10")], [400, "blocked", ["put"], on("0x30")]]},
			{tid: 2, name: "b", states: [[0, "blocked", ["put"], on("0x20")], [400, "blocked", ["put"], on("0x40")]]}]}' |
		sonde report - --json | holds '[.locks[].lost_us] == [1000000, 1000000]'
}

@test "a thread that waits for a lock is not its holder, unless it waits for itself" {
	write_recording 'def held(address; by): {kind: "mutex", address: address, owner_pid: 10, owner_tid: by};
		{until: 100, threads: [
			{tid: 1, name: "early", states: [[0, "on", ["hold"]], [40, "blocked", ["wait"], held("0x10"; 9)]]},
			{tid: 2, name: "late", states: [[0, "blocked", ["wait"], held("0x10"; 1)]]},
			{tid: 3, name: "self", states: [[0, "blocked", ["relock"], held("0x20"; 3)]]}]}' |
		sonde report - --json |
		holds '[.locks[] | [.holders[] | [.frames[0], .us]]] == [[["hold", 40000]], [["relock", 100000]]]'
}

@test "a file lock's holder is found, and followed from one process to the next" {
	touch file
	mkfifo release
	start sh -c 'flock -F file cat release & until ! flock -n file true; do sleep 0.01; done
		flock -F file sleep 600 & flock -F file sleep 600 & echo ready; wait'
	wait_until has_file_waiters 2
	record_in_background out "$PID" --children
	wait_until ticks_taken out 10
	echo >release
	wait_until has_file_holders 2
	wait_until ticks_taken out $(($(grep -c '"clock"' out) * 10 + 30))
	stop_recording out
	sonde report out --json | holds '(INDEX(.threads[]; .tid) | map_values(.name)) as $names
		| .locks[0] | .kind == "file-lock" and ([$names["\(.holders[].threads[])"]] | unique) == ["cat", "sleep"]'

	local waiter holder
	waiter=$(pgrep -P "$PID" -x flock) holder=$(pgrep -P "$PID" -x sleep)
	run -0 --separate-stderr sonde sample "$waiter" --duration 50ms
	contains "$output" "it was held by process $holder,"
}

has_file_waiters() {
	(($(grep -c -- "-> FLOCK.*:$(stat -c %i file) " /proc/locks) == $1))
}

has_file_holders() {
	(($(grep -c '"file-lock".*owner_pid' out) >= $1))
}

@test "a thread that polls now and then is idle in its other waits, as threads says" {
	start "$(compile detailed_waits.c)" poller
	record_in_background out "$PID"
	wait_until grep -q '"kind":"poll"' out
	wait_until grep -q '"kind":"sleep"' out
	wait_until ticks_taken out 30
	stop_recording out
	sonde report out --json | holds '.threads[] | select(.name == "poller") | .blocked_us == 0 and .idle_us > 100000'
}

@test "a recording has all of a wait that a look has, but for what changes from look to look" {
	start_asleep "$(compile detailed_waits.c)"
	sonde threads "$PID" --json >look.json
	sonde sample "$PID" --duration 30ms -o out
	holds 'def lasting: with_entries(select(.value and (.key | IN("kind", "idle", "address", "object",
			"access", "purpose", "event_loop", "owner_fate", "what", "timed"))));
		INDEX(.[] | select(.type == "wait"); .id) as $waits
		| (INDEX(.[] | select(.type == "state" and .wait); .tid) | map_values($waits["\(.wait)"] | lasting))
		== (INDEX($look[0].threads[]; .tid) | map_values(.wait | lasting))
		and all($waits[]; has("timeout_us") or has("age_us") | not)' -s --slurpfile look look.json <out
	holds '[.[] | select(.type == "wait") | keys[]] | contains(["access", "purpose", "event_loop", "owner_fate"])' -s <out
	contains "$(sonde report out)" "waits for a libcurl transfer"
}

@test "waiting for the GIL is blocked time, on a lock with holders" {
	need /usr/bin/python3
	# They wait at a gate, or the main thread too would queue for the GIL, on its way to join them.
	mkfifo gate
	start_asleep /usr/bin/python3 -c 'import os, threading
gate = os.open("gate", os.O_RDWR)
def crunch():
    os.write(1, os.read(gate, 1))
    while True: sum(i * i for i in range(1000))
for _ in range(3): threading.Thread(target=crunch).start()
print("ready", flush=True)'
	printf +++ >gate
	wait_until grep -qF +++ "$LOG"
	sonde sample "$PID" --duration 1s --json | holds '([.threads[] | select(.tid != .pid)] | length == 3
			and all(.blocked_us > 0) and (map(.idle_us - .unclassified_us) | add) < 50000)
		and (.locks[0] | .waiter_count == 3 and (.holders[0].frames | index("crunch")))
		and all(.stalls[]; .wait.kind != "join")'
}

python_functions_are_its_own() {
	need "$1"
	start_asleep "$1" "$PROGRAMS/napping.py"
	run -0 --separate-stderr sonde sample "$PID" --duration 30ms
	equal "$(sed -n '/own functions/,/^$/p' <<<"$output" | awk '/%/ { print $5 }' | sort | xargs)" \
		"nap_in_main nap_in_worker"
}

@test "the program's own function is the script's, in the system's Python" {
	python_functions_are_its_own /usr/bin/python3
}

@test "the program's own function is the script's, in conda's Python" {
	python_functions_are_its_own "$RUNTIMES/python-3.13/bin/python3"
}

@test "the program's own function is the script's, in pyenv's Python" {
	local builds=("${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[1-4]*/bin/python3)
	python_functions_are_its_own "${builds[0]}"
}
