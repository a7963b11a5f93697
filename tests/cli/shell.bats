#!/usr/bin/env bats
# The shell without a terminal: -c, scripts, moving about, and gdb's spellings.
# shellcheck disable=SC2016,SC2154 # $sp is sonde's; run sets stderr

load helpers
load variables

@test "-c runs its commands in order, with no prompt" {
	start_variables -O0
	run -0 sonde shell "$PID" -c 'p letter' -c 'print enabled' -c quit -c 'p most'
	equal "$output" $'letter = 113 \'q\'\nenabled = true'
}

@test "-c and scripts stop at the first error, and exit 1" {
	start_variables -O0
	run -1 --separate-stderr sonde shell "$PID" -c 'p 1' -c 'stacks --nope' -c 'p 2'
	equal "$output" '1 = 1'
	run -1 --separate-stderr sonde shell "$PID" <<<$'p 1\n\nframe 999\np 2'
	equal "$output" '1 = 1'
	contains "$stderr" 'line 3: there is no frame 999'
}

@test "a script may have comments, blank lines, a BOM and any line ends" {
	start_variables -O0
	for end in '\n' '\r\n' '\r'; do
		printf '%b' "\xef\xbb\xbf# it's a comment$end$end  p config.level  # trailing$end\t${end}p '#'" >script
		run -0 sonde shell "$PID" <script
		equal "$output" $'config.level = -7\n\'#\' = 35 \'#\''
	done
	iconv -t UTF-16 <<<'p 1' >script
	run -1 sonde shell "$PID" <script
	contains "$output" 'UTF-8'
}

@test "an expression reaches print as typed, with flags on either side" {
	start_variables -O0
	run -0 sonde shell "$PID" -c 'p -least' -c 'p head->value' -c "p 'config.level'" -c 'p "a \"b"' \
		-c 'p --thread worker per_thread - 1' -c 'p per_thread --thread=worker' -c 'p per_thread'
	equal "$output" '-least = -9223372036854775808
head->value = 10
config.level = -7
"a \"b" = "a \"b"
per_thread - 1 = 43
per_thread = 44
per_thread = 33'
}

@test "frame, up and down move through inlined calls as stacks numbers them" {
	start_variables -O2
	number=$(sonde "$PID" --thread "$PID" --json | jq '.threads[0].frames | map(.function) | index("folded")')
	sonde shell "$PID" -c "frame $number --json" -c 'up --json' -c 'down 2 --json' -c 'up 999 --json' \
		-c 'f outer --json' -c 'thread worker --json' >moves.json
	equal "$(jq -r .function moves.json | head -n 5 | xargs)" 'folded sized leaf _start outer'
	tail -n 1 moves.json | holds ".tid == $(tid_of worker) and .frame == 0"
	run -0 sonde shell "$PID" -c 'frame leaf'
	contains "$output" 'pause(); /* sleeps */'
}

@test "bad threads, frames and commands are named" {
	start_variables -O0
	while IFS='|' read -r command message; do
		run -1 sonde shell "$PID" -c "$command"
		contains "$output" "$message"
	done <<-'EOF'
		frame 99|has frames 0 to
		frame 99999999999999999999999|has frames 0 to
		frame nope|neither a frame's number
		down|innermost
		up x|not a number
		thread 99999999|no thread is 99999999
		thread nope|no thread is nope
		stakcs|did you mean stacks?
		zzz|`help` lists them
		continue|never controls
		info nope|info takes
		p "open|quote is not closed
		shell|shell already
		disas $pc,+20|x/20i
		open ./nope|nope
	EOF
}

@test "gdb's spellings" {
	start_variables -O0
	run -0 sonde shell "$PID" -c bt
	contains "$output" forgetful
	lacks "$output" epoll_wait
	run -0 sonde shell "$PID" -c 'thread apply all bt'
	contains "$output" forgetful
	contains "$output" epoll_wait
	run -0 sonde shell "$PID" -c 'bt full'
	contains "$output" 'kept = 7000'
	run -0 sonde shell "$PID" -c 'bt 2'
	lacks "$output" forgetful
	contains "${lines[-1]}" 'shows the rest'
	run -0 sonde shell "$PID" -c 'info threads' -c 'thread 2' -c 'f worker' -c 'info locals' -c 'i r rsp' -c 'x/8gx $sp' -c q
	contains "$output" 'mine = 77'
	contains "$output" 'rsp '
	run -0 sonde shell "$PID" -c 'thread apply all p per_thread'
	equal "$(grep per_thread <<<"$output" | xargs)" 'per_thread = 33 per_thread = 44'
}

@test "open and close change the target" {
	start_variables -O0
	gdb_core core
	asleep=$PID
	start_asleep "$(compile classes.cc -std=c++17 -O0)"
	run -1 sonde shell -c 'open core' -c 'p config.level' -c "attach $PID" -c 'p shapes::made' \
		-c "open $asleep" -c 'p per_thread' -c detach -c 'p 1'
	contains "$output" $'config.level = -7\nshapes::made = 12\nper_thread = 33'
	contains "${lines[-1]}" open
}

# converse [ARGUMENT...]: starts a shell that `ask` gives commands to, with its stderr in ./errors.
converse() {
	coproc SHELL_PROCESS { exec "$SONDE" shell "$@" 2>errors 3>&-; }
}

# ask COMMAND: sets ANSWER to its one line of output.
ask() {
	echo "$1" >&"${SHELL_PROCESS[1]}"
	read -r -t 100 ANSWER <&"${SHELL_PROCESS[0]}"
}

counted_past() {
	ask 'p global_count'
	((${ANSWER##* } > $1))
}

@test "frames stay those of the last look while the target runs on, until stacks takes another" {
	start "$(compile counter.c)"
	converse "$PID"
	ask 'p local_count --frame count'
	first=${ANSWER##* }
	wait_until counted_past $((first + 1))
	ask 'frame count --json'
	ask 'p local_count'
	equal "$ANSWER" "local_count = $first"
	ask 'stacks --json'
	ask "p local_count > $first --frame count"
	contains "$ANSWER" '= true'
}

@test "symbols stay loaded from one command to the next" {
	need objcopy
	objcopy --only-keep-debug "$(compile counter.c)" split.debug
	objcopy --strip-all --add-gnu-debuglink=split.debug "$(compile counter.c)" split
	start ./split
	converse "$PID"
	ask 'stacks --json'
	rm split.debug
	ask 'stacks --json'
	contains "$(functions <<<"$ANSWER")" 'count main'
	lacks "$(sonde stacks "$PID" --json | functions)" 'count main'
}

@test "a target that ends gives an error, and its last look can still be read" {
	start "$(compile counter.c)"
	converse "$PID"
	ask 'frame count --json'
	end_started
	wait_until has_ended "$PID"
	ask 'p local_count >= 0'
	contains "$ANSWER" '= true'
	shell=$SHELL_PROCESS_PID
	echo stacks >&"${SHELL_PROCESS[1]}"
	wait "$shell" || ended_with=$?
	equal "$ended_with" 1
	contains "$(<errors)" "line 3: "
}

@test "a script that is interrupted or can't be read doesn't pass for done" {
	run -1 sonde shell <.
	contains "$output" 'reading commands'
	start "$(compile counter.c)"
	converse "$PID" -c 'threads --every 10ms --json' -c 'p 1'
	shell=$SHELL_PROCESS_PID
	read -r <&"${SHELL_PROCESS[0]}"
	kill -INT "$shell"
	wait "$shell" || ended_with=$?
	equal "$ended_with" 4
	contains "$(<errors)" 'commands left to run'
}

@test "a thread that the last look left out can still be selected" {
	start_variables -O0
	sonde shell "$PID" -c 'stacks --thread worker' -c "thread $PID" -c 'f outer' -c 'p kept' -c threads \
		-c 'f outer' -c 'p kept + 1' -c why -c 'f outer' -c 'p kept + 2' >out
	equal "$(grep '^kept' out | xargs)" 'kept = 7000 kept + 1 = 7001 kept + 2 = 7002'
}

@test "report and annotate use what sample just took, and why and dump run too" {
	start "$(compile shares.c)"
	run -0 sonde shell "$PID" -c 'sample --duration 300ms' -c 'report --format folded -o folded' \
		-c 'annotate main' -c why -c 'dump -o small.core' -c 'open small.core' -c bt
	contains "$(<folded)" ';main'
}

@test "help lists the commands, and explains one" {
	run -0 sonde shell -c help
	for command in stacks why sample locals disasm 'info threads'; do
		contains "$output" "$command"
	done
	run -0 sonde shell -c 'help p'
	contains "$output" --depth
}

@test "a command that can't go ahead says why, in one line" {
	start_variables -O0
	while IFS='|' read -r command message; do
		run ! --separate-stderr sonde shell "$PID" -c "$command"
		# shellcheck disable=SC2154 # set by run
		contains "$stderr" "$message"
		equal "$(wc -l <<<"$stderr")" 1
	done <<-'EOF'
		bt several|neither a number of frames
		print|needs
		print/q letter|/q is not a format
		disasm grid|is data, not a function
		list --source-map nowhere|takes OLD=NEW
		thread apply all|needs a command
		close now|has an extra argument 'now'
		stacks --sysroot absent|--sysroot absent
	EOF
	run ! sonde shell -c stacks
	contains "$output" "no target is open"
}

@test "a new look keeps the selected frame" {
	start_variables -O0
	run -0 sonde shell "$PID" -c "thread $WORKER" -c 'f worker' -c 'info threads' -c 'p mine' \
		-c stacks -c 'p mine'
	equal "$(grep -c '^mine = 77$' <<<"$output")" 2
}

@test "--blamed opens a core at the frame that why blames, and a script otherwise at the innermost" {
	start_asleep "$(compile deadlock.c)" 1
	ingest=$(tid_of ingest)
	sonde dump -o hung.core "$PID"
	sonde shell hung.core -c 'frame --json' | holds ".tid == $PID and .frame == 0"
	sonde shell --blamed -c 'open hung.core' -c 'frame --json' |
		holds ".tid == $ingest and .line == $(line_of deadlock.c 'ingest waits here')"
	crash_core failed.core "$(compile crashes.c)" assert
	sonde shell --blamed failed.core -c 'frame --json' |
		holds ".frame > 0 and .line == $(line_of crashes.c '/* assertion */')"
}
