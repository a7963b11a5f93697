# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests read these variables
# A pid namespace of the test's own, which is the only place where sonde may search for processes.

# Starts one. "${INSIDE[@]}" COMMAND then runs there. Its first process is a `sleep`.
new_namespace() {
	need_root
	need nsenter
	unshare --pid --fork --mount-proc true 2>/dev/null || skip "pid namespaces are not available"
	start unshare --pid --fork --mount-proc sh -c 'echo ready; exec sleep 3600'
	INSIDE=(nsenter --target "$(pgrep -P "$PID")" --pid --mount "--wd=$PWD")
	wait_until inside grep -qx sleep /proc/1/comm
}

inside() {
	"${INSIDE[@]}" "$@"
}

# start_inside COMMAND...: as start. PID is the id that the namespace has for it, and OUTER_PID ours.
start_inside() {
	start "${INSIDE[@]}" "$@"
	OUTER_PID=$(pgrep -P "$PID")
	PID=$(awk '/^NSpid:/ { print $NF }' "/proc/$OUTER_PID/status")
	wait_until all_asleep "$OUTER_PID"
}

# named NAME SOURCE: prints the path of a copy of that test program which has that name.
named() {
	cp "$(compile "$2")" "$1" && echo "$PWD/$1"
}

# wedge PID [FILE]: from now on, a read of that process's cmdline, or of FILE, blocks in the kernel.
wedge() {
	mkfifo "wedge.$1"
	spawn sh -c "exec sleep 3600 <>wedge.$1"
	inside mount --bind "wedge.$1" "/proc/$1/${2-cmdline}"
}

# family_is_asleep PID COUNT: the session that it leads has so many processes, and none runs.
family_is_asleep() {
	[[ $(pgrep -c -r S -s "$1") == "$2" ]]
}
