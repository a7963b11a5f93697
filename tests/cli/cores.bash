# shellcheck shell=bash
# What the tests of cores and dumps share.

# unpack_stored PATH: puts tests/PATH's core in ./stored, and its program in ./bare.
unpack_stored() {
	need zstd
	zstd -dc "$TESTS/$1.core.zst" >stored
	zstd -dc "$TESTS/$1.program.zst" >bare
}

# edit_core IN OUT EDIT [ARGUMENT...]
edit_core() {
	need python3
	python3 "$PROGRAMS/edit_core.py" "$@"
}

# fails_with TEXT COMMAND...: it exits with 1 and says only one line, which holds TEXT and a remedy.
# shellcheck disable=SC2154 # run sets these
fails_with() {
	run -1 --separate-stderr "${@:2}"
	empty "$output"
	equal "${#stderr_lines[@]}" 1
	contains "$stderr" "$1"
	contains "$stderr" "; "
}

# has_bare_stacks: the JSON on stdin shows the threads of tests/cores/bare.c after its crash.
has_bare_stacks() {
	holds '[.threads[:2][] | [.frames[].function, .end] | join(" ")] ==
		["store update commit begin _start outermost", "call wait_at waiter thread_start outermost"]'
}

# has_casualty_stacks: the JSON on stdin shows the threads of casualty.c, whole.
has_casualty_stacks() {
	holds '[.threads[] | [(.frames[] | .function // "??"), .end] | join(" ")] as [$first, $second]
		| ($first | test("compare .*qsort.* sort_ledger main .*_start outermost$"))
		and ($second | test("pthread_mutex_lock take_ledger clerk .* outermost$"))'
}
