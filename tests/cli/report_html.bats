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

# These share one browser, which takes longer to start than they do to run.
@test "the address, the keyboard, narrow windows, searches, locks, stalls and ranges" {
	browse address,narrow,keyboard,locks,stalls,range "$SHOP"
}

@test "source lines, whole names and stacks, the program's own function, and processes" {
	browse lines,wholeNames,ownFunction,pinning,processes '
		def at(name; line): {module: 1, offset: "0x1\(line)", names: [{function: name, file: "/src/shop.c", line: line}]};
		def library(name): {module: 2, offset: "0x10", names: [{function: name}]};
		{until: 1000, modules: [{id: 1, path: "/opt/shop"}, {id: 2, path: "/usr/lib/libdeep.so"}], threads: [
			{tid: 10, name: "shop", states: [
				[0, "on", [at("start_thread"; 5), at("read"; 20)]],
				[180, "on", [at("start_thread"; 5), at("read"; 21)]],
				[240, "on", [at("start_thread"; 6)] + [range(6) | library("outer\(.)")] + [at("checkout"; 30)]
					+ [range(25) | library("inner\(.)")]
					+ [library("store::Index<std::map<std::string, std::vector<int> >, std::less<std::string> >::rebalance(int, char const*)")]]]},
			{tid: 21, pid: 20, name: "clerk", states: [[0, "idle", [at("start_thread"; 7), at("nap"; 40)]]]},
			{tid: 20, pid: 20, name: "depot", states: [[0, "idle", [at("start_thread"; 7), at("nap"; 40)]]]}]}' --view on
}

@test "the page of a perf.data" {
	need node "${CHROMIUM:-chromium}" perf
	need_perf_events
	HOME=$PWD perf record --quiet -e cpu-clock:u -F 199 -g -o perf.data -- "$(compile sampled.c -O0)" burn 200
	sonde report perf.data -o report.html
	node "$TESTS/browser/report.js" perfData report.html 3>&-
}

@test "a diff's flame graph is coloured by the change" {
	need node "${CHROMIUM:-chromium}"
	two_recordings
	sonde diff before.rec after.rec -o diff.html
	node "$TESTS/browser/report.js" diff diff.html 3>&-
}
