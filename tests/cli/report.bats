#!/usr/bin/env bats
# `report`: its views, filters and formats, on recordings whose times are known.
# shellcheck disable=SC2154 # run sets stderr

load helpers
load recordings

# times THREAD: from a JSON report on stdin, its milliseconds on CPU, ready, idle and blocked.
times_of() {
	jq -r --arg name "$1" '.threads[] | select(.name == $name)
		| [.on_cpu_us, .ready_us, .idle_us, .blocked_us] | map(. / 1000) | join(" ")'
}

total_ms() {
	sonde report --format folded "$@" | awk '{ total += $NF } END { print total / 1000 }'
}

@test "a thread's time is split by state" {
	shop_recording
	sonde report shop.rec --format json >report.json
	holds '.format == "sonde.report/1" and .duration_us == 1000000' <report.json
	equal "$(times_of server <report.json)" "150 50 400 400"
	equal "$(times_of saver <report.json)" "200 0 500 300"
	equal "$(sonde report shop.rec --json)" "$(<report.json)"
}

@test "each view counts its own states" {
	shop_recording
	for expected in wall=2000 on=350 off=1650 ready=50 idle=900 blocked=700; do
		equal "${expected%=*}=$(total_ms shop.rec --view "${expected%=*}")" "$expected"
	done
}

@test "a function has its self and total time, and recursion counts once" {
	shop_recording
	sonde report shop.rec --json | holds '
		(.functions | map({(.function): [.self_us, .total_us]}) | add) as $f
		| $f.walk == [150000, 150000] and $f.save == [0, 500000] and $f.main == [0, 1000000]'
}

@test "--from and --to clip spans" {
	shop_recording
	sonde report shop.rec --json --from 550ms --to 0.95s >report.json
	holds '.duration_us == 400000' <report.json
	equal "$(times_of server <report.json)" "50 0 0 350"
	equal "$(total_ms shop.rec --from 900ms --to 1h)" 200

	run -1 sonde report shop.rec --from 2s
	contains "$output" "lasts only 1s"
	run -2 sonde report shop.rec --from 500ms --to 100ms
}

@test "--thread takes ids, names and globs" {
	shop_recording
	sonde report shop.rec --json --thread 12 | holds '[.threads[].name] == ["saver"]'
	sonde report shop.rec --json --thread 'ser*' | holds '[.functions[].function] | index("save") == null'
	equal "$(total_ms shop.rec --thread server --thread saver)" 2000
	run -1 sonde report shop.rec --thread nobody
	contains "$output" "no thread is 'nobody'"
}

@test "--idle and --blocked override, the innermost function deciding" {
	shop_recording
	equal "$(sonde report shop.rec --json --idle back_off | times_of server)" "150 50 500 300"
	equal "$(sonde report shop.rec --json --blocked 'await_*' | times_of saver)" "200 0 0 800"
	equal "$(sonde report shop.rec --json --idle main --blocked reserve | times_of server)" "150 50 500 300"
	run -0 sonde report shop.rec --idle misspelt
	contains "$output" "--idle misspelt changes nothing"
}

@test "a lock's lost time is laid over what its holder did, even if that thread is filtered out" {
	shop_recording
	sonde report shop.rec --json --thread server | holds '.locks | length == 1 and (.[0]
		| .object == "stock_lock" and .lost_us == 300000 and .holder_unknown_us == 0
		and [.holders[] | [.frames[0], .state, .us]] == [["fsync", "blocked", 200000], ["checksum", "on-cpu", 100000]])'
	run -0 sonde report shop.rec
	contains "$output" "mutex stock_lock: 300ms lost by 1 thread"
	[[ ${output#*meanwhile its holder} =~ 66.7%\ +200ms\ +blocked\ +saver.*fsync.*33.3%.*checksum ]]
	sonde report shop.rec --json --view on | holds '.locks == []'
}

@test "each waiter loses its own time, and a holder that was not recorded is not made up" {
	write_recording '
		def lock(owner): {kind: "mutex", address: "0x10", owner_tid: owner};
		{until: 100, threads: [
			{tid: 1, name: "holder", states: [[0, "on", ["first"]], [50, "on", ["second"]]]},
			{tid: 2, name: "early", states: [[0, "blocked", ["wait"], lock(1)]]},
			{tid: 3, name: "late", states: [[0, "blocked", ["wait"], lock(99)], [75, "blocked", ["wait"], lock(1)]]}]}' >lock.rec
	sonde report lock.rec --json | holds '.locks[0] | .lost_us == 200000 and .waiter_count == 2
		and .holder_unknown_us == 75000 and [.holders[] | [.frames[0], .us]] == [["second", 75000], ["first", 50000]]'
}

@test "the text has each thread's and the overall times, and what was missed" {
	write_recording "$SHOP + {missed: 7}" >shop.rec
	run -0 sonde report shop.rec
	contains "${lines[0]}" "shop: 1s of 2 threads, sampled at 100 Hz"
	contains "$output" "7 of 107 ticks were missed"
	contains "$(tr -s ' ' <<<"$output")" "11 server 150ms 15.0% 850ms 85.0% 50ms 400ms 400ms"
	contains "$(tr -s ' ' <<<"$output")" "all 350ms 17.5% 1.65s 82.5% 50ms 900ms 700ms"
	[[ ${output#*Idle stacks} =~ ^[^%]*25.0%\ +500ms\ +idle\ +saver ]]
}

@test "long lists are cut, and --top 0 gives them whole" {
	write_recording '{until: 10, threads: [range(1; 61)
		| {tid: ., name: "w\(.)", states: [[0, "on", [range(40) as $depth | "f\(.)_\($depth)"]]]}]}' >many.rec
	run -0 sonde report many.rec
	contains "$output" "and 10 more threads"
	contains "$output" "20 more frames"
	run -0 sonde report many.rec --top 0
	lacks "$output" " more "
	equal "$(grep -c '^ *f60_' <<<"$output")" 40
}

@test "folded stacks start with the thread and end with microseconds" {
	shop_recording
	equal "$(sonde report shop.rec --format folded --view on | sort)" \
		"saver;run;save;checksum 200000
server;main;price;walk;walk;walk 150000"
	contains "$(sonde report shop.rec --format folded)" "server;main;await_order;epoll_wait 450000"
}

@test "names from the target stay text in every format" {
	write_recording "$HOSTILE" >hostile.rec
	run -0 sonde report hostile.rec --format folded
	equal "${#lines[@]}" 2
	contains "$output" ";x_y__z 500000"
	[[ ${lines[0]} == a_b_c* ]]
	for format in text folded json html; do
		lacks "$(sonde report hostile.rec --format "$format")" $'\e'
	done
	sonde report hostile.rec --json | holds '.threads[0].name == "a;b\nc\u001b[31m"'
}

@test "go tool pprof reads the times, and the thread and state labels" {
	need go
	shop_recording
	sonde report shop.rec --format pprof -o shop.pb.gz
	pprof() { HOME=$PWD go tool pprof -unit=ms "$@" shop.pb.gz 2>&1 | tr -s ' '; }
	contains "$(pprof -top)" "Type: wall"
	contains "$(pprof -top)" "of 2000ms total"
	[[ $(pprof -top | grep ' save$') == " 0 0% 100% 500ms 25.00% save" ]]
	[[ $(pprof -top -tagfocus=state=blocked | grep ' main$') == *" 400ms "* ]]
	[[ $(pprof -top -tagfocus=thread=saver | grep ' run$') == *" 1000ms "* ]]
	contains "$(pprof -tags)" "stock_lock"
}

@test "a file comes from standard input too, and the wrong kind is named" {
	shop_recording
	# shellcheck disable=SC2002 # a pipe can't seek
	equal "$(cat shop.rec | sonde report - --json)" "$(sonde report shop.rec --json)"
	: >empty
	gzip -k shop.rec
	for case in "empty=is empty" "$SONDE=an ELF file" "shop.rec.gz=compressed" "$PROGRAMS/shares.c=neither" \
		"absent=No such file" ".=Is a directory"; do
		run -1 sonde report "${case%%=*}"
		equal "${#lines[@]}" 1
		contains "$output" "${case#*=}"
	done
	run -2 sonde report
}

@test "a recording with no threads gives an empty report in every format" {
	write_recording '{until: 0, threads: []}' >none.rec
	sonde report none.rec --json | holds '.threads == [] and .functions == []'
	for format in text folded pprof html; do
		sonde report none.rec --format "$format" -o out
	done
}

@test "-o takes the format from its ending, and follows a link" {
	shop_recording
	sonde report shop.rec -o out.json
	holds '.format == "sonde.report/1"' <out.json
	sonde report shop.rec -o out.html
	contains "$(head -n 1 out.html)" "<!doctype html>"
	ln -s out.json link
	chmod 640 out.json
	sonde report shop.rec --format folded -o link
	[[ -L link ]]
	equal "$(stat -c %a out.json)" 640
	contains "$(<out.json)" "saver;run"
}

@test "-o never replaces the input, under any name" {
	shop_recording
	cp shop.rec kept
	ln shop.rec hard
	ln -s shop.rec soft
	for name in shop.rec hard soft; do
		run -2 sonde report shop.rec -o "$name"
		contains "$output" "the file being read"
	done
	# shellcheck disable=SC2094 # that is the mistake being made
	run -2 sonde report - -o shop.rec <shop.rec
	cmp shop.rec kept
}

@test "a failure leaves the old output as it was, and a write error is an error" {
	shop_recording
	mkdir out
	echo old >out/report
	run -1 sonde report shop.rec --thread nobody -o out/report
	run -1 bash -c 'trap "" XFSZ; ulimit -f 1; "$0" report shop.rec --format html -o out/report' "$SONDE"
	contains "$output" "File too large"
	equal "$(ls -A out) $(<out/report)" "report old"

	for format in text json folded pprof html; do
		run -1 sonde report shop.rec --format "$format" -o /dev/full
		contains "$output" "No space left"
		run -1 bash -c '"$0" report shop.rec --format "$1" >/dev/full' "$SONDE" "$format"
	done
	run -1 sonde report shop.rec -o absent/report
}

@test "a real program's lock is named with what its holder was doing, in the shell too" {
	start "$(compile shares.c)" 5 5 60 5
	run -0 sonde shell "$PID" -c 'sample --duration 1500ms' -c 'report --view blocked --format json -o report.json'
	holds '.locks[0] | .object == "table_lock" and (.waiters[0].frames | index("take_lock"))
		and (.holders[0].frames | index("hold_lock"))' <report.json
}

@test "options that disagree are wrong usage" {
	run -2 sonde report --json --format folded absent.rec
	contains "$output" disagree
}
