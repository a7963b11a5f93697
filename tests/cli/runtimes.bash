# shellcheck shell=bash
# What the tests of the language runtimes share.

# frames_in LANGUAGE: from `stacks --json` on stdin, {thread id: [[function, file, line], ...]}.
frames_in() {
	jq -cS --arg language "$1" '[.threads[] | {key: "\(.tid)", value:
		[.frames[] | select(.language == $language and .file) | [.function, .file, .line]]}
		| select(.value != [])] | from_entries'
}

# Starts a command as pid 1 of a new pid namespace, with a /tmp of its own. PID is its outer id.
# The checkout may be under the old /tmp, so name files by their copies in the current folder.
start_contained() {
	need_root
	unshare --pid --fork --mount-proc true || skip "namespaces can't be made here"
	start unshare --pid --fork --mount-proc sh -c 'mount -t tmpfs none /tmp && exec "$@"' - "$@"
	PID=$(pgrep -P "$PID")
	wait_until all_asleep "$PID"
}

is_stopped() {
	! grep -qsE '^State:\s+[^T[:space:]]' /proc/"$1"/task/*/status
}

freeze() {
	kill -STOP "$PID"
	wait_until is_stopped "$PID"
}

# looks COUNT: that many `stacks --json` of $PID. frozen_looks stops it for each.
looks() {
	local i
	for ((i = 0; i < $1; i++)); do
		sonde stacks --json --symbols basic --thread "$PID" "$PID"
	done
}

frozen_looks() {
	local i
	for ((i = 0; i < $1; i++)); do
		freeze
		looks 1
		kill -CONT "$PID"
		sleep 0.003
	done
}

# offset_in CORE ADDRESS: where the core keeps that byte.
offset_in() {
	local type offset start size
	while read -r type offset start _ size _; do
		[[ $type != LOAD ]] || (($2 < start || $2 >= start + size)) || echo $((offset + $2 - start))
	done < <(readelf -lW "$1")
}
