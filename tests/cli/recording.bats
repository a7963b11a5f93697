# Recordings as files: cut off, damaged, moved to another machine, unnamed, old and too new.

load helpers
load sampling

SAVED=$TESTS/formats/recording-1.jsonl

folded() {
	sonde report "$@" --format folded | sort
}

# record_burn OPTION...: records a private copy of the program, as ./out.
record_burn() {
	cp "$(compile sampled.c)" program
	sonde sample -o out "$@" -- ./program burn 200
}

@test "a recording of version 1 opens, with the times that its lines give" {
	run -0 --separate-stderr sonde report "$SAVED" --format json
	holds '.duration_us == 100000 and
		([.threads[] | [.tid, .name, .on_cpu_us, .ready_us, .idle_us, .blocked_us]] | sort) ==
		[[41, "server", 30000, 5000, 40000, 25000], [42, "flusher", 10000, 0, 50000, 0]]' <<<"$output"
	equal "$(folded "$SAVED" --view on)" "flusher;main;serve;parse;[kernel] 10000
server;main;serve;parse 30000"
	equal "$(folded "$SAVED" --view blocked)" "server;main;serve;save 25000"
}

@test "it is read from a pipe, and as an editor may have saved it" {
	local expected
	expected=$(folded "$SAVED")
	equal "$(folded - < <(cat "$SAVED"))" "$expected"
	{
		printf '\xef\xbb\xbf'
		sed 's/$/\r\n/' "$SAVED"
	} >edited
	equal "$(folded edited 2>&1)" "$expected"
}

@test "the copy of a pipe goes where TMPDIR says" {
	TMPDIR=$PWD/absent run -1 sonde report - < <(cat "$SAVED")
	contains "$output" "making a file in $PWD/absent"
}

@test "it opens compressed with zstd, and damage there costs only what follows" {
	zstd -q "$SAVED" -o packed
	equal "$(folded packed 2>&1)" "$(folded "$SAVED")"
	equal "$(folded - < <(cat packed) 2>&1)" "$(folded "$SAVED")"
	{
		head -n 10 "$SAVED" | zstd -q
		echo rubbish
	} >damaged
	run -0 --separate-stderr sonde report damaged --json
	contains "$stderr" "compressed data is damaged"
	holds '.duration_us == 0 and .title == "server"' <<<"$output"
}

@test "lines mean the same whatever the order of their members" {
	jq -cS . "$SAVED" >sorted
	equal "$(folded sorted 2>&1)" "$(folded "$SAVED")"
}

@test "--to skips the rest, but for its names, source lines and totals" {
	sed -e '/"source"/i {"type":"clock","t":9000000,"ticks":900,"missed":0,"disturbed":0}' \
		-e '/"source"/i {"type":"state","t":9000000,"tid":41,"state":"on","stack":99}' \
		-e '/"source"/i {"type":"thread","pid":41,"tid":41,"name":"renamed"}' "$SAVED" >long
	equal "$(folded long --to 75ms --view on 2>&1)" "renamed;main;serve;parse 30000"
}

@test "records and members from a later release are passed over" {
	sed -e '2i {"type":"weather","t":"fine"}' -e 's/}$/,"later":[1]}/' "$SAVED" >later
	equal "$(folded later 2>&1)" "$(folded "$SAVED")"
}

@test "past 1,000 warnings one says that some are left out, and those about harm are still kept" {
	{
		head -n 1 "$SAVED"
		jq -nc '(range(1200) | {code: "missing-file", message: "file \(.)"}), {code: "disturbed", message: "woken"}
			| {type: "warning"} + .'
		tail -n +2 "$SAVED"
	} >noisy
	sonde report --json noisy 2>/dev/null |
		holds '[.warnings[].code] | length == 1002 and .[-2:] == ["too-many-warnings", "disturbed"]'
}

@test "a newer version, and what is no recording, are refused clearly" {
	sed '1s|recording/1|recording/2|' "$SAVED" >newer
	run -1 sonde report newer
	contains "$output" "sonde.recording/2"
	contains "$output" "use a newer version"
	echo '{"format": "sonde.stacks/1"}' >stacks.json
	run -1 sonde report stacks.json
	contains "$output" "not a recording"
}

@test "a recording that is cut anywhere reads to its last whole line" {
	local size
	for ((size = $(head -n 1 "$SAVED" | wc -c); size < $(wc -c <"$SAVED") - 1; size += 97)); do
		head -c "$size" "$SAVED" >cut
		head -n "$(wc -l <cut)" "$SAVED" >whole
		run -0 --separate-stderr sonde report cut --format folded
		contains "$stderr" "cut off"
		sonde report whole --format folded >expected
		[[ $(tail -c 1 cut) == "}" || $output == "$(<expected)" ]]
	done
	contains "$output" "server;main;serve;parse"
}

@test "a damaged line is named, and what came before it is shown" {
	local damage line
	line=$(grep -n '"t":75000' "$SAVED" | cut -d: -f1)
	for damage in 's/.*/rubbish/' 's/"stack":[0-9]*/"stack":99/' 's/75000/-1/' 's/"tid":41/"tid":7/'; do
		sed "$line$damage" "$SAVED" >damaged
		run -0 --separate-stderr sonde report damaged --view on --format folded
		contains "$stderr" "line $line of the recording is damaged"
		[[ $output =~ ^server\;main\;serve\;parse\ (25|30)000$ ]]
	done
}

@test "a line without end is refused at its limit" {
	run -0 --separate-stderr sonde report - < <(head -n 3 "$SAVED" && cat /dev/zero)
	contains "$stderr" "line 4 of the recording is damaged"
}

@test "Ctrl-C on a pipe from the sampler waits for its last lines" {
	mkfifo pipe
	exec 5<>pipe
	spawn env --default-signal=INT "$SONDE" report pipe --view blocked --format folded 5>&-
	head -n 3 "$SAVED" >&5
	wait_until awaits_more "$PID"
	kill -INT "$PID"
	wait_until grep -qE '^ShdPnd:\s+0+$' /proc/"$PID"/status
	tail -n +4 "$SAVED" >&5
	exec 5>&-
	wait_until has_ended "$PID"
	equal "$(<"$LOG")" "server;main;serve;save 25000"
}

# awaits_more PID: it has made its copy of the pipe, and sleeps.
awaits_more() {
	find /proc/"$1"/fd -lname '* (deleted)' | grep -q . && in_state S "$1"
}

@test "a killed sampler's recording opens, with names" {
	start "$(compile shares.c)"
	record_in_background out "$PID"
	wait_until ticks_taken out 60
	kill -KILL "$SAMPLER"
	run -0 --separate-stderr sonde report out --format folded
	contains "$stderr" "cut off"
	contains "$output" ";wait_for_request;"
}

@test "when the disk fills, sample says so and the recording opens" {
	start "$(compile shares.c)"
	run -1 --separate-stderr bash -c "ulimit -f 24; exec '$SONDE' sample $PID -o out"
	contains "$stderr" "writing the recording: File too large"
	at_least "$(time_in out idle ';wait_for_request;')" 1
	run -1 sonde sample "$PID" -o /dev/full
	contains "$output" "No space left on device"
}

@test "a recording opens with names, inlined calls and lines where the program is absent" {
	record_burn
	rm program
	run -0 --separate-stderr sonde report out --view on --format folded
	contains "$output" ";main;burn;use_cpu "
	[[ $stderr != *program* ]]
	holds 'any(.[].names[]?; .line == $line and (.file | endswith("sampled.c")))' -s \
		--argjson line "$(line_of sampled.c 'the hot loop')" <out
}

@test "--symbols none leaves the naming to report, which goes by build id" {
	record_burn --symbols none
	lacks "$(<out)" '"burn"'
	holds 'any(.type == "module" and .main and .build_id == $id)' -s \
		--arg id "$(readelf -n program | awk '/Build ID/ { print $3 }')" <out
	contains "$(folded out)" ";main;burn;use_cpu "

	mv program moved
	cp "$(compile sampled.c -O1)" program
	run -0 --separate-stderr sonde report out --format folded
	lacks "$output" burn
	contains "$stderr" program
	contains "$(folded out --exe moved)" ";main;burn;use_cpu "
}

@test "annotate works from a recording" {
	record_burn
	sonde annotate out burn --json |
		holds '.lines[0].line == $line' --argjson line "$(line_of sampled.c 'the hot loop')"
}

@test "a runtime's frames are named even at --symbols none" {
	need python3
	start_asleep python3 "$PROGRAMS/waits.py"
	sonde sample "$PID" --duration 100ms --symbols none -o out
	holds '[.[].names[]? | select(.language == "python").function] | contains(["inner", "worker"])' -s <out
	end_started
	contains "$(folded out)" ";middle;"
}

@test "a name that is not text still gives valid JSON" {
	local name=$'a"\n\xff\e[2J'
	cp "$(compile sampled.c)" "$name"
	sonde sample -o out -- "./$name" burn 100
	iconv -f UTF-8 -t UTF-8 out >/dev/null
	holds 'any(.type == "thread" and .name == "a\"\n\ufffd\u001b[2J")' -s <out
}
