#!/usr/bin/env bats
# Reports where names or callers are hard to come by.

load helpers
load why
load perf

@test "without debug packages, the C library's exported function heads the report" {
	hide_debug_files
	for linking in -fplt -fno-plt; do
		for function in memcpy snprintf; do
			"${WRAPPER[@]}" "$SONDE" sample --duration 500ms -o run.jsonl -- \
				"$(compile libc_user.c -U_FORTIFY_SOURCE "$linking")" $function
			"${WRAPPER[@]}" "$SONDE" report --json run.jsonl |
				holds '.functions[0].function == $name' --arg name $function
			text=$("${WRAPPER[@]}" "$SONDE" report run.jsonl)
			contains "$text" "functions that have no name"
			contains "$(grep -A 2 '^Costliest stacks' <<<"$text")" " $function "
		done
	done
}

@test "a stack copy that was too small is named as the cause, and its stacks have no false root" {
	record --call-graph dwarf,512 -- ./program deep 100
	contains "$(warned_of short-stack-copy perf.data)" "--call-graph dwarf,65528"
	stacks=$(folded perf.data --symbols basic)
	contains "$stacks" "program;[callers unknown];descend;"
	lacks "$stacks" "program;descend"
	record --call-graph dwarf,32768 -- ./program deep 100
	run ! warned_of short-stack-copy perf.data
	contains "$(folded perf.data --symbols basic)" ";main;"
}

@test "callers that the kernel defers to a later record are joined to their samples" {
	cp "$(compile profiled.c -fno-omit-frame-pointer)" program
	LD_PRELOAD=$(compile defer_chains.c -shared -fPIC) record -g --no-buildid --switch-events -- ./program chain 200 ||
		skip "this kernel does not defer call chains"
	# Type 22, as a user's record.
	LC_ALL=C grep -qaP '\x16\x00\x00\x00\x02\x00' perf.data
	folded perf.data --symbols basic --view on | grep -E ';(parse|render) ' >stacks
	contains "$(<stacks)" ";main;serve;render "
	run ! grep -v ';main;serve;' stacks
	run ! warned_of damaged-perf-data perf.data
}
