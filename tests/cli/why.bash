# shellcheck shell=bash
# shellcheck disable=SC2016,SC2034 # the dollars are for jq and sh; the tests read the variables
# What the tests of waits and verdicts share.

# printed WORD: the number that the started program printed after WORD.
printed() {
	sed -n "s/^$1 //p" "$LOG" | grep .
}

# For jq: a thread by name, its id, and the sorted names of a list of ids.
JQ_THREADS='. as $all
	| def thread($name): first($all.threads[] | select(.name == $name));
	def tid($name): thread($name).tid;
	def names: map(. as $id | first($all.threads[] | select(.tid == $id)).name) | sort;'

# shows FILE FILTER [JQ-OPTION...]: the JSON in FILE makes the filter true. On failure it is shown
# without its frames.
shows() {
	if ! is_true "$JQ_THREADS $2" "${@:3}" <"$1" || [[ ! -s $1 ]]; then
		printf 'of: ' >&2
		jq -c 'del(.modules, .threads[].frames)' "$1" | cut -c -6000 >&2
		return 1
	fi
}

# judge TARGET [OPTION...]: leaves the verdict in why.json, whichever it is.
judge() {
	sonde why --json "$@" >why.json || (($? == 3))
}

# comes_to VERDICT [OPTION...]: $PID has it in the end. A server may be at work for a while first.
comes_to() {
	local give_up=$((SECONDS + 30))
	until judge "$PID" "${@:2}" && [[ $(jq -r .verdict why.json) == "$1" ]]; do
		((SECONDS < give_up)) || break
	done
	shows why.json '.verdict == $verdict' --arg verdict "$1"
}

# hide_debug_files: "${WRAPPER[@]}" COMMAND then runs where no debug package can be seen. sonde also
# looks under its target's root, so a live target must run that way too.
hide_debug_files() {
	need_root
	unshare --mount true 2>/dev/null || skip "mount namespaces are not available"
	WRAPPER=(env HOME=/nonexistent unshare --mount sh -c
		'[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug && exec "$@"' sh)
}

# use_i386: makes `compile` build 32-bit programs.
use_i386() {
	need i686-linux-gnu-gcc
	[[ -e /lib/ld-linux.so.2 ]] || skip "the 32-bit C library is not installed"
	export COMPILER=i686-linux-gnu-gcc
}
