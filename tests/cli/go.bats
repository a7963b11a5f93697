#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are for jq
# Go: the oldest and the newest release here, and those between in tests/versions.

load helpers
load why
load go
load runtimes

@test "Go 1.18, stripped: frames equal Go's own, live, dumped and in a core" { use_go 1.18; matches_go "$STRIPPED"; }
@test "Go 1.18: likewise with symbols, and C's frames" { use_go 1.18; matches_go; }
@test "Go 1.26: likewise" { use_go 1.26; matches_go; }
@test "Go 1.26, stripped and PIE: likewise" { use_go 1.26; matches_go "$STRIPPED" -buildmode=pie; }
@test "Go 1.18: cycles of locks are proved, or called probable" { use_go 1.18; judges_locks "$STRIPPED"; }
@test "Go 1.26: cycles of locks are proved, or called probable" { use_go 1.26; judges_locks; }
@test "Go 1.18: a leak is likely, and proved when the process stands still" { use_go 1.18; proves_leaks "$STRIPPED"; }
@test "Go 1.26: a leak is likely, and proved when the process stands still" { use_go 1.26; proves_leaks; }
@test "Go 1.18: a stripped spinner is unwound with no guess" { use_go 1.18; follows_a_spinner; }
@test "Go 1.26: a stripped spinner is unwound with no guess" { use_go 1.26; follows_a_spinner; }
@test "Go 1.18: a fault in C is blamed on C" { use_go 1.18; blames_c_for_its_fault; }
@test "Go 1.26: a fault in C is blamed on C" { use_go 1.26; blames_c_for_its_fault; }

@test "a server that still answers has a deadlock, and then a leak" {
	need go
	export GO=go
	start "$(go_program go_service.go "$STRIPPED")"
	comes_to deadlock
	tasks_show why.json '[.findings[].kind] == ["deadlock", "leak"]
		and (.findings[0].tasks | sort) == ([all_in("main.takeBoth").id] | sort)
		and (.findings[1].summary | test("5000 goroutines, started in main.main, wait in chan send, in main.report"))
		and (one_in("net/http.Serve").wait | .kind == "accept" and .idle and (.object | contains("127.0.0.1:")))'
}

@test "each of 10,000 goroutines has its own frames, on one CPU or on several" {
	use_go 1.26
	start_settled crowd
	taskset -c "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" "$SONDE" stacks --json "$PID" >alone.json
	prlimit --pid "$PID" --core=0
	kill -QUIT "$PID"
	wait_until has_ended "$PID"
	frames_by_go "$LOG" >expected
	equal "$(grep -c main.worker expected)" 10000
	frames_by_sonde <live.json | diff expected -
	frames_by_sonde <alone.json | diff expected -
}

@test "a goroutine that spins in C has its callers in Go" {
	use_go 1.26
	start "$(go_program goroutines)" spin
	wait_until is_seen_in c_spin
	tasks_show live.json 'one_in("c_spin") | frames | any(.function == "main.spinInC") and all(.guessed | not)'
}

@test "the text groups goroutines, folds the runtime's own, and says where each was started" {
	use_go 1.26
	start_settled waits
	run -0 sonde stacks "$PID"
	contains "${lines[0]}" "$(jq '.tasks | length' live.json) goroutines"
	contains "$output" $'\n3 goroutines ('
	contains "$output" "started by main.waits at main.go:$(line_of goroutines/main.go 'starts the receivers')"
	contains "$output" 'waits for sync.Mutex main.ledger, held by goroutine'
	contains "$output" "of the Go runtime's own goroutines sleep"
	lacks "$output" runtime.gopark
	equal "$(sonde symbolize live.json)" "$output"
	equal "$(sonde stacks --json --symbols none "$PID" | sonde symbolize --json - | jq -c .task_stacks)" \
		"$(jq -c .task_stacks live.json)"
}

@test "--task, --no-tasks, --max-frames and the shell's task choose among goroutines" {
	use_go 1.26
	start_settled waits
	id=$(jq "$JQ_TASKS"'id("main.sender")' live.json)
	sonde stacks --json --task "$id" "$PID" | holds '[.tasks[].id] == [$id] and .threads == []' --argjson id "$id"
	sonde stacks --json --task "$id" --thread "$PID" "$PID" | holds '[.tasks, .threads | length] == [1, 1]'
	sonde stacks --json --no-tasks "$PID" | holds '.tasks == [] and .threads != []'
	sonde why --json --no-tasks "$PID" | holds '.summary | contains("goroutines")'
	sonde stacks --json --max-frames 2 --symbols basic "$PID" |
		holds 'all(.task_stacks[]; (.frames | length) == 2 and .end == "frame-limit")'
	run -0 sonde shell "$PID" -c "task $id" -c backtrace -c 'frame main.sender' -c list -c stacks -c task
	contains "${lines[0]}" "goroutine $id"
	contains "$output" runtime.chansend
	contains "$output" 'func sender()     { full <- 3 }'
	equal "$(grep -c "^goroutine $id\$" <<<"$output")" 2
	contains "$(sonde list --task "$id" --frame main.sender "$PID")" 'full <- 3'
	for command in regs locals 'print 1' disasm; do
		run sonde shell "$PID" -c "task $id" -c "$command"
		((status <= 1))
	done
}

@test "a damaged entry of the list costs one goroutine, a damaged list costs all, and either makes the verdict unknown" {
	use_go 1.26
	start_settled rest
	sonde dump -o bad.core "$PID"
	count=$(sonde stacks --json bad.core | jq '.tasks | length')
	slice=$(offset_in bad.core "0x$(nm "$(go_program goroutines)" | awk '$3 == "runtime.allgs" { print $1 }')")
	array=$(offset_in bad.core "$(od -An -t u8 -j "$slice" -N 8 bad.core)")
	printf garbage! | dd of=bad.core bs=1 seek=$((array + 16)) conv=notrunc status=none
	sonde stacks --json bad.core | holds '(.tasks | length) == $count - 1 and any(.warnings[]; .code == "damaged-task-list")' \
		--argjson count "$count"
	sonde why --json bad.core | holds '.verdict == "unknown" and .blind_spots[0].code == "damaged-task-list"'
	printf garbage! | dd of=bad.core bs=1 seek="$slice" conv=notrunc status=none
	sonde why --json bad.core | holds '.verdict == "unknown" and .tasks == [] and .blind_spots[0].code == "runtime-unreadable"'
}

@test "sample --tasks gives each goroutine's time, by the clock" {
	use_go 1.26
	start_settled waits
	sonde sample --tasks --duration 300ms -o tasks.rec "$PID"
	sonde report --json tasks.rec >report.json
	equal "$(jq '.threads | length' report.json)" "$(jq '.tasks | length' live.json)"
	sonde report --format folded --view wall tasks.rec >wall.txt
	receivers=$(awk '/main.receiver/ { sum += $NF } END { print sum }' wall.txt)
	sender=$(awk '/main.sender/ { sum += $NF } END { print sum }' wall.txt)
	((sender > 0 && receivers >= 3 * sender - 3 && receivers <= 3 * sender + 3))
	sonde report --format folded --view blocked tasks.rec >blocked.txt
	contains "$(<blocked.txt)" main.locker
	lacks "$(<blocked.txt)" main.receiver
}

@test "etcd, stripped, is idle when quiet" {
	start_etcd
	comes_to idle
	tasks_show why.json '(.tasks | length) > 30 and all(.task_stacks[]; .end == "outermost")
		and any(.tasks[]; .wait.kind == "accept")'
}

@test "goroutines that never rest are never shown wrong, nor called deadlocked" {
	use_go 1.26
	GOMAXPROCS=2 start "$(go_program goroutines)" churn
	for _ in 1 2 3 4 5 6 7 8; do
		sonde stacks --json --symbols basic "$PID"
	done >looks.json
	holds '[.task_stacks[] | select(.created_by.function == "main.churn" and .end != "moved")]
		| all(.end == "outermost" or any(.frames[]; .guessed))
		and all(map(.frames | select(all(.guessed | not)) | map(.function | select(startswith("main."))))[];
			join(" ") | test("^(main.transfer.deferwrap1 )?(main.transfer )*(main.churn.func1 ?)?(main.churn.gowrap1)?$"))' <looks.json
	for _ in 1 2 3; do
		run -0 sonde why "$PID"
	done
}
