# `sample` of a running process: what each back end books, and that it does no harm.

load helpers
load sampling

# scheduler_us FIELD NAME: that field of schedstat, summed over the threads of that name.
scheduler_us() {
	local task
	for task in /proc/"$PID"/task/*; do
		[[ $(<"$task/comm") != "$2" ]] || cat "$task/schedstat"
	done | awk -v field="$1" '{ sum += $field } END { printf "%d\n", sum / 1000 }'
}

# states_of FILE NAME: the state records of the thread of that name, each with its wait, as an array.
states_of() {
	jq -s --argjson tid "$(tid_of "$2")" '
		INDEX(.[] | select(.type == "wait"); .id) as $waits
		| map(select(.type == "state" and .tid == $tid) | .wait = $waits["\(.wait)"])' "$1"
}

# as_user PROGRAM [ARGUMENT...]: starts the program as an ordinary user, who has a copy of sonde.
as_user() {
	unprivileged "$1"
	start "${AS_USER[@]}" "./${1##*/}" "${@:2}"
}

shares_fall_in_their_views() {
	need_backend "$1"
	as_user "$(compile shares.c "${@:2}")"
	"${AS_USER[@]}" ./sonde sample "$PID" --backend "$1" --rate 200 --duration 2s -o out
	kill -TERM "$PID"
	wait_until grep -q '^read_reply' "$LOG"
	lacks "$(<"$LOG")" disturbed

	local pair function truth
	for pair in idle:wait_for_request on:compute blocked:take_lock blocked:read_reply; do
		function=${pair#*:}
		truth=$(awk -v name="$function" '$1 == name { printf "%d", $2 * 20000 }' "$LOG")
		between "$(time_in out wall "^server;.*;${function}[; ]")" $((truth - 240000)) $((truth + 240000))
		at_least "$(time_in out "${pair%:*}" "^server;.*;${function}[; ]")" $((truth / 8))
	done
	equal "$(time_in out idle '^server;.*(take_lock;.*mutex|read_reply|compute)')" 0
	equal "$(time_in out blocked '^server;.*(wait_for_request|compute)')" 0
	holds 'last | .type == "end" and .disturbed == 0' -s <out
	holds ".backend == \"$1\"" < <(head -n 1 out)
}

# bats test_tags=alone
@test "poll: an ordinary user gets each function's share, in its view" {
	shares_fall_in_their_views poll
}

# bats test_tags=alone
@test "perf: an ordinary user gets each function's share, in its view" {
	shares_fall_in_their_views perf
}

# bats test_tags=alone
@test "poll: the shares hold in code with frame pointers" {
	shares_fall_in_their_views poll -O0
}

# bats test_tags=alone
@test "perf: the shares hold in code with frame pointers" {
	shares_fall_in_their_views perf -O0
}

waiting_for_a_cpu_is_ready() {
	need_backend "$1"
	start taskset -c 0 "$(compile sampled.c)" spin 4
	local before after
	before=$(scheduler_us 1 spinner)
	sonde sample "$PID" --backend "$1" --duration 1500ms -o out
	after=$(scheduler_us 1 spinner)
	end_started

	sonde report out --format json >report.json
	holds '.duration_us as $all | [.threads[] | select(.name == "spinner")]
		| length == 4 and all(.ready_us > 0.55 * $all and .on_cpu_us > 0
			and .idle_us + .blocked_us < 0.05 * $all)' <report.json
	between "$(time_in out on '^spinner')" $(((after - before) / 3)) $((after - before + 150000))
	at_least "$(time_in out ready '^spinner;.*;spin ')" 3000000
}

# bats test_tags=alone
@test "poll: with more busy threads than cores, waiting for one is ready" {
	waiting_for_a_cpu_is_ready poll
}

# bats test_tags=alone
@test "perf: with more busy threads than cores, waiting for one is ready" {
	waiting_for_a_cpu_is_ready perf
}

# bats test_tags=alone
@test "a woken thread that waits for a CPU is ready in its sleep, and its CPU time is in its work" {
	start taskset -c 0 "$(compile sampled.c)" serve
	local backend
	for backend in poll auto; do
		record_in_background $backend "$PID" --backend $backend --rate 300
		wait_until has_worked $backend
		stop_recording $backend
		at_least "$(time_in $backend on '^server;.*;work')" "$((3 * $(time_in $backend on '^server;.*sleep')))"
		at_least "$(time_in $backend ready '^server;.*sleep')" 5000
	done
}

has_worked() {
	sleep 0.2
	(($(time_in "$1" on '^server') > 150000))
}

@test "no sleeping call is made to return, and no sleeper is woken" {
	start_asleep "$(compile calm.c)"
	local backend before
	before=$(cat /proc/"$PID"/task/*/schedstat)
	for backend in poll auto; do
		sonde sample "$PID" --backend $backend --duration 300ms -o out
		holds '[.[] | select(.type == "state")] | length == 13 and all(.stack and .wait)' -s <out
	done
	equal "$(<"$LOG")" ready
	equal "$(cat /proc/"$PID"/task/*/schedstat)" "$before"
}

@test "a sleeper is stopped for its registers once, and not at every tick" {
	start_asleep "$(compile sampled.c -O0)" handover
	local backend before after task
	task=/proc/$PID/task/$(tid_of third)
	for backend in poll auto; do
		read -r _ _ before <"$task/schedstat"
		sonde sample "$PID" --backend $backend --duration 500ms -o out
		read -r _ _ after <"$task/schedstat"
		between $((after - before)) 0 12
		at_least "$(time_in out blocked '^third;.*thread_main;want_prize;')" 350000
	done
}

@test "a busy writer's writes are not cut short" {
	start "$(compile sampled.c)" pipe
	local backend
	for backend in poll auto; do
		sonde sample "$PID" --backend $backend --duration 500ms -o out
		at_least "$(time_in out wall '^writer')" 490000
	done
	lacks "$(<"$LOG")" disturbed
}

@test "--stop all stops a busy writer, and says what it cut short" {
	start "$(compile sampled.c)" pipe
	record_in_background out "$PID" --backend poll --stop all
	wait_until grep -q disturbed "$LOG"
	stop_recording out
	holds 'last.disturbed > 0 and any(.code == "disturbed")' -s <out
}

@test "perf, and poll with --stop never, stop no running thread" {
	need_backend perf
	start "$(compile sampled.c)" spin 1
	local status_file before
	status_file=/proc/$PID/task/$(tid_of spinner)/status
	before=$(grep ^voluntary "$status_file")

	sonde sample "$PID" --backend perf --duration 500ms -o out
	at_least "$(time_in out wall '^spinner;.*;spin ')" 400000
	run -0 --separate-stderr sonde sample "$PID" --backend poll --stop never --duration 200ms -o out
	contains "$stderr" "no stacks for running threads"
	at_least "$(time_in out wall '^spinner')" 190000
	equal "$(grep ^voluntary "$status_file")" "$before"
}

# bats test_tags=alone
@test "time in the kernel is on a CPU, under its caller, for an ordinary user" {
	need_backend perf
	as_user "$(compile sampled.c)" kernel
	"${AS_USER[@]}" ./sonde sample "$PID" --backend poll --duration 500ms -o out
	at_least "$(time_in out wall '^caller;.*;call_kernel')" 400000
	"${AS_USER[@]}" ./sonde sample "$PID" --backend perf --rate 500 --duration 1s -o out
	sonde report out --format json |
		holds '.threads[] | select(.name == "caller") | .on_cpu_us + .ready_us > 950000'
	(($(</proc/sys/kernel/perf_event_paranoid) < 2)) ||
		at_least "$(time_in out on '^caller;.*call_kernel.*;.kernel. ')" 10000
}

new_code_is_followed() {
	need_backend "$1"
	start_asleep "$(compile sampled.c)" grow "$(compile sampled.c -DPLUGIN -shared -fPIC)"
	record_in_background out "$PID" --backend "$1"
	kill -USR1 "$PID"
	wait_until grep -q '"type":"end"' out
	between "$(time_in out on '^late;.*;in_new_thread;in_plugin')" 100000 260000
	between "$(time_in out on ';main;burn')" 180000 360000
}

# bats test_tags=alone,both
@test "poll: a new thread, dlopen and exec are followed, until the process ends" {
	new_code_is_followed poll
}

# bats test_tags=alone,both
@test "perf: a new thread, dlopen and exec are followed, until the process ends" {
	new_code_is_followed perf
}

# bats test_tags=alone,both
@test "threads may come and go, and the main thread may have exited" {
	start "$(compile sampled.c)" churn
	local backend
	for backend in poll auto; do
		sonde sample "$PID" --backend $backend --duration 700ms -o out
		at_least "$(time_in out blocked '^churner;.*;churn;')" 300000
		at_least "$(time_in out idle '^brief;.*;live_briefly;')" 50000
		holds '(map(select(.type == "exit")) | length) >= 3' -s <out
		sonde report out --format json | holds "all(.threads[]; .tid != $PID)"
	done
}

@test "a lock's owner is recorded, and followed while a waiter sleeps on" {
	local backend
	for backend in poll auto; do
		start_asleep "$(compile sampled.c)" handover
		record_in_background $backend "$PID" --backend $backend
		kill -USR1 "$PID"
		wait_until grep -q "\"owner_tid\":$(tid_of second)" $backend
		stop_recording $backend
		states_of $backend third | holds 'all(.state == "blocked" and .wait.object == "prize")
			and map(.wait.owner_tid) == [$first, $second]' \
			--argjson first "$(tid_of first)" --argjson second "$(tid_of second)"
	done
}

@test "a thread that stands still costs no system call at a tick, and nothing in the recording" {
	need strace
	start_asleep "$(compile herd.c)" 100
	local backend
	for backend in poll auto; do
		ASAN_OPTIONS=detect_leaks=0 strace -o calls "$SONDE" sample "$PID" --backend $backend \
			--rate 50 --duration 1500ms -o out
		holds '(map(select(.type == "state")) | length) == 101
			and (map(select(.type == "stack")) | length == (map(.frames) | unique | length))' -s <out
		# The calls from one flush of the recording to the next, which is about five ticks.
		between "$(awk '/^write.*clock/ { print NR - last; last = NR }' calls | jq -s 'sort[length / 2 | floor]')" 2 60
	done
}

sleepers_are_caught_as_they_wake() {
	need_backend "$1"
	as_user "$(compile sampled.c)" wakers 100
	local target=$PID
	spawn prlimit "--memlock=$2" "${AS_USER[@]}" ./sonde sample "$target" --backend "$1" -o out
	SAMPLER=$PID PID=$target
	wait_until ticks_taken out 5
	kill -USR1 "$PID"
	wait_until has_stacks_of_all_wakers
	stop_recording out
}

has_stacks_of_all_wakers() {
	sleep 0.2
	(($(sonde report out --format folded 2>/dev/null | grep -c '^waker-.*;sleep_again') == 100))
}

@test "each of many sleepers is caught as it wakes, beside a busy thread" {
	sleepers_are_caught_as_they_wake poll 8388608
}

@test "perf catches them too, where it has locked memory for only some" {
	sleepers_are_caught_as_they_wake perf 400000
}

@test "it works past the limit on descriptors" {
	start_asleep "$(compile herd.c)" 200
	(
		ulimit -n 100
		sonde sample "$PID" --duration 200ms -o out
	)
	holds 'map(select(.type == "state" and .stack)) | length == 201' -s <out
}

# bats test_tags=alone,both
@test "threads that perf has no locked memory for are still sampled" {
	need_backend perf
	as_user "$(compile sampled.c)" spin 40
	renice -n 19 -g "$PID"
	taskset -a -p 1 "$PID"
	(
		ulimit -l 64
		"${AS_USER[@]}" ./sonde sample "$PID" --rate 20 --duration 1500ms -o out
	)
	sonde report out --format json |
		holds '.duration_us as $all | [.threads[] | select(.ready_us + .on_cpu_us > 0.9 * $all)] | length == 40'
	at_least "$(time_in out wall '^spinner;.*;spin ')" 1000000
}

@test "missed ticks are reported, and their time is still counted" {
	start_asleep "$(compile herd.c)" 5
	record_in_background out "$PID"
	kill -STOP "$SAMPLER"
	sleep 0.5
	kill -CONT "$SAMPLER"
	wait_until grep -qE '"missed":([4-9][0-9]|[0-9]{3,})' out
	stop_recording out
	holds 'any(.code == "missed-ticks")' -s <out
	sonde report out --format json |
		holds '.duration_us as $all | $all > 500000 and all(.threads[]; .idle_us + .blocked_us == $all)'
}

@test "a kernel without schedstat is sampled too" {
	need_root
	unshare -m true || skip "no mount namespaces"
	start "$(compile shares.c)"
	run -0 --separate-stderr unshare -m sh -c 'for file in /proc/$$/schedstat /proc/$0/task/*/schedstat; do
			mount --bind /dev/null "$file" || exit
		done && exec "$@"' "$PID" \
		"$SONDE" sample "$PID" --backend poll --duration 1s -o out
	contains "$stderr" "no schedstat"
	at_least "$(time_in out on '^server;.*;compute')" 50000
	at_least "$(time_in out idle '^server;.*;wait_for_request')" 100000
}

@test "a 32-bit program is sampled by either back end" {
	local program backend
	need i686-linux-gnu-gcc
	program=$(COMPILER=i686-linux-gnu-gcc compile sampled.c -static)
	start "$program" spin 1
	for backend in poll auto; do
		sonde sample "$PID" --backend $backend --duration 400ms -o out
		at_least "$(time_in out wall '^spinner;.*;thread_main;spin ')" 300000
	done
}

@test "a killed sampler leaves the target running" {
	start "$(compile sampled.c)" spin 1
	record_in_background out "$PID" --backend poll --rate 2000
	kill -KILL "$SAMPLER"
	wait_until has_ended "$SAMPLER"
	wait_until grep -q '^State:.R' /proc/"$PID"/task/"$(tid_of spinner)"/status
	equal "$(grep -h ^TracerPid /proc/"$PID"/task/*/status | sort -u)" $'TracerPid:\t0'
}
