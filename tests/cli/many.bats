#!/usr/bin/env bats
# Choosing many processes, and one answer about them all.
# shellcheck disable=SC2016,SC2154 # the dollars are for jq and sh; run sets stderr

load helpers
load many

# chosen OPTION...: the names of the processes that those options choose in the namespace.
chosen() {
	inside "$SONDE" threads --json --symbols none "$@" | jq -r .target.name | sort | xargs
}

parent_and_child_hang() {
	[[ $(ps -o wchan:32= --pid "$1" --ppid "$1" | grep -cE 'do_wait|setlk|lock') == 2 ]]
}

@test "--name, --all and pids add up, and sonde leaves itself out" {
	new_namespace
	start_inside "$(named web-1 workers.c)" 1
	start_inside "$(named a-name-that-the-kernel-cuts workers.c)" 0
	start_inside "$(named db workers.c)" 0
	equal "$(chosen --name 'web-*')" 'web-1 web-1'
	equal "$(chosen --name db --name sleep "$PID")" 'db sleep'
	equal "$(chosen --name '*-cuts')" a-name-that-the
	equal "$(chosen --all)" 'a-name-that-the db sleep web-1 web-1'
	for name in web sonde a-name-that-the-kernel-keeps; do
		run -1 inside "$SONDE" why --name "$name"
		contains "$output" "no process is named '$name'"
	done
}

@test "--cgroup takes a path, a folder or a unit's name, and includes what is below" {
	new_namespace
	root=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)
	unit=sonde-test-$$-$RANDOM
	mkdir -p "$root/$unit.service/part" 2>/dev/null || skip "no cgroup can be made here"
	start_inside "$(named above workers.c)" 0
	above=$OUTER_PID
	start_inside "$(named below workers.c)" 0
	echo "$above" >"$root/$unit.service/cgroup.procs"
	echo "$OUTER_PID" >"$root/$unit.service/part/cgroup.procs"
	found=$(for cgroup in "$unit" "$unit.service" "/$unit.service/" "$root/$unit.service" \
		"$unit.service/part" "${unit%?}" /part; do echo "[$(chosen --cgroup "$cgroup")]"; done | xargs)
	end_started
	wait_until rmdir "$root/$unit.service"{/part,}
	equal "$found" '[above below] [above below] [above below] [above below] [below] [] []'
}

@test "what an ordinary user may not read is counted in one line" {
	unprivileged "$(compile workers.c)"
	new_namespace
	start_inside ./workers 2
	start_inside "${AS_USER[@]}" ./workers 1
	run -0 --separate-stderr inside "${AS_USER[@]}" ./sonde why --all
	equal "$output" 'Idle: 2 processes wait for work: workers (2).'
	equal "$stderr" 'sonde: warning: 4 processes could not be read for lack of permission; run sonde with sudo to see them all'
	run -1 inside "${AS_USER[@]}" ./sonde why --name sleep
	contains "$output" '1 process could not be read'
}

@test "under --all no thread is stopped unless --stop asks for it" {
	new_namespace
	spawn "${INSIDE[@]}" nice sh -c 'while :; do :; done'
	wait_until inside pgrep -x sh
	forbid=$(compile forbid.c -lseccomp)
	paused='[.[] | select(.target.name == "sh") | .threads[0].paused_us > 0]'
	inside "$forbid" perf "$SONDE" stacks --json --all | holds "$paused == [false]" -s
	inside "$forbid" perf "$SONDE" stacks --json --all --stop auto | holds "$paused == [true]" -s
}

@test "why puts the deadlock first, tells a cycle across processes once, and the healthy in a line" {
	new_namespace
	start_inside "$(compile workers.c)" 20
	start_inside "$(compile hangs_across.c)" posix
	across=$PID
	wait_until parent_and_child_hang "$OUTER_PID"
	start_inside "$(compile deadlock.c)" 5
	start_inside sh -c 'echo ready; sleep 3600; :'
	wait_until inside pgrep -P "$PID"
	run -3 inside sh -c '"$0" why --all >answer; exit' "$SONDE"
	cat answer
	mapfile -t headlines < <(grep -v '^ ' answer)
	equal "${#headlines[@]}" 4
	contains "${headlines[0]}" 'Deadlock: 2 threads in 2 processes wait for each other'
	contains "${headlines[1]}" 'Deadlock: 2 threads wait for each other; 5 more are queued'
	contains "${headlines[2]}" "Blocked: thread $PID \"sh\" waits for child"
	equal "${headlines[3]}" 'Idle: 23 other processes wait for work: workers (21), sh, sleep.'
	contains "$(<answer)" "  $across hangs_across posix "
	grep -E '<- thread [0-9]+ "query" \+4 more' answer

	run -3 --separate-stderr inside "$SONDE" why --all --json
	holds 'length == 27 and all(.format == "sonde.why/1") and
		(map(select(.verdict == "deadlock").target.name) | sort) ==
		["child", "deadlock", "hangs_across"]' -s <<<"$output"
}

@test "the shell and the pipeline that wait for sonde itself are no finding" {
	new_namespace
	run -0 inside sh -c '{ until [ "$(pgrep -cxr S cat)" = 2 ]; do sleep 0.05; done
		"$0" why --all --fail-on blocked || echo failed; } | cat | cat' "$SONDE"
	equal "$output" 'Idle: 5 processes wait for work: cat (2), sh (2), sleep.'
}

@test "a hung make reads in a dozen lines, with its jobs behind the holder of their lock" {
	need make flock
	printf '%s\n' 'all: a b c' 'a b c:' '	flock lock sleep 3600; :' >Makefile
	spawn env -u MAKEFLAGS make -j3
	wait_until family_is_asleep "$PID" 8
	run -0 sonde why --children "$PID"
	((${#lines[@]} <= 12))
	equal "$(grep -c '^Blocked' <<<"$output")" 1
	contains "${lines[1]}" "$(pgrep -s "$PID" -x sleep) sleep 3600"
	equal "$(grep -cE '<- [0-9]+ flock lock sleep 3600 .*waits for a lock on' <<<"$output")" 2
	contains "$output" "<- $PID make -j3"
}

@test "a stalled pipeline is one chain, which ends at the process that does not read" {
	spawn sh -c 'yes | cat | sleep 3600'
	wait_until family_is_asleep "$PID" 4
	run -3 sonde why --children --fail-on blocked "$PID"
	equal "$(grep -c '^Blocked' <<<"$output")" 1
	equal "$(sed -nE 's/^ +(<- )?[0-9]+ (sleep|cat|yes) .*/\2/p' <<<"$output" | xargs)" 'sleep cat yes'
}

@test "stacks tells equal stacks once across processes, and the odd one first" {
	start "$(compile workers.c)" 12 1 odd
	first=$PID odd=$(sed -n 's/^odd //p' "$LOG")
	# Another run of the program has its code at other addresses.
	start "$(compile workers.c)" 8
	wait_until family_is_asleep "$first" 13
	wait_until family_is_asleep "$PID" 9
	run -0 sonde stacks --children "$first" "$PID"
	equal "${lines[0]}" '22 processes: 22 threads, 3 distinct stacks'
	equal "${lines[1]}" "Process $odd: workers 12 1 odd"
	equal "$(grep -oE '^[0-9]+ processes \(|be_odd|await_work|supervise' <<<"$output" | xargs)" \
		'be_odd 2 processes ( supervise 19 processes ( await_work'
}

@test "threads has one header, and polls all of its processes together" {
	start "$(compile workers.c)" 2 2
	run -0 sonde threads --children "$PID"
	equal "$(awk '{ print $1, $2 }' <<<"$output" | sort)" \
		"$(ps -L -o pid,tid --sid "$PID" | awk '{ print $1, $2 }' | sort)"
	run -0 sonde threads --children --every 1ms --count 2 "$PID"
	equal "$(grep -c '^PID ' <<<"$output") $(grep -c ' helper ' <<<"$output")" '2 4'
}

@test "a process that wedges a read costs only its own entry" {
	new_namespace
	start_inside "$(compile workers.c)" 1
	wedged=$(inside pgrep -P "$PID")
	start_inside "$(compile deadlock.c)" 0
	wedge "$wedged"
	# With no timeout, only the read that stands still can set the watchdog off.
	run -4 --separate-stderr inside timeout -s KILL 60 "$SONDE" why --all --timeout 0
	contains "${lines[0]}" Deadlock
	contains "$output" 'Idle: 3 other processes wait for work: sleep, timeout, workers.'
	contains "$stderr" "sonde: $wedged: timed out in a read"
	equal "${#stderr_lines[@]}" 1
	equal "$(chosen --all)" 'deadlock sleep workers'
}

@test "among enough processes to be opened ahead, one that hangs its opening costs only itself" {
	new_namespace
	start_inside "$(compile workers.c)" 60 1 odd
	wedged=$(inside pgrep -P "$PID" | sed -n 40p)
	inside "$SONDE" stacks --symbols basic --name workers >before
	contains "$(<before)" '61 processes: 61 threads, 3 distinct stacks'
	contains "$(<before)" '59 processes ('
	wedge "$wedged" "task/$wedged/maps"
	run -4 --separate-stderr inside timeout -s KILL 60 "$SONDE" stacks --symbols basic --name workers
	contains "$output" '60 processes: 60 threads, 3 distinct stacks'
	contains "$stderr" "sonde: $wedged: timed out in a read"
	equal "${#stderr_lines[@]}" 1
}

@test "a process's command is in its JSON, its dump and a core, and stays text" {
	start_asleep bash -c 'exec -a "$1" "$0" 0' "$(compile workers.c)" $'a \e[31m title'
	command='.target.command == "a \u001b[31m title 0"'
	sonde dump -o dump "$PID"
	for target in "$PID" dump; do
		sonde why --json "$target" | holds "$command"
	done
	sonde stacks --json "$PID" | sonde symbolize --json - | holds "$command"
	contains "$(sonde threads "$PID" "$$")" 'a \x1b[31m title 0'
	kernel_core crashed
	sonde stacks --json crashed | holds "$command"
}

@test "sample --tasks refuses two processes before it empties its file" {
	spawn sleep 3600
	local first=$PID
	spawn sleep 3600
	echo earlier >out
	run -2 sonde sample --tasks -o out "$first" "$PID"
	contains "$output" 'samples one process'
	equal "$(<out)" earlier
}

@test "sample and watch choose processes in the same ways" {
	new_namespace
	start_inside "$(compile workers.c)" 2
	start_inside "$(compile deadlock.c)" 0
	inside "$SONDE" sample --json --duration 200ms --name workers --name sleep |
		holds '[.threads[].name] | sort == ["sleep", "workers", "workers", "workers"]'
	inside "$SONDE" watch --json --for 100ms --duration 2s --all |
		holds 'length > 0 and all(.pid == $pid)' -s --argjson pid "$PID"
}
