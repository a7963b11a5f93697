#!/usr/bin/env bats
# The shell on a real terminal, which a tmux server of the test's own provides.

load helpers
load variables

tm() {
	tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@"
}

teardown() {
	tm kill-server 2>/dev/null || true
	end_test
}

screen() {
	tm capture-pane -p -J -S - | sed 's/ *$//' | grep .
}

shows() {
	screen | grep -qF -- "$1"
}

# line_is PATTERN: the line with the cursor matches the glob.
line_is() {
	# shellcheck disable=SC2053 # it is a pattern
	[[ $(screen | tail -n 1) == $1 ]]
}

# open_terminal [ARGUMENT...]: runs sonde, and waits for its prompt.
open_terminal() {
	need tmux
	rm -f status
	tm new-session -d -x 100 -y 50 -c "$PWD" env "XDG_STATE_HOME=$PWD/state" INPUTRC=/dev/null \
		bash -c '"$@"; echo $? >status' - "$SONDE" "$@"
	wait_until line_is 'sonde*>'
}

enter() {
	tm send-keys -l -- "$1"
	tm send-keys Enter
}

# completes TYPED RESULT: Tab turns the one into the other.
completes() {
	tm send-keys -l -- "$1"
	tm send-keys Tab
	wait_until line_is "sonde*> $2"
	tm send-keys C-u
	wait_until line_is 'sonde*>'
}

leaves_with() {
	wait_until test -s status
	equal "$(<status)" "$1"
}

@test "bare sonde opens the shell, and the prompt shows target, thread and frame" {
	start_variables -O0
	open_terminal
	line_is 'sonde>'
	enter "open $PID"
	wait_until line_is "sonde variables?$PID? thread $PID #0>"
	enter 'thread worker'
	enter up
	wait_until line_is "sonde variables?$PID? thread $(tid_of worker) #1>"
	enter close
	wait_until line_is 'sonde>'
	tm send-keys C-d
	leaves_with 0
}

@test "the target is neither stopped nor traced at the prompt" {
	start_variables -O2
	open_terminal shell "$PID"
	enter 'stacks --locals'
	enter 'p 6 * 7'
	wait_until shows '= 42'
	wait_until all_asleep "$PID"
	equal "$(awk '/^(State|TracerPid):/ { print $2 }' /proc/"$PID"/task/*/status | xargs)" 'S 0 S 0'
	lacks "$(<"$LOG")" disturbed
}

@test "mistakes leave the shell usable" {
	start_variables -O0
	open_terminal shell "$PID"
	for mistake in 'p *nowhere' 'p ((' 'x/4gx 1' 'frame 99' 'thread nope' 'stakcs' 'open /nope' 'disasm 0'; do
		enter "$mistake"
	done
	enter 'p config.level'
	wait_until shows 'config.level = -7'
	shows 'cannot read memory at 0x1'
	shows 'there is no frame 99'
	shows 'did you mean stacks?'
	enter q
	leaves_with 0
}

@test "Tab completes commands, options, threads, files and symbols" {
	start_variables -O0
	touch some-file.core
	open_terminal shell "$PID"
	completes 'disa' disasm
	completes 'info loc' 'info locals'
	completes 'help mod' 'help modules'
	completes 'stacks --max' 'stacks --max-frames'
	completes 'stacks --symbols b' 'stacks --symbols basic'
	completes 'stacks --thread=wor' 'stacks --thread=worker'
	completes 'thread wor' 'thread worker'
	completes 'open ./some-f' 'open ./some-file.core'
	completes 'dump -o some' 'dump -o some-file.core'
	completes 'disasm forg' 'disasm forgetful'
	completes 'p 1 + *nowh' 'p 1 + ?nowhere'
	completes 'p config.corners[1].x + head->next->va' 'p config.corners?1?.x + head->next->value'
	enter 'frame outer'
	completes 'p sett' 'p settings'
}

@test "Tab offers no name that holds a control character, whatever else is in it" {
	need python3
	start_asleep python3 -c 'import signal, threading
for name in "odd-plain", "odd\u20ac\u20ac\x1b[2J":
    thread = threading.Thread(target=signal.pause)
    thread.start()
    with open(f"/proc/self/task/{thread.native_id}/comm", "wb") as comm:
        comm.write(name.encode())
    thread.name = name
print("ready", flush=True)'
	open_terminal shell --symbols basic "$PID"
	enter threads
	wait_until shows odd-plain
	completes 'thread od' 'thread odd-plain'
}

@test "history lasts from one run to the next" {
	open_terminal
	enter 'help maps'
	enter quit
	leaves_with 0
	equal "$(<state/sonde/history)" $'help maps\nquit'
	wait_until eval '! tm has-session 2>/dev/null'
	open_terminal
	tm send-keys Up Up
	wait_until line_is 'sonde> help maps'
}

@test "Ctrl-C gives up the line, or ends the running command" {
	start_variables -O0
	open_terminal shell "$PID"
	for _ in 1 2 3; do
		tm send-keys -l 'p 1111 + 1'
		wait_until line_is '*1111 + 1'
		tm send-keys C-c
		wait_until line_is 'sonde*>'
	done
	enter 'threads --every 50ms'
	wait_until shows worker
	tm send-keys C-c
	wait_until line_is 'sonde*>'
	enter 'p 6 * 7'
	wait_until shows '= 42'
	lacks "$(screen)" 1112
	lacks "$(<state/sonde/history)" 1111
}

@test "a struct too wide for the terminal gets a line for each member" {
	start_variables -O0
	open_terminal shell "$PID"
	enter 'p config'
	wait_until shows handler
	contains "$(screen)" $'config = {\n  name = 0x'
	contains "$(screen)" $'\n  corners = {{x = 1, y = 2}, {x = 3, y = 4}},\n'
}

@test "a core opens at the frame that why blames" {
	start_asleep "$(compile deadlock.c)" 1
	sonde dump -o hung.core "$PID"
	open_terminal shell hung.core
	shows 'ingest waits here'
}
