#!/usr/bin/env bats
# `top`: its plain text and JSON, and its screen in a tmux server of the test's own.
# shellcheck disable=SC2016 # the dollars are for jq and sh

load helpers
load many

tm() {
	tmux -u -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@"
}

teardown() {
	tm kill-server 2>/dev/null || true
	end_test
}

screen() {
	tm capture-pane -p "$@"
}

# shows PATTERN [LINE]: the screen, or that line of it, matches the extended expression.
shows() {
	screen | sed -n "${2-1,\$}p" | grep -qE -- "$1"
}

hides() {
	shows COMMAND 2 && ! shows "$1"
}

# open_top COMMAND...: runs it at 80x24, and notes the terminal's modes before and after.
open_top() {
	need tmux
	rm -f status
	tm kill-server 2>/dev/null || true
	wait_until tm new-session -d -x 80 -y 24 -c "$PWD" env LC_ALL=C.UTF-8 bash -c \
		'trap : INT QUIT; stty -g >before; echo earlier; "$@"; s=$?; stty -g >after; echo $s >status; sleep 600' \
		- "$@"
	wait_until shows COMMAND 2
}

# ends_with STATUS: and the terminal is as it was.
ends_with() {
	wait_until test -s status
	equal "$(<status)" "$1"
	equal "$(<after)" "$(<before)"
	wait_until shows '^earlier$'
	equal "$(tm display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" '0 1 0'
}

@test "a deadlock comes first, with its function, age and holder, and then what is only blocked" {
	start "$(compile workers.c)" 0
	idle=$PID
	touch lock
	start flock lock sh -c 'echo ready; exec sleep 3600'
	holder=$PID
	spawn flock lock true
	waiter=$PID
	start_asleep "$(compile deadlock.c)" 1
	run -0 sonde top --count 1 --every 2s "$idle" "$waiter" "$PID"
	contains "${lines[0]}" '3 processes, 6 threads: 1 deadlocked, 1 blocked'
	[[ ${lines[2]} =~ ^\ +$PID\ deadlock\ 1\ +0\ DEADLOCK ]]
	grep -E "^ +$(tid_of ingest) +ingest .* DEADLOCK flush_table +[0-9]+s +$(tid_of compact) mutex index_lock$" <<<"$output"
	grep -E "^ +$(tid_of query) +query .* xxxxxxxx .* $(tid_of ingest) mutex table_lock$" <<<"$output"
	grep -E "^ +$waiter flock lock true .* ($holder|$(pgrep -P "$holder")) a lock on $PWD/lock$" <<<"${lines[-2]}"
	[[ ${lines[-1]} =~ ^\ +$idle\ workers\ 0\ +0\ \.{8}\ supervise ]]
}

@test "the shares agree with the scheduler's own count, by either back end" {
	spawn nice sh -c 'while :; do :; done'
	for backend in poll auto; do
		read -r before _ <"/proc/$PID/schedstat"
		sonde top --json --count 1 --backend "$backend" "$PID" >top.json
		read -r after _ <"/proc/$PID/schedstat"
		holds '.format == "sonde.top/1" and .cpu_us > 0 and .cpu_us <= $used * 1.1 + 60000 and
			.cpu_us + .ready_us >= 0.9 * .duration_us and .blocked_us == 0 and .wait == null and
			(.standing == "busy" or .standing == "starved")' \
			--argjson used "$(((after - before) / 1000))" <top.json
	done
}

@test "tasks that share a stack are one group" {
	need python3
	start_asleep python3 -c 'import asyncio
async def worker(event):
    await event.wait()
async def main():
    workers = asyncio.gather(*[worker(asyncio.Event()) for _ in range(5)])
    await asyncio.sleep(0)
    print("ready", flush=True)
    await workers
asyncio.run(main())'
	sonde top --json --count 1 --every 200ms "$PID" |
		holds '.task_groups | map([.kind, .count, .function]) | sort ==
			[["asyncio", 1, "main"], ["asyncio", 5, "worker"]]'
}

@test "with no target it follows every process, as they come and go" {
	new_namespace
	spawn "${INSIDE[@]}" "$SONDE" top --json --every 200ms
	top=$LOG
	wait_until grep -q '"name":"sleep"' "$top"
	start_inside "$(compile hangs_across.c)" flock
	wait_until grep -qE '"name":"hangs_across".*"standing":"deadlock"' "$top"
	lacks "$(<"$top")" '"name":"sonde"'
}

@test "it ends when its processes have, and refuses a core and a count of 0" {
	spawn sleep 1
	run -0 sonde top --every 100ms "$PID"
	contains "$output" 'no process is left to show'
	run -2 sonde top "$SONDE"
	contains "$output" 'needs a live process'
	run -2 sonde top --count 0 "$$"
}

@test "the keys open, filter, sort, pause, explain and dump, at 80x24 and after a resize" {
	new_namespace
	start_inside "$(compile workers.c)" 30
	open_top "${INSIDE[@]}" "$SONDE" top --every 200ms
	wait_until shows '32 processes' 1
	start_inside "$(compile deadlock.c)" 2
	wait_until shows "^\+ +$PID deadlock 2 +[0-9]+ DEADLOCK" 3

	tm send-keys Enter
	wait_until shows 'ingest +[0-9]+ DEADLOCK flush_table'
	tm send-keys / i n g e s t Enter
	wait_until hides 'workers|query'
	tm send-keys Down s
	wait_until shows "flush_table +deadlock.c:$(line_of deadlock.c 'lock(&index_lock)')"
	lacks "$(screen)" merge_index
	tm send-keys q w
	wait_until shows '^Deadlock: 2 threads wait for each other' 1
	tm send-keys q d
	wait_until shows "^wrote deadlock.$PID.core" 24
	run -3 sonde why "deadlock.$PID.core"

	tm send-keys Escape
	wait_until shows workers
	tm send-keys o o o
	wait_until shows '^ +1 sleep 3600' 3
	tm send-keys '?'
	wait_until shows 'save a dump'
	tm send-keys q p
	wait_until shows '^PAUSED' 1
	start_inside "$(compile workers.c)" 0
	tm resize-window -x 132 -y 50
	wait_until shows 'q quit' 50
	shows '33 processes' 1
	tm send-keys p
	wait_until shows '34 processes' 1
	tm resize-window -x 20 -y 3
	tm send-keys End q
	wait_until test -s status
	equal "$(<status)" 0
}

@test "the terminal is given back on any exit" {
	start "$(compile workers.c)" 0
	open_top "$SONDE" top "$PID"
	tm send-keys q
	ends_with 0
	open_top "$SONDE" top "$PID"
	tm send-keys C-c
	ends_with 0
	for ending in TERM:0 HUP:129 QUIT:131 BUS:135; do
		open_top "$SONDE" top "$PID"
		kill "-${ending%:*}" "$(pgrep -P "$(tm display -p '#{pane_pid}')")"
		ends_with "${ending#*:}"
	done
}

@test "a target's text stays text, and NO_COLOR leaves out the colours" {
	start_asleep bash -c 'exec -a "$1" "$0" 0' "$(compile deadlock.c)" $'\e[2J\e]2;owned\a\n日本'
	open_top "$SONDE" top "$PID"
	shows '^\\x1b\[2J\\x1b\]2;owned\\x07\\x0a日本 0' 22
	lacks "$(tm display -p '#{pane_title}')" owned
	screen -e | grep -qE $'\e\\[3[1-7]m'
	open_top env NO_COLOR=1 "$SONDE" top "$PID"
	shows DEADLOCK
	run -1 grep -E $'\e\\[[0-9;]*3[0-8][;m]' <<<"$(screen -e)"
}

@test "a wedged process costs only its own row" {
	new_namespace
	start_inside "$(compile workers.c)" 0
	wedged=$PID
	wedge "$wedged"
	run -4 --separate-stderr inside timeout -s KILL 60 "$SONDE" top --count 1 --every 100ms
	contains "${lines[0]}" '2 processes, 2 threads'
	# shellcheck disable=SC2154 # run sets it
	contains "$stderr" "sonde: $wedged: timed out"
}

@test "no other command loads ncurses" {
	lacks "$(readelf -d "$SONDE" | grep NEEDED)" ncurses
}
