# shellcheck shell=bash
# Recordings with times that are known exactly, for the tests of report and annotate.

# write_recording JQ-PROGRAM: prints the recording of what the program gives,
#   {until: MS, threads: [{tid, name, states: [[MS, STATE, [OUTERMOST, ...], WAIT], ...]}]}
write_recording() {
	jq -nc "($1)"' as $plan
		| def numbered: unique | [to_entries[] | {key: (.value | tojson), value: (.key + 1)}] | from_entries;
		  def definitions(f): to_entries[] | {id: .value} + (.key | fromjson | f);
		  [$plan.threads[].states[]] as $states
		| ([$states[][2] // empty] | numbered) as $stacks
		| ([$stacks | keys[] | fromjson[]] | numbered) as $frames
		| ([$states[][3] // empty] | numbered) as $waits
		| {format: "sonde.recording/1", time: 1798226400, rate: 100, backend: "poll", symbols: "full"},
		  {type: "process", pid: 10, name: ($plan.name // "shop"), arch: "x86_64"},
		  ($plan.threads[] | {type: "thread", pid: (.pid // 10), tid, name}),
		  ($plan.modules // [] | .[] | {type: "module"} + .),
		  ($frames | definitions({type: "frame"} +
			if type == "string" then {pc: "0x1000", names: [{function: .}]} else . end)),
		  ($stacks | definitions({type: "stack", frames: [reverse[] | $frames[tojson]], "end": "outermost"})),
		  ($waits | definitions({type: "wait"} + .)),
		  ($plan.threads[] | .tid as $tid | .states[]
			| {type: "state", t: (.[0] * 1000 | round), tid: $tid, state: .[1],
			   stack: $stacks[.[2] | tojson], wait: $waits[.[3] | tojson]}
			| with_entries(select(.value != null))),
		  {type: "end", t: ($plan.until * 1000), ticks: ($plan.until / 10 | floor),
		   missed: ($plan.missed // 0), disturbed: 0}'
}

# One second of a server, whose loop waits for a lock while its holder writes and then computes.
SHOP='
	{kind: "mutex", address: "0x4040", object: "stock_lock", owner_pid: 10, owner_tid: 12} as $lock
	| {until: 1000, threads: [
		{tid: 11, name: "server", states: [
			[0, "idle", ["main", "await_order", "epoll_wait"], {kind: "poll"}],
			[400, "ready", ["main", "await_order", "epoll_wait"]],
			[450, "on", ["main", "price", "walk", "walk", "walk"]],
			[600, "blocked", ["main", "reserve", "lock"], $lock],
			[900, "blocked", ["main", "back_off", "nanosleep"], {kind: "sleep", event_loop: "libuv"}]]},
		{tid: 12, name: "saver", states: [
			[0, "idle", ["run", "await_job", "cond_wait"], {kind: "condvar"}],
			[500, "blocked", ["run", "save", "fsync"], {kind: "file", object: "/srv/stock"}],
			[800, "on", ["run", "save", "checksum"]]]}]}'

shop_recording() {
	write_recording "$SHOP" >shop.rec
}

# Names that would break out of a line, a terminal, a script element or an attribute.
# shellcheck disable=SC2034 # the tests read it
HOSTILE='{until: 1000, name: "</title><img src=x onerror=\"window.hacked=1\">", threads: [
	{tid: 11, name: "a;b\nc\u001b[31m", states: [
		[0, "on", ["</script><script>window.hacked=1</script>", "<!--<script>", "x;y\r\nz"]],
		[500, "blocked", ["__proto__", "@data@", "\"><b id=bold>\u2028"],
		 {kind: "mutex", address: "0x10", object: "<svg onload=window.hacked=1>"}]]}]}'

# before.rec has 10 s of a program, and after.rec 20 s of its next build.
two_recordings() {
	write_recording '{until: 10000, threads: [{tid: 1, name: "app", states: [[0, "idle", ["main", "wait"]],
		[6000, "on", ["main", "parse"]], [7000, "on", ["main", "render"]], [9000, "on", ["main", "legacy"]]]}]}' >before.rec
	write_recording '{until: 20000, threads: [{tid: 2, name: "app", states: [[0, "idle", ["main", "wait"]],
		[5800, "on", ["main", "parse.isra.0"]], [13800, "on", ["main", "render"]], [18100, "on", ["main", "audit"]]]}]}' >after.rec
}
