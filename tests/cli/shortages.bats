#!/usr/bin/env bats
# Short of descriptors or memory, sonde gives the whole answer or names the shortage.

load helpers

# The search for leaks needs descriptors of its own, and spins without them.
export ASAN_OPTIONS=detect_leaks=0

STACKS='[.threads[] | [.tid, .wait.kind, .wait.object, (.frames[] | .function, .line)]] | sort'

# limited OPTION LIMIT ARGUMENT...: runs sonde under that ulimit, into out and err. Sets STATUS.
limited() {
	STATUS=0
	bash -c 'exec 3>&- 4>&- && ulimit "$0" "$1" && exec "${@:2}"' "$1" "$2" "$SONDE" "${@:3}" >out 2>err || STATUS=$?
	echo "ulimit $1 $2, status $STATUS: $(<err)"
}

is_whole() {
	((STATUS == 0)) && [[ $(jq -c "$STACKS" out) == "$(jq -c "$STACKS" whole)" ]]
}

@test "with too few descriptors, no thread or name is lost in silence" {
	need zstd
	start_asleep "$(compile herd.c)" 200
	sonde dump -o - "$PID" | zstd >core.zst
	for target in "$PID" core.zst; do
		sonde stacks --json "$target" >whole
		refusals=0
		for limit in 4 5 6 7 8 9 10 11 12 16; do
			limited -n $limit stacks --json "$target"
			is_whole && continue
			equal "$STATUS" 1
			grep -qE 'out of file descriptors|Too many open files' err
			refusals=$((refusals + 1))
		done
		((refusals > 0))
		limited -n 64 stacks --json "$target"
		is_whole
	done
}

@test "why, dump and sample name the shortage of descriptors too" {
	start_asleep "$(compile herd.c)" 20
	for command in why "dump -o saved" "sample --duration 50ms"; do
		for limit in 4 5 6 7 8 9 10 11 12; do
			# shellcheck disable=SC2086 # a command and its options
			limited -n $limit $command "$PID"
			((STATUS == 0)) || grep -qE 'out of file descriptors|Too many open files' err
			((STATUS != 0)) || [[ $command != dump* ]] || contains "$(<out)" "21 threads"
		done
	done
}

@test "with too little memory, no thread or name is lost in silence" {
	! grep -qa __asan_init "$SONDE" || skip "AddressSanitizer needs more address space than any limit"
	start_asleep "$(compile herd.c)" 20
	sonde stacks --json "$PID" >whole
	shortages=0
	for ((mib = 8; mib <= 48; mib += 2)); do
		limited -v $((mib << 10)) stacks --json "$PID"
		((STATUS != 127)) || continue # the loader's own refusal
		is_whole && continue
		((STATUS <= 1))
		grep -qiE 'out of memory|not enough memory|Cannot allocate memory' err
		shortages=$((shortages + 1))
	done
	((shortages > 0))
}
