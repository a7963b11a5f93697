#!/usr/bin/env bats
# Collecting stacks without names, and naming them later or elsewhere.

load helpers
load names

collect() {
	sonde stacks --symbols none --json "$@" >saved.json
}

# Each look has its own time, pauses and ages of waits.
timeless() {
	jq -S 'del(.time, .threads[].paused_us, .threads[].wait.age_us)'
}

names_as_on_the_spot() {
	collect "$1"
	for level in basic full; do
		equal "$(sonde symbolize --symbols $level --json saved.json | timeless)" \
			"$(sonde stacks --symbols $level --json "$1" | timeless)"
	done
	for flag in --each --source; do
		run -0 --separate-stderr sonde symbolize $flag saved.json
		contains "$(sonde stacks $flag "$1")" "$(tail -n +2 <<<"$output")"
	done
}

@test "the result is that of naming on the spot, locks included, live and from a core" {
	start_asleep "$(compile herd.c)" 10
	names_as_on_the_spot "$PID"
	lacks "$(<saved.json)" held_by_main
	sonde symbolize --json saved.json | holds 'any(.threads[]; .wait.object == "held_by_main")'
	kernel_core herd.core
	names_as_on_the_spot herd.core
}

@test "lines are those of the calls in the source" {
	start_asleep "$(compile names.c)"
	collect "$PID"
	sonde symbolize --json - <saved.json >out.json
	has_main_stack out.json
}

@test "a runtime's frames are kept" {
	need /usr/bin/python3
	start_asleep /usr/bin/python3 -c '
import signal
def rest(): signal.pause()
print("ready", flush=True)
rest()'
	names_as_on_the_spot "$PID"
	sonde symbolize --json saved.json | holds 'any(.threads[].frames[]; .language == "python" and .function == "rest")'
}

@test "elsewhere, files are matched by build id and a wrong one names nothing" {
	cp "$(compile names.c -s)" names
	start_asleep ./names
	collect "$PID"
	cp --remove-destination "$(compile names.c -DRENAMED)" names
	sonde symbolize --json saved.json >out.json
	equal "$(module_field names status <out.json)" mismatch
	lacks "$(<out.json)" impostor

	cp --remove-destination "$(compile names.c)" names
	start_asleep ./names
	collect "$PID"
	mv names kept
	sonde symbolize --json saved.json | holds 'any(.warnings[]; .code == "missing-file")'
	sonde symbolize --json --exe kept saved.json >out.json
	has_main_stack out.json
}

@test "names that were saved stay where the file is gone" {
	cp "$(compile names.c)" names
	start_asleep ./names
	sonde stacks --json "$PID" >saved.json
	rm names
	sonde symbolize --json saved.json >out.json
	has_main_stack out.json
}

@test "several documents are named in turn, however they were saved" {
	start_asleep "$(compile names.c)"
	first=$PID
	start_asleep "$(compile herd.c)" 1
	collect "$first" "$PID"
	expected=$(sonde symbolize --json saved.json)
	equal "$(jq -r .target.name <<<"$expected" | xargs)" "names herd"
	equal "$(sonde symbolize --json <(printf '\xef\xbb\xbf' && jq . saved.json | sed 's/$/\r/' && echo))" "$expected"
	equal "$(sed -E 's/"tid":([0-9]+)/"tid":\1.0/g' saved.json | sonde symbolize --json -)" "$expected"
}

@test "what this format's first release saved still opens" {
	sample=$TESTS/formats/stacks-1.json
	zstd -qd "$TESTS/formats/stacks-1.program.zst" -o program
	sonde symbolize --json --exe program "$sample" >out.json
	equal "$(jq -c '[.threads[].frames[] | select(.inlined | not).pc]' out.json)" "$(jq -c '[.threads[].frames[].pc]' "$sample")"
	equal "$(functions <out.json)" "store update commit begin _start"
	holds '.threads[1].wait.object == "gate"' <out.json
}

@test "integers that a tool wrote back as reals read the same" {
	jq '.threads[1].wait += {owner_tid: 4711, owner_pid: 4700, fd: 3, timeout_us: 1500}' "$TESTS/formats/stacks-1.json" |
		sed -E 's/^( *"[a-z_]+": [0-9]+)(,?)$/\1.0\2/' >reals.json
	contains "$(<reals.json)" '"owner_tid": 4711.0'
	sonde symbolize --json reals.json >out.json
	equal "$(jq -c '.threads[1].wait | [.owner_tid, .owner_pid, .fd, .timeout_us]' out.json)" '[4711,4700,3,1500]'
}

@test "saved warnings and kernel frames are kept, but not a warning about a file that is here now" {
	jq '.threads[0].kernel_frames = ["do_wait", "kernel_wait4"]
		| .warnings = [{code: "disturbed", message: "kept"}, {code: "missing-file", message: "outdated"}]' \
		"$TESTS/formats/stacks-1.json" | sonde symbolize --json - >out.json
	holds '.threads[0].kernel_frames == ["do_wait", "kernel_wait4"]
		and (.warnings | map(.message) | index("kept") and (index("outdated") | not))' <out.json
}

@test "fields and values from a later release are passed over" {
	start_asleep "$(compile names.c)"
	collect "$PID"
	jq '.new = 1 | .target.arch = "riscv64" | .threads[] |= (.state = "new" | .wait.kind = "new" | .frames[].new = [])' \
		saved.json | sonde symbolize --json - >out.json
	has_main_stack out.json
}

refuses() {
	run -1 --separate-stderr sonde symbolize "$1"
	# shellcheck disable=SC2154 # run sets these
	equal "${#stderr_lines[@]}" 1 && contains "$stderr" "$2"
}

@test "anything else gets one line that says what is wrong" {
	start_asleep "$(compile names.c)"
	collect "$PID"
	refuses absent.json "No such file"
	refuses . "directory"
	refuses "$(compile names.c)" "ELF file"
	refuses /dev/null "empty"
	refuses /dev/zero "larger than"
	refuses <(head -c 200 saved.json) "not JSON"
	refuses <(sonde stacks "$PID") "stacks --json"
	refuses <(sonde threads --json "$PID") "sonde.threads/1"
	refuses <(echo '[]') "not stated"
	refuses <(jq '.threads[0].frames[1].pc = 7' saved.json) "threads[0]: frames[1]"
	refuses <(jq '.modules[0].build_id = "xyz"' saved.json) "modules[0]"
	refuses <(jq '.threads[0].tid = "7"' saved.json) "tid is not a number"
	refuses <(jq 'del(.threads)' saved.json) "no list of threads"
	refuses <(jq '.modules = [range(65537) | {}]' saved.json) "more than 65536 modules"
	refuses <(jq '.modules = []' saved.json) "not among the modules"
}
