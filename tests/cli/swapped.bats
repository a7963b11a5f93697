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

# gather_until CONDITION COMMAND...: on a busy machine nearly every frame is guessed, so it may take
# several runs to have enough. Unlike under wait_until, a run that fails ends the test.
gather_until() {
	local give_up=$((SECONDS + 120))
	"${@:2}"
	until "$1"; do
		((SECONDS < give_up)) || break
		"${@:2}"
	done
}

gather_samples() {
	sonde sample --backend "$1" --duration "$2" -o run.jsonl "$PID"
	sure_pairs run.jsonl >>pairs
}

gather_looks() {
	for _ in {1..40}; do
		sonde stacks --json --symbols basic --stop all "$PID"
	done | jq -r '[.threads[0].frames[] | select(.guessed | not).function // empty | select(test("^(in|via)_"))]
		| select(length == 2) | join(" ")' >>pairs
}

has_both_pairs() {
	grep -qx 'in_a via_a' pairs && grep -qx 'in_b via_b' pairs
}

names_a() {
	grep -q '"in_a"' run.jsonl
}

@test "in samples taken by stops" {
	start_swapping
	gather_until has_both_pairs gather_samples poll 2s
	equal "$(sort -u pairs)" $'in_a via_a\nin_b via_b'
}

@test "in samples taken by perf" {
	need_perf_events
	start_swapping
	gather_until names_a gather_samples perf 1s
	names_a
	empty "$(sed '/in_a via_a/d; /in_b via_b/d' pairs)"
}

@test "in one look after another" {
	start_swapping
	gather_until has_both_pairs gather_looks
	equal "$(sort -u pairs)" $'in_a via_a\nin_b via_b'
}
