# shellcheck shell=bash
# shellcheck disable=SC2034 # the benchmarks read these variables
# What every benchmark loads. It works in a scratch folder that any user can use.
set -euo pipefail

BENCH=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PROGRAMS=$BENCH/../tests/programs
RUNTIMES=${SONDE_RUNTIMES:-${XDG_CACHE_HOME:-$HOME/.cache}/sonde/runtimes}
WORK=$(mktemp -d)
SONDE=$WORK/sonde
AS_USER=(env)
((EUID)) || AS_USER=(setpriv --reuid=65534 --regid=65534 --clear-groups env "HOME=$WORK")
unset DEBUGINFOD_URLS
started=()
missed=0

finish() {
	local status=$?
	end_started
	rm -rf "$WORK"
	exit $((status || missed))
}

end_started() {
	((${#started[@]} == 0)) || kill -KILL "${started[@]}" 2>/dev/null || true
	started=()
}

trap finish EXIT
chmod 777 "$WORK"
cp "$SONDE_BUILD/sonde" "$SONDE"
cd "$WORK"

# need PROGRAM...: ends the benchmark, as a failure, if one is missing.
need() {
	local program
	for program; do
		command -v "$program" >/dev/null && continue
		echo "$program is missing; ./quickstart check installs it"
		exit 1
	done
}

# need_runtime NAME=VERSION PROGRAM: installs it from conda-forge if need be. Sets RUNTIME to the program.
need_runtime() {
	RUNTIME=$RUNTIMES/${1/=/-}/bin/$2
	[[ -x $RUNTIME ]] || "$BENCH/../quickstart" runtimes "$1"
	[[ -x $RUNTIME ]] && return
	echo "$1 is missing, and installing it takes micromamba and conda-forge"
	exit 1
}

need gcc hyperfine jq /usr/bin/time

# start COMMAND...: runs it in the background until it prints "ready". Sets PID, and LOG to its output.
start() {
	LOG=$(mktemp "$WORK/output.XXXXXX")
	"$@" >"$LOG" 2>&1 &
	PID=$!
	disown "$PID"
	started+=("$PID")
	until grep -q '^ready' "$LOG"; do
		kill -0 "$PID" 2>/dev/null || {
			echo "$1 ended before it was ready: $(<"$LOG")"
			exit 1
		}
		sleep 0.05
	done
}

# save_core FILE: ends $PID, for the kernel's core of it where it writes one here, else gdb's.
save_core() {
	if [[ $(</proc/sys/kernel/core_pattern) == core ]] && prlimit --pid "$PID" --core=unlimited; then
		kill -ABRT "$PID"
		while [[ -e /proc/$PID ]]; do sleep 0.1; done
		mv core* "$1"
	else
		gdb -q -nx -batch -readnever -p "$PID" -ex "gcore $1" >/dev/null 2>&1
	fi
	end_started
	sync "$1"
}

# median_ms RUNS COMMAND...: its median wall time, after one run to warm the caches.
median_ms() {
	hyperfine --shell=none --ignore-failure --warmup 1 --runs "$1" --export-json times.json \
		"$(printf '%q ' "${@:2}")" >/dev/null 2>&1
	jq '.results[0].median * 1e5 | round / 100' times.json
}

# in_turns COMMAND... -- COMMAND...: sets FIRST_MS and SECOND_MS to their median wall times. They
# take turns, so that a drift in the machine's speed favours neither.
in_turns() {
	local first=() round
	while [[ $1 != -- ]]; do
		first+=("$1")
		shift
	done
	for round in {1..9}; do
		median_ms 5 "${first[@]}" >"first.$round"
		median_ms 1 "${@:2}" >"second.$round"
	done
	FIRST_MS=$(jq -s 'sort[4]' first.?) SECOND_MS=$(jq -s 'sort[4]' second.?)
}

# cpu_seconds COMMAND...: its time on a CPU, with its children's.
cpu_seconds() {
	local TIMEFORMAT='%3U %3S'
	{ time "$@" >/dev/null 2>&1; } 2>&1 | awk '{ print $1 + $2 }'
}

# peak_mib COMMAND...: its peak resident memory.
peak_mib() {
	/usr/bin/time -f %M -o peak.txt "$@" >/dev/null 2>&1 || true
	tail -n 1 peak.txt | jq '. / 1024 * 10 | round / 10'
}

ratio() {
	jq -n "$1 / $2 * 100 | round / 100"
}

# goal LABEL VALUE OPERATOR BOUND [NOTE]: prints a figure beside its goal.
goal() {
	local verdict=ok
	jq -en "$2 $3 $4" >/dev/null || verdict=MISSED missed=1
	printf '%-58s %8s  (goal %s %s) %-6s %s\n' "$1" "$2" "$3" "$4" "$verdict" "${5-}"
}

# aim LABEL VALUE OPERATOR GOAL BOUND [NOTE]: for a goal that is known to be out of reach. It is shown
# as such, and only a figure beyond the bound, which is about what sonde reaches today, is a failure.
aim() {
	local short=''
	jq -en "$2 $3 $4" >/dev/null || short="short of the aim of $4; "
	goal "$1" "$2" "$3" "$5" "$short${6-}"
}
