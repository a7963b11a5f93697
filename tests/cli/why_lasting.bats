#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are for jq and sh
# Time in a verdict: ages, --for, waiting for a CPU, and a look that is cut short.

load helpers
load why

teardown() {
	end_started
	[[ -z ${CGROUP-} ]] || wait_until rmdir "$CGROUP" 2>/dev/null
	end_test
}

classic() {
	start "$(compile classic.cc -std=c++20)" "$@"
}

now_us() {
	echo "${EPOCHREALTIME/[.,]/}"
}

need_ages() {
	grep -qs '^se.exec_start' /proc/self/sched || skip "this kernel doesn't tell when a thread last ran"
}

has_waited() {
	sonde threads --json "$PID" | is_true "$JQ_THREADS"' thread("subject").wait.age_us >= $us' --argjson us "$1" 2>/dev/null
}

@test "a wait's age lies between what the clock allows, and a dump keeps it" {
	need_ages
	program=$(compile classic.cc -std=c++20) launched=$(now_us)
	start "$program" unkept-promise
	asleep=$(now_us)
	wait_until has_waited 2100000
	least=$(($(now_us) - asleep))
	text=$(sonde why "$PID")
	sonde dump -o dump.core "$PID"
	most=$(($(now_us) - launched))
	contains "$text" "This has lasted at least"
	judge dump.core
	# A CPU's clock stands still while a hypervisor has it.
	shows why.json "thread(\"subject\").wait.age_us | . >= $least / 2 and . <= $most"
	run -3 sonde why --for 2s --fail-on blocked dump.core
	run -0 sonde why --for 1h --fail-on blocked dump.core
}

@test "--for watches a young wait until it has lasted, and says so" {
	classic unkept-promise
	judge "$PID" --for 1500ms
	shows why.json '.verdict == "blocked" and .findings[0].age_us >= 1500000'
}

@test "--for passes over waits that keep ending, but not one that is tried again and again" {
	classic take-turns
	comes_to blocked
	run -0 sonde why --for 3s --fail-on blocked "$PID"
	contains "${lines[0]}" "nothing has lasted 3s"
	classic retry-lock
	wait_until eval 'sonde why --for 1s --fail-on blocked "$PID" >why.txt; (($? == 3))'
	contains "$(<why.txt)" '"subject" waits for mutex'
}

@test "--for answers at once for a deadlock" {
	start "$(compile deadlock.c)"
	run -3 sonde why --for 1h "$PID"
}

@test "--for still watches one process where another has its answer already" {
	start "$(compile deadlock.c)"
	deadlocked=$PID
	classic unkept-promise
	run -3 --separate-stderr sonde why --json --for 2s "$deadlocked" "$PID"
	equal "$(jq -rs 'map(.verdict) | sort | join(" ")' <<<"$output")" 'blocked deadlock'
}

@test "--for counts a backlog that stays" {
	classic never-accepts
	run -3 sonde why --for 500ms --fail-on blocked "$PID"
	contains "${lines[0]}" "2 connections wait to be accepted on 127.0.0.1:$(printed port)"
}

# bats test_tags=alone
@test "a thread that others keep from its CPU is starved, and alone it is busy" {
	cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
	start taskset -c "$cpu" "$(compile classic.cc -std=c++20)" spin
	subject=$PID
	comes_to busy
	for _ in 1 2 3 4 5 6 7; do
		start taskset -c "$cpu" "$(compile classic.cc -std=c++20)" spin
	done
	PID=$subject comes_to blocked
	shows why.json '.findings[0] | .kind == "starved" and .threads == [$pid] and (.throttled | not)' \
		--argjson pid "$subject"
}

@test "a cgroup's limit is named" {
	need_root
	if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
		group=/sys/fs/cgroup/sonde-test-$$ file=cpu.max limit='2000 100000'
	else
		group=/sys/fs/cgroup/cpu/sonde-test-$$ file=cpu.cfs_quota_us limit=2000
	fi
	mkdir "$group" 2>/dev/null || skip "no cgroup can be made here"
	CGROUP=$group
	echo "$limit" 2>/dev/null >"$group/$file" || skip "cgroups can't limit the CPU here"
	classic spin
	echo "$PID" >"$group/cgroup.procs"
	wait_until eval 'judge "$PID" && is_true ".findings[0].throttled" <why.json 2>/dev/null'
	shows why.json '.findings[0].kind == "starved" and (.summary | contains("its cgroup is throttled"))'
}

# bats test_tags=alone
@test "a callback that keeps an event loop is said to" {
	need node
	start node -e 'setTimeout(function crunch() { require("fs").writeSync(1, "ready\n"); for (;;); })'
	wait_until eval 'judge "$PID" && is_true "any(.findings[].activity[]?; .event_loop)" <why.json 2>/dev/null'
	shows why.json '.summary | contains("keeps the libuv event loop waiting")'
}

@test "a look that is cut short says so, and never calls a spinning process idle" {
	classic spin
	for timeout in 1ns 1ms 20ms; do
		run --separate-stderr sonde why --json --timeout "$timeout" "$PID"
		holds '.verdict != "idle" and .cut_short == ($status == 4)' --argjson status "$status" <<<"$output"
	done
	classic await-timer
	run -4 --separate-stderr sonde why --json --timeout 1ns "$PID"
	holds '.verdict == "unknown" and .cut_short and .blind_spots[0].code == "timeout"' <<<"$output"
	judge "$PID"
	shows why.json '.cut_short == false and .time > 0'
	kernel_core kernel.core
	judge kernel.core
	shows why.json 'has("time") and .time != 0'
}

@test "a target that wedges sonde costs only its own entry" {
	classic await-timer
	first=$PID
	classic await-signal
	gzip </dev/null >wedged.gz
	# Only a compressed core makes sonde load a library, which here never returns.
	run -4 --separate-stderr env ASAN_OPTIONS=verify_asan_link_order=0 \
		"LD_PRELOAD=$(compile stuck_call.c -shared -fPIC -DSTUCK=dlopen)" \
		"$SONDE" stacks --json --timeout 2s "$first" wedged.gz "$PID"
	equal "$(grep '^{' <<<"$output" | jq .target.pid | xargs)" "$first $PID"
	# shellcheck disable=SC2154 # run sets it
	contains "$stderr" "wedged.gz: timed out"
}

@test "a process that dies while it is watched has exited, and is never idle" {
	for delay in 0.01 0.02 0.04 0.06; do
		classic spin
		(sleep "$delay" && kill -KILL "$PID") &
		run sonde why "$PID"
		wait "$!"
		lacks "$output" Idle
		((status == 0)) || contains "$output" "$PID"
	done
}
