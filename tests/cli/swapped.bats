#!/usr/bin/env bats
# Libraries that take each other's address. A frame has the right name, or is marked as guessed.

load helpers

start_swapping() {
	cp "$(compile swapped.c -shared -fPIC -DPLUGIN=in_a)" a.so
	cp "$(compile swapped.c -shared -fPIC -DPLUGIN=in_b)" b.so
	start "$(compile swapped.c)"
}

# sure_pairs FILE: "in_a via_a" and the like, for each stack of a recording whose top is not guessed.
sure_pairs() {
	jq -rs '(map(select(.type == "frame")) | INDEX(.id)) as $frames | .[] | select(.type == "stack")
		| [$frames[.frames[] | tostring] | select(.guessed | not).names[-1].function // empty
			| select(test("^(in|via)_"))] | select(length == 2) | join(" ")' "$1" | sort -u
}

# On a busy machine nearly every frame is guessed, so each of these goes on until it has enough.
sample_shows_both() {
	sonde sample --backend poll --duration 2s -o run.jsonl "$PID" && sure_pairs run.jsonl >>pairs &&
		has_both_pairs
}

looks_show_both() {
	for _ in {1..40}; do
		sonde stacks --json --symbols basic --stop all "$PID"
	done | jq -r '[.threads[0].frames[] | select(.guessed | not).function // empty | select(test("^(in|via)_"))]
		| select(length == 2) | join(" ")' >>pairs
	has_both_pairs
}

has_both_pairs() {
	grep -qx 'in_a via_a' pairs && grep -qx 'in_b via_b' pairs
}

perf_names_one() {
	sonde sample --backend perf --duration 1s -o run.jsonl "$PID" && sure_pairs run.jsonl >>pairs &&
		grep -q '"in_[ab]"' run.jsonl
}

@test "in samples taken by stops" {
	start_swapping
	wait_until sample_shows_both
	equal "$(sort -u pairs)" $'in_a via_a\nin_b via_b'
}

@test "in samples taken by perf" {
	need_perf_events
	start_swapping
	wait_until perf_names_one
	empty "$(sed '/in_a via_a/d; /in_b via_b/d' pairs)"
}

@test "in one look after another" {
	start_swapping
	wait_until looks_show_both
	equal "$(sort -u pairs)" $'in_a via_a\nin_b via_b'
}
