# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # the dollars are for jq, and bats sets lines
# The checks that every release of Go must pass.

# use_go RELEASE
use_go() {
	GO=$RUNTIMES/go-$1/bin/go
	need "$GO"
}

# go_program SOURCE [FLAG...]: prints the path of that build, by $GO, of a file or folder of tests/programs.
go_program() {
	local folder
	folder=$(fixture "$GO ${GOARCH-} $* $(find "$PROGRAMS/$1" -type f -exec cat {} +)" go_build "$@") || return
	echo "$folder/${1%.go}"
}

go_build() {
	local folder=$PROGRAMS source=$1
	[[ $1 == *.go ]] || folder=$PROGRAMS/$1 source=.
	(cd "$folder" && CC=${GO_CC:-gcc} CXX=g++ CGO_ENABLED=1 "$GO" build -buildvcs=false -o "$OUT/${1%.go}" "${@:2}" "$source")
}

STRIPPED='-ldflags=-s -w'

# For jq: a task's frames, the tasks that are in a function, and the id of the first of them.
JQ_TASKS='. as $all
	| def frames: $all.task_stacks[.stack].frames;
	def all_in($function): $all.tasks[] | select(any(frames[]; .function == $function));
	def one_in($function): first(all_in($function));
	def id($function): one_in($function).id;'

# tasks_show FILE FILTER [JQ-OPTION...]
tasks_show() {
	is_true "$JQ_TASKS $2" "${@:3}" <"$1" || {
		jq -c 'del(.modules, .threads, .task_stacks) | .tasks |= .[:30]' "$1" | cut -c -6000 >&2
		return 1
	}
}

has_settled() {
	sonde stacks --json "$PID" >live.json &&
		is_true 'all(.tasks[]; .state == "waiting") and all(.threads[]; .state == "sleeping")' <live.json 2>/dev/null
}

# start_settled MODE [FLAG...]: starts that build of the test program, and leaves its stacks in live.json.
start_settled() {
	local program
	program=$(go_program goroutines "${@:2}")
	GOTRACEBACK=crash start "$program" "$1"
	wait_until has_settled
}

# From the dump that Go prints as it dies: a line for each goroutine, with its frames and its creator.
# With C on its stack Go has other frames than sonde, so only those of the program's Go are kept.
frames_by_go() {
	awk '
		function flush() { if (id && !(id in seen)) { seen[id]; print id (in_c ? own : all) creator }; id = 0 }
		/^goroutine [0-9]+ / { flush(); id = $2; all = own = creator = ""; in_c = 0; next }
		/^$/ { flush() }
		/^\t/ {
			call = " " name "@" $1
			if (is_creator) { if (id != 1) creator = " by" call; next }
			all = all call
			if (name ~ /^main\./) own = own call
			if (name == "runtime.cgocall") in_c = 1
			next
		}
		{ is_creator = sub(/^created by /, ""); sub(/ in goroutine.*/, ""); sub(/\([^(]*\)$/, ""); name = $0 }
	' "$1" | sort -n
}

frames_by_sonde() {
	jq -r 'def call: " \(.function)@\(.file):\(.line)";
		.task_stacks as $stacks | .tasks[] | .id as $id | $stacks[.stack]
		| if any(.frames[]; .function == "runtime.cgocall")
		  then .frames |= map(select(.function // "" | startswith("main."))) else . end
		| "\($id)\(.frames | map(call) | add)\(if .created_by then " by" + (.created_by | call) else "" end)"' |
		sort -n
}

waits_are_told() {
	tasks_show "$1" '
		(one_in("main.sender").wait | .kind == "channel" and .what == "chan send" and (.idle | not)
			and (.object | endswith("(chan int, 2 of 2)")))
		and (one_in("main.receiver").wait | .what == "chan receive" and .idle
			and (.object | endswith("(chan string, unbuffered)")))
		and (one_in("main.selector").wait | .what == "select" and .idle)
		and (one_in("main.receiver").wait.object as $jobs | one_in("main.holder").wait.object as $quit
			| one_in("main.selector").wait.object | contains($jobs) and contains($quit))
		and one_in("main.nilSender").wait.object == "a nil channel"
		and one_in("main.sleeper").wait.kind == "sleep"
		and (one_in("main.crewWaiter").wait | .what == "sync.WaitGroup" and .address == $crew)
		and one_in("main.condWaiter").wait.kind == "condvar"
		and (one_in("main.locker").wait | .kind == "mutex" and .address == $ledger
			and .owner_task == id("main.holder") and .evidence == "recorded")
		and (one_in("main.pipeReader").wait | .kind == "pipe" and .idle and .fd == $pipe)' \
		--arg crew "$(printed crew)" --arg ledger "$(printed ledger)" --argjson pipe "$(printed pipe)"
}

# Of the frames of both languages, those that the program's source has.
c_is_spliced_in() {
	tasks_show "$1" '
		def own: [frames[] | .function // "" | select(test("^(c_|main[.][a-z]+[A-Z][a-z]*$)"))];
		(one_in("main.calledBack") | own)
			== ["main.goCallback", "c_call_back", "main.goCallback", "c_call_back", "main.calledBack"]
		and (one_in("main.inC") | own == ["c_rest", "main.inC"] and .tid > 0)'
}

# matches_go [FLAG...]: live, in a dump and in the kernel's core.
matches_go() {
	need_kernel_cores
	start_settled waits "$@"
	sonde dump -o small.core "$PID"
	kernel_core whole.core
	frames_by_go "$LOG" >expected
	(($(wc -l <expected) >= 18))
	sonde stacks --json small.core >small.json
	sonde stacks --json whole.core >whole.json
	for seen in live.json small.json whole.json; do
		frames_by_sonde <"$seen" | diff expected -
		holds 'all(.task_stacks[]; .end == "outermost" and all(.frames[]; .guessed | not))' <"$seen"
		[[ $seen == whole.json ]] || waits_are_told "$seen"
		[[ $* == *-s* ]] || c_is_spliced_in "$seen"
	done
}

# judges_locks [FLAG...]
judges_locks() {
	start_settled cycle "$@"
	judge "$PID"
	tasks_show why.json '.verdict == "deadlock" and .findings[0].proof == "cycle"
		and one_in("main.(*account).pay").wait.owner_task == id("main.book")
		and one_in("main.book").wait.owner_task == id("main.(*account).pay")
		and one_in("main.latecomer").wait.owner_task == id("main.book")'
	sonde dump -o cycle.core "$PID"
	run -3 sonde why cycle.core

	start_settled reread "$@"
	judge "$PID"
	tasks_show why.json '.verdict == "deadlock" and one_in("main.reread").wait.owner_task == id("main.rewrite")
		and one_in("main.rewrite").wait.owner_task == id("main.reread")'

	start_settled plain "$@"
	run -0 sonde why "$PID"
	contains "${lines[0]}" '2 goroutines probably wait for each other'
	contains "$output" ' threads and tasks'

	start_settled lent "$@"
	judge "$PID"
	tasks_show why.json '.verdict == "blocked" and one_in("main.lender").wait.evidence != "recorded"'
}

is_seen_in() {
	sonde stacks --json "$PID" >live.json &&
		is_true "$JQ_TASKS"'one_in($function) | .state == "running" and (frames[0].function == $function)' \
			--arg function "$1" <live.json 2>/dev/null
}

follows_a_spinner() {
	local program
	program=$(go_program stripped_go_spins.go "$STRIPPED")
	start "$program"
	wait_until is_seen_in main.hot
	tasks_show live.json 'one_in("main.hot") as $task
		| [$task | frames[].function] == ["main.hot", "main.handle", "runtime.goexit"]
		and ($all.threads[] | select(.tid == $task.tid) | .frames == ($task | frames))
		and all($all.threads[]; .end == "outermost" and (.state != "sleeping" or .paused_us == 0))
		and all($task | frames[]; (.guessed | not) and .language == "go")'
}

blames_c_for_its_fault() {
	local program
	program=$(go_program goroutines)
	GOTRACEBACK=crash crash_core fault.core "$program" fault
	judge fault.core
	shows why.json '.verdict == "crash" and (.findings[0] | .cause == "null-pointer" and .frame.function == "read_field")
		and (.summary | contains("SIGSEGV"))'
	contains "$(sonde stacks --json fault.core | functions "$(jq .findings[0].thread why.json)" | sed -E 's/ (runtime|_cgo|main\._C)[^ ]*//g')" \
		' read_field main.lookup main.main'
}

# Of three groups of 300, one waits on channels that a variable still holds.
proves_leaks() {
	need_kernel_cores
	start_settled leaks "$@"
	local leak='def leak($function): id($function) as $id | first(.findings[] | select(.kind == "leak" and (.tasks | index($id))));'
	judge "$PID"
	tasks_show why.json "$leak"'.verdict == "blocked" and (.findings | length) == 2
		and all(leak("main.report", "main.patient"); (.tasks | length) == 300 and .proof == null
			and (.summary | contains("likely")))'
	sonde dump -o small.core "$PID"
	judge small.core
	tasks_show why.json '[.findings[] | [.kind, .unreachable]] == [["leak", 0], ["leak", 0]]'
	judge "$PID" --stop all
	mv why.json stopped.json
	kernel_core whole.core
	judge whole.core
	for seen in stopped.json why.json; do
		tasks_show "$seen" "$leak"'all(leak("main.report", "main.forgotten"); .proof == "no-waker" and .unreachable >= 280)
			and ([.findings[] | select(.proof)] | length) == 2'
	done
}

# Debian's build is stripped. It listens only on sockets in the current folder.
start_etcd() {
	need etcd
	spawn etcd --data-dir data --unsafe-no-fsync --listen-client-urls unix://client:0 --advertise-client-urls unix://client:0 \
		--listen-peer-urls unix://peer:0 --initial-advertise-peer-urls unix://peer:0 --initial-cluster default=unix://peer:0
	wait_until grep -q 'ready to serve client requests' "$LOG"
}
