# shellcheck shell=bash
# shellcheck disable=SC2016 # the dollars are for jq
# What the tests of PHP, Perl and Ruby share, on whichever release.

# has_own_backtrace LANGUAGE INTERPRETER SCRIPT: live, in a dump, in the kernel's core and in a recording.
has_own_backtrace() {
	local target
	[[ -x $(command -v "$2") ]] || skip "$2 is not installed"
	start_asleep "$2" "$PROGRAMS/$3" expected.json
	sonde dump -o dump.core "$PID"
	sonde sample --duration 100ms -o sample.rec "$PID" >/dev/null 2>&1
	contains "$(sonde report --view wall --format folded sample.rec)" "$(jq -r '.[0][0]' expected.json)"
	for target in "$PID" dump.core kernel.core; do
		[[ $target != kernel.core ]] || kernel_core kernel.core
		sonde stacks --json "$target" >stacks.json
		shows stacks.json 'any(.threads[]; [.frames[] | select(.language == $language and .file == $file) |
			[.function, .file, .line]] == ($expected[0] | map(select(.[1] == $file)))) and .warnings == [] and
			all(.threads[].frames[]; .guessed | not)' \
			--arg language "$1" --arg file "$PROGRAMS/$3" --slurpfile expected expected.json
	done
}

# is_never_wrong LANGUAGE INTERPRETER SCRIPT LOOKS: its loop has a short sleep, under no call of spin.
is_never_wrong() {
	need "$2"
	start "$2" "$PROGRAMS/$3" spin
	looks "$4" 2>/dev/null >looks.json
	jq -s --arg language "$1" '[.[].threads[0].frames | map(select(.language == $language))] |
		{seen: map(select(. != [])) | length,
		 wrong: map(select(all(.guessed | not) and any(.function | tostring | test("spin"))))}' looks.json |
		holds '.seen >= $looks / 2 and .wrong == []' --argjson looks "$4"
}

ruby_waits_have_owners() {
	[[ -x $(command -v "$1") ]] || skip "$1 is not installed"
	start "$1" "$PROGRAMS/nested.rb" deadlock
	comes_to deadlock
	sonde dump -o dump.core "$PID"
	judge dump.core
	shows why.json '(.findings[0].threads | names) == ["left", "right"] and
		[thread("left", "right", "consumer", "producer").wait | .what, .idle] ==
		["Monitor", false, "Mutex", false, "Queue#pop", true, "SizedQueue#push", false]'
	start "$1" -W0 "$PROGRAMS/nested.rb" gvl
	comes_to blocked
	shows why.json 'thread("waiter").wait | .what == "the GVL" and .owner_tid == $pid' --argjson pid "$PID"
}
