#!/usr/bin/env bats
# `report --format html`, in headless Chromium. tests/browser/report.js has the steps, and checks in
# each scenario that the page raises no error and loads nothing but itself.

load helpers
load recordings

# browse SCENARIO PLAN [OPTION...]
browse() {
	need node "${CHROMIUM:-chromium}"
	write_recording "$2" | sonde report - --format html -o report.html "${@:3}"
	node "$TESTS/browser/report.js" "$1" report.html 3>&-
}

@test "the flame graph switches view, zooms, searches and inverts" {
	browse graph "$SHOP"
}

@test "a long chain of calls is folded, until it is clicked or searched for" {
	browse chains '[range(30) | "f\(.)"] as $chain
		| {until: 100, threads: [{tid: 1, name: "deep", states: [[0, "on", $chain + ["left"]], [60, "on", $chain + ["right"]]]}]}'
}

@test "the timeline is coloured by state, shows stacks, and filters the graph by time and thread" {
	browse timeline "$SHOP"
}

@test "the page opens on --view, and holds only what the filters leave" {
	browse opensOnBlocked "$SHOP" --view blocked --from 600ms --to 900ms
}

@test "names from the target stay text" {
	browse hostile "$HOSTILE"
}

@test "of 1,000 threads only those in sight are drawn, and each can be reached" {
	browse crowd '{until: 1000, threads: [range(1; 1001) | {tid: ., name: "worker-\(.)", states: [
		range(20) as $step | [$step * 50, ["on", "idle"][$step % 2], ["run", "task_\(. % 50)"]]]}]}'
}
