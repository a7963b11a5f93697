#!/usr/bin/env bats
# What each release stored still opens. tests/formats/make-samples says what the files should hold.
# Those of 0.1.0 are opened in dump.bats, recording.bats and symbolize.bats.
# shellcheck disable=SC2016 # the dollars are for jq

load helpers
load cores

FORMATS=$TESTS/formats

@test "this release has a sample of each stored format, and some test opens every sample" {
	release=$(sonde --version | cut -d ' ' -f 2)
	for sample in "dump-$release.core.zst" "recording-$release.jsonl" "stacks-$release.json"; do
		[[ -s $FORMATS/$sample ]] || equal "" "tests/formats/$sample"
	done
	for sample in "$FORMATS"/*-*.{core.zst,json,jsonl}; do
		sample=${sample##*/}
		grep -qF -- "/${sample%.core.zst}" "$TESTS"/cli/*.bats || equal "" "a test of $sample"
	done
}

@test "a dump of 0.2.0 has its command line, ages, socket and listener" {
	unpack_stored formats/dump-0.2.0
	sonde why --json --exe bare stored >why.json
	holds '.warnings == [] and .verdict == "blocked" and .target.command == "./bare --port 8080"
		and (.threads[0].wait | .object == "127.0.0.1:8080" and .access == "write" and .unsent > 0
			and .backlog == 1 and .age_us > 1000000)' <why.json
	equal "$(functions <why.json)" 'store update commit begin _start'
	contains "$(sonde why --exe bare stored)" '1 connection waits to be accepted on 127.0.0.1:8080'
}

@test "stacks that 0.2.0 saved have their tasks" {
	sonde symbolize --json "$FORMATS/stacks-0.2.0.json" | holds '. as $all | INDEX(.tasks[]; .name) as $task
		| ($task | keys) == ["Task-1", "audit", "transfer"] and all(.tasks[]; .kind == "asyncio")
		and $task.audit.wait.owner_task == $task.transfer.id and $task.audit.wait.what == "asyncio.Lock"
		and $task.audit.awaited_by == [$task["Task-1"].id]
		and $all.task_stacks[$task.audit.stack].frames[-1].function == "take_both"'
}

# has_times_of_its_lines RECORDING: each thread's time in each state, summed by jq, is the report's.
has_times_of_its_lines() {
	sonde report --json "$1" >report.json
	equal "$(jq -c '[.threads[] | [.tid, .on_cpu_us, .ready_us, .blocked_us]] | sort' report.json)" \
		"$(jq -cs '.[-1].t as $last | map(select(.type == "state")) | group_by(.tid) | map(
			[range(length) as $i | .[$i] + {us: ((.[$i + 1].t // $last) - .[$i].t)}]
			| [.[0].tid, (("on", "ready", "blocked") as $state | map(select(.state == $state).us) | add // 0)])' "$1")"
}

@test "a recording of 0.2.0 has its times and its lock" {
	has_times_of_its_lines "$FORMATS/recording-0.2.0.jsonl"
	holds '.locks[0] | .object == "table_lock" and any(.waiters[0].frames[]; . == "take_lock")
		and any(.holders[0].frames[]; . == "hold_lock")' <report.json
}

@test "so has one of tasks" {
	has_times_of_its_lines "$FORMATS/recording-0.2.0-tasks.jsonl"
	holds '([.threads[].name] | sort) == ["Task-1", "audit", "transfer"] and .warnings == []' <report.json
}
