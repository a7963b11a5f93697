#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are for jq and sh
# The releases of Go between the oldest and the newest.
# runtimes: go=1.18 go=1.19 go=1.20 go=1.21 go=1.22 go=1.23 go=1.24 go=1.25 go=1.26

load ../cli/helpers
load ../cli/why
load ../cli/go

passes() {
	use_go "$1"
	matches_go
	matches_go "$STRIPPED"
	judges_locks "$STRIPPED"
	proves_leaks "$STRIPPED"
	blames_c_for_its_fault
	follows_a_spinner
}

@test "Go 1.18, PIE" { use_go 1.18; matches_go "$STRIPPED" -buildmode=pie; }
@test "Go 1.19" { passes 1.19; }
@test "Go 1.20" { passes 1.20; }
@test "Go 1.21" { passes 1.21; }
@test "Go 1.22" { passes 1.22; }
@test "Go 1.23" { passes 1.23; }
@test "Go 1.24" { passes 1.24; }
@test "Go 1.25" { passes 1.25; }

has_gone_quiet() {
	all_asleep "$PID" && sleep 0.2 && all_asleep "$PID"
}

# emulated_core MODE: qemu's core of the program, as MODE.core. Its own core is left empty.
emulated_core() {
	GOTRACEBACK=crash start sh -c 'echo 0 >/proc/self/coredump_filter && exec "$@"' - qemu-aarch64 "$program" "$1"
	wait_until has_gone_quiet
	kill -ABRT "$PID"
	wait_until has_ended "$PID"
	mv qemu_*.core "$1.core"
}

@test "Go 1.26 on aarch64, stripped" {
	use_go 1.26
	need qemu-aarch64 aarch64-linux-gnu-gcc
	program=$(GOARCH=arm64 GO_CC=aarch64-linux-gnu-gcc go_program goroutines "$STRIPPED -extldflags=-static")
	emulated_core waits
	frames_by_go "$LOG" >expected
	(($(wc -l <expected) >= 18))
	sonde stacks --json --exe "$program" waits.core >whole.json
	frames_by_sonde <whole.json | diff expected -
	tasks_show whole.json '(one_in("main.sender").wait.object | endswith("(chan int, 2 of 2)"))
		and (one_in("main.locker").wait | .address == $ledger and .owner_task == id("main.holder"))' \
		--arg ledger "$(printed ledger)"
	emulated_core cycle
	judge cycle.core --exe "$program"
	shows why.json 'any(.findings[]; .kind == "deadlock" and (.tasks | length) == 2)'
}

@test "etcd under load gives no deadlock in 500 looks" {
	need etcdctl
	start_etcd
	etcd=$PID
	spawn etcdctl --endpoints unix://client:0 check perf --load s --prefix /first/
	for ((look = 0; look < ${LOOKS:-500}; look++)); do
		! has_ended "$PID" ||
			spawn etcdctl --endpoints unix://client:0 check perf --load s --prefix "/$look/"
		sonde why --json --symbols basic "$etcd" >why.json
		jq -r .verdict why.json
	done >verdicts
	grep -qE 'busy|blocked' verdicts
}
