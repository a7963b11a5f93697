#!/usr/bin/env bats
# The checks themselves can fail: on empty output, and on a sanitizer's finding.

load helpers
load sampling
load why

faulty() {
	compile faulty.c -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -static-libasan -static-libubsan
}

# found TEXT: there is such a finding, which is then forgotten.
found() {
	run -1 no_findings
	contains "$output" "$1"
}

@test "no assertion passes on what a failed command leaves" {
	run -1 equal '' ''
	run -1 contains text ''
	run -1 lacks '' text
	run -1 empty text
	run -1 between '' 0 1
	run -1 at_least 1 ''
	run -1 holds true </dev/null
	run -1 shows /dev/null true
	run -1 time_in absent on .
	empty "$output"
	head -n 1 "$TESTS/formats/recording-1.jsonl" >no-stacks
	run -1 time_in no-stacks on .
}

@test "a filter must give a result, and each one must be true" {
	holds '.[] > 0' <<<'[1, 2]'
	run -1 holds '.[] > 1' <<<'[1, 2]'
	run -1 holds '.[] > 1' <<<'[]'
	run -1 holds .a <<<'{} {"a": 1}'
	run -1 holds .a <<<'7 {"a": 1}'
}

@test "each sanitizer's finding is kept, though its status is dropped and ASAN_OPTIONS is set" {
	"$(faulty)" none
	no_findings
	for fault in leak:LeakSanitizer overflow:heap-buffer-overflow 'undefined:signed integer overflow'; do
		ASAN_OPTIONS=quarantine_size_mb=16 "$(faulty)" "${fault%:*}" 2>/dev/null | cat
		found "${fault#*:}"
		run -99 "$(faulty)" "${fault%:*}"
		found "${fault#*:}"
	done
}

@test "so is an ordinary user's, and one from inside namespaces with another /tmp" {
	need_root
	unshare --pid --fork --mount-proc true || skip "namespaces can't be made here"
	unprivileged "$(faulty)"
	run -99 "${AS_USER[@]}" ./faulty leak
	found LeakSanitizer
	run -99 unshare --pid --net --fork --mount-proc sh -c 'mount -t tmpfs none /tmp && exec "$@"' - \
		"${AS_USER[@]}" ./faulty leak
	found LeakSanitizer
}

@test "tests that want one fixture at once get one whole build, and a failed build is not kept" {
	# shellcheck disable=SC2034 # fixture reads it
	FIXTURES=$PWD/fixtures
	build() { echo once >>builds && sleep 0.2 && echo whole >"$OUT/file"; }
	run -1 fixture key false
	equal "$(for _ in 1 2 3; do cat "$(fixture key build)/file" & done | xargs)" 'whole whole whole'
	equal "$(<builds)" once
}
