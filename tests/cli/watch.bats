# `watch`, and the stalls in reports, on programs that stall when they are told to.

load helpers
load many
load recordings
load sampling

# watch_in_background OPTION...: watches $PID, and waits until that has begun. Sets WATCHER and EVENTS.
watch_in_background() {
	local target=$PID
	# shellcheck disable=SC2034 # spawn sets it
	local PID LOG
	EVENTS=$PWD/events
	spawn sh -c 'exec "$@" >events 2>errors' - "$SONDE" watch "$target" --for 250ms "$@"
	WATCHER=$PID
	wait_until has_ticked "$WATCHER"
}

has_ticked() {
	(($(awk '$1 == "voluntary_ctxt_switches:" { print $2 }' "/proc/$1/status") > 40))
}

has_ends() {
	(($(grep -cE '"event":"end"|Stall [0-9]+ lasted' "$EVENTS") >= $1))
}

# stall TIMES [SIGNAL]: makes $PID stall, each time once the last has been told of.
stall() {
	local i
	for ((i = 1; i <= $1; i++)); do
		kill "-${2:-USR1}" "$PID"
		wait_until has_ends $i
		sleep 0.1
	done
}

lock_stalls_are_caught() {
	need_backend "$1"
	start "$(compile stalls.c)" lock
	watch_in_background --json --backend "$1" --count 2
	local before=$EPOCHREALTIME
	stall 2
	wait_until has_ended "$WATCHER"
	holds 'map(.event) == ["start", "end", "start", "end"] and map(.count) == [1, 1, 2, 2]
		and .[0].time == .[1].time and .[0].time > $before - 0.05 and .[0].duration_us >= 250000
		and all(.format == "sonde.stall/1" and .pid == $pid and .tid == $server
			and any(.frames[]; .function == "handle") and .wait.object == "table_lock"
			and .holder.tid == $keeper and any(.holder.frames[]; .function == "flush_table")
			and (.summary | test("table_lock.*handle.*keeper.*flush_table")))
		and all(.[1, 3]; .duration_us > 450000 and .duration_us < 1000000)' -s --argjson pid "$PID" \
		--argjson before "$before" --argjson server "$(tid_of server)" --argjson keeper "$(tid_of keeper)" <events
}

@test "poll: a lock that is held long is told of with its holder, and short waits are not" {
	lock_stalls_are_caught poll
}

@test "perf: a lock that is held long is told of with its holder, and short waits are not" {
	lock_stalls_are_caught perf
}

@test "a program's own epoll loop stalls on a CPU and in a sleep" {
	local case
	for case in cpu=rebuild_index sleep=retry_later; do
		start "$(compile stalls.c)" "${case%=*}"
		watch_in_background --json --count 1
		stall 1
		holds 'length == 2 and all(.event_loop and .name == "server" and any(.frames[]; .function == $in))
			and .[1].duration_us > 450000' -s --arg in "${case#*=}" <events
		end_started
	done
}

@test "Node's loop stalls in the callback that keeps it, and a repeat is counted" {
	need node
	start node "$PROGRAMS/stalls.js"
	watch_in_background --for 400ms --count 2
	stall 2 USR2
	equal "$(grep -c 'so far$' events)" 2
	equal "$(grep -c 'Stall 1, in process' events)" 1
	contains "$(<events)" "keeps its event loop from polling"
	contains "$(<events)" rebuildCache
	[[ $(tail -n 1 events) =~ ^[-0-9]{10}\ [:0-9]{8}\.[0-9]{3}\ \ Stall\ 1\ lasted\ .*\ 2\ times\ so\ far$ ]]
}

@test "Python's lock stalls with the thread that holds it" {
	need /usr/bin/python3
	start /usr/bin/python3 "$PROGRAMS/stalls.py"
	watch_in_background --json --count 1
	stall 1
	holds 'length == 2 and all(any(.frames[]; .function == "handle") and .holder.name == "maintenance"
		and any(.holder.frames[]; .function == "flush_to_disk"))' -s <events
}

@test "dumps open, and stop at their caps, where repeats leave room for what is new" {
	start "$(compile stalls.c)" lock
	watch_in_background --json --count 2 -o dumps --max-dumps 2
	stall 2
	holds 'map(.dump) == [$dump, $dump, null, null]' -s --arg dump "dumps/stalls.$PID.1.core" <events
	contains "$(<errors)" "is half full"
	contains "$(sonde stacks --json "dumps/stalls.$PID.1.core" | functions server)" handle

	truncate -s 1M dumps/earlier.core
	watch_in_background --json --count 1 -o dumps --max-dump-mib 1
	stall 1
	contains "$(<errors)" "is full"
	equal "$(find dumps -type f | wc -l)" 2
}

@test "a hook gets each event on its input, and one that hangs holds nothing up" {
	start "$(compile stalls.c)" lock
	watch_in_background --json --count 2 --exec 'cat >>seen; echo "$# arguments"; exec sleep 600'
	stall 2
	wait_until has_ended "$WATCHER"
	equal "$(sort seen)" "$(sort events)"
	equal "$(sort -u errors)" "0 arguments"
}

@test "a full disk costs the dump and the lines, and watch goes on" {
	start "$(compile stalls.c)" lock
	local target=$PID
	spawn bash -c 'ulimit -Sf 8; exec "$@" >/dev/full' - "$SONDE" watch "$PID" --for 250ms --count 2 -o dumps \
		--exec 'ulimit -f unlimited; cat >>events'
	WATCHER=$PID PID=$target EVENTS=events
	touch events
	wait_until has_ticked "$WATCHER"
	stall 2
	contains "$(<"$LOG")" "a stall was not dumped"
	contains "$(<"$LOG")" "could not be written"
	holds 'length == 4 and all(.dump == null)' -s <events
}

@test "a stall that began earlier is told of, and ends with its process" {
	start_asleep "$(compile deadlock.c)"
	watch_in_background
	wait_until grep -q Deadlock events
	kill -KILL "$PID"
	wait_until has_ended "$WATCHER"
	contains "$(<events)" "Stall 1 lasted"
}

@test "a stall lasts while watch renews its memory" {
	start_asleep "$(compile sampled.c)" handover
	watch_in_background --json --rate 10000
	wait_until has_slept "$WATCHER" 61000
	kill -USR1 "$PID"
	wait_until has_ends 1
	holds 'map(.event) == ["start", "start", "end"] and .[2].duration_us > 5000000' -s <events
}

has_slept() {
	sleep 0.3
	(($(awk '$1 == "voluntary_ctxt_switches:" { print $2 }' "/proc/$1/status") > $2))
}

@test "with --name it follows a restart" {
	new_namespace
	local program number
	program=$(named service deadlock.c)
	start_inside "$program" 1
	local service=$OUTER_PID
	spawn sh -c 'exec "$@" >events' - "${INSIDE[@]}" "$SONDE" watch --name service --for 100ms --json
	for number in 1 2; do
		wait_until has_stalled_processes $number
		kill -KILL "$service"
		((number == 2)) || start_inside "$program" 1
		service=$OUTER_PID
	done
}

has_stalled_processes() {
	(($(grep -so '"duration_us":[0-9]*,"pid":[0-9]*' events | cut -d, -f2 | sort -u | wc -l) == $1))
}

@test "the example unit is sound, and its command is one that watch takes" {
	need systemd-analyze
	local unit=$TESTS/../doc/sonde-watch@.service command
	sed "s|^ExecStart=sonde|ExecStart=$SONDE|" "$unit" >sonde-watch@absent.service
	run -0 systemd-analyze verify ./sonde-watch@absent.service
	empty "$(grep sonde-watch <<<"$output")"
	new_namespace
	read -ra command < <(sed -n 's/%i/absent/g; s/%S/./; s/^ExecStart=sonde//p' "$unit")
	run -1 inside "$SONDE" "${command[@]}"
	contains "$output" "no process is in the cgroup 'absent.service'"
}

@test "wrong usage is refused in a line" {
	start_asleep "$(compile herd.c)" 1
	run -2 sonde watch
	run -2 sonde watch "$PID" --count 0
	run -2 sonde watch "$PID" --for 1ms
	contains "$output" "at least 30ms"
	run -1 sonde watch "$PID" -o absent/dumps
	sonde dump "$PID" -o saved.core
	run -2 sonde watch saved.core
	run -4 sonde watch "$PID" --timeout 50ms
	run -0 sonde watch "$PID" --duration 50ms
}

@test "a report lists a real stall with its holder, and no thread that only waits often" {
	local backend
	for backend in poll auto; do
		start "$(compile stalls.c)" lock
		record_in_background $backend "$PID" --backend $backend
		kill -USR1 "$PID"
		wait_until ticks_taken $backend 110
		stop_recording $backend
		sonde report $backend --json | holds '[.stalls[] | select(.duration_us > 300000)] | length == 1 and (.[0]
			| .name == "server" and .duration_us > 450000 and (.frames | index("handle"))
			and .wait.object == "table_lock" and (.holder.frames | index("flush_table")))'
	done
}

@test "a report leads with its stalls, longest first, and puts idle stacks last" {
	shop_recording
	sonde report shop.rec --json | holds '[.stalls[] | [.tid, .start_us, .duration_us, .frames[0], .holder.frames[0]]]
		== [[12, 500000, 300000, "fsync", null], [11, 600000, 300000, "lock", "fsync"],
		    [11, 900000, 100000, "nanosleep", null]]'
	run -0 sonde report shop.rec
	equal "${lines[1]}" "Longest stalls"
	[[ $output =~ 300ms\ at\ 0.600s\ +blocked\ +server.*meanwhile\ +blocked\ +saver.*Contended.*Costliest\ stacks.*Idle\ stacks ]]
}

@test "a loop stalls in one callback, through guessed sleeps, but not as it goes from one to another" {
	write_recording '[0, "idle", ["uv_run", "uv__io_poll", "epoll_wait"], {kind: "poll", syscall: "epoll_wait"}] as $poll
		| {name: "loop", until: 3000, threads: [{tid: 1, name: "loop", states: [$poll,
			(range(100; 1000; 10) | [., "on", ["uv_run", "callback_\(. % 20)"]]),
			[1000, "on", ["uv_run", "rebuild", "sort"]], [1300, "idle", $poll[2], $poll[3]],
			[1301, "on", ["uv_run", "rebuild", "merge"]], [1500] + $poll[1:],
			[2000, "on", ["uv_run", "rebuild", "sort"]], [2200] + $poll[1:]]}]}
		| .modules = [{id: 1, path: "/opt/loop"}, {id: 2, path: "/usr/lib/libuv.so.1"}]
		| .threads[0].states[][2][] |= {module: (if test("^uv_|epoll") then 2 else 1 end), offset: "0x10", names: [{function: .}]}' |
		sed '/"t":1300000/s/}$/,"guessed":true}/' >loop.rec
	sonde report loop.rec --json | holds '[.stalls[] | [.start_us, .duration_us, .frames[0], .event_loop]]
		== [[1000000, 500000, "sort", true], [2000000, 200000, "sort", true]]'
	contains "$(sonde report loop.rec)" "likewise 200ms at 2.000s"
}
