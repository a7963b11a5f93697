# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests read these variables
# What every test file loads: building and starting targets, making cores, reading sonde's JSON.

bats_require_minimum_version 1.5.0

TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PROGRAMS=$TESTS/programs
SONDE_BUILD=${SONDE_BUILD:-$TESTS/../build}
SONDE=${SONDE:-$SONDE_BUILD/sonde}
RUNTIMES=${SONDE_RUNTIMES:-${XDG_CACHE_HOME:-$HOME/.cache}/sonde/runtimes}
FIXTURES=$SONDE_BUILD/test-programs
export GOCACHE=$FIXTURES/go
# Unbuffered, Python writes a line in pieces, and a test would read half of one.
unset DEBUGINFOD_URLS PYTHONUNBUFFERED

# shellcheck source=../sanitizers.bash
source "$TESTS/sanitizers.bash"
log_findings "${BATS_TEST_FILENAME##*/}-${BATS_TEST_NUMBER-0}-${BATS_RUN_TMPDIR##*-}"

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	end_test
}

# A file with a teardown of its own calls this last.
end_test() {
	end_started
	[[ -z ${USER_DIR-} ]] || rm -rf "$USER_DIR"
	no_findings
}

sonde() {
	"$SONDE" "$@"
}

# need COMMAND...: skips the test where one is not installed.
need() {
	local command
	for command; do
		command -v "$command" >/dev/null || skip "$command is not installed"
	done
}

need_root() {
	((EUID == 0)) || skip "needs root"
}

# by_machine X86 AARCH64: prints the one that is expected on this machine.
by_machine() {
	if [[ $HOSTTYPE == aarch64 ]]; then echo "$2"; else echo "$1"; fi
}

# not_on_aarch64 REASON: skips the test there.
not_on_aarch64() {
	[[ $HOSTTYPE != aarch64 ]] || skip "on aarch64 $1"
}

# fixture KEY COMMAND...: prints the folder that the command has filled, which is named by OUT while it
# runs. It runs once for all tests and runs with that KEY, and a test that comes meanwhile waits.
fixture() {
	local OUT
	OUT=$(md5sum <<<"$1")
	OUT=$FIXTURES/${OUT:0:12}
	[[ -e $OUT.built ]] || (
		mkdir -p "$OUT" && exec 9<"$OUT" && flock 9 || exit
		[[ -e $OUT.built ]] || { "${@:2}" 9<&- && touch "$OUT.built"; }
	) >&2 || return
	echo "$OUT"
}

# compile SOURCE [FLAG...]: prints the path of that build of tests/programs/SOURCE, made once.
# The default is -O2 -g -pthread with gcc or g++; COMPILER names another.
compile() {
	local source=$PROGRAMS/$1 name=${1##*/} compiler=gcc folder
	[[ $1 == *.cc ]] && compiler=g++
	compiler=${COMPILER:-$compiler}
	folder=$(fixture "$compiler $source $* $(cat "$source" "$PROGRAMS"/*.h)" \
		compile_as "${name%.*}" "$compiler" -O2 -g -pthread "$source" "${@:2}") || return
	echo "$folder/${name%.*}"
}

compile_as() {
	"${@:2}" -o "$OUT/$1"
}

# line_of SOURCE TEXT: the number of the first line of tests/programs/SOURCE that holds TEXT.
line_of() {
	grep -nF -m 1 -- "$2" "$PROGRAMS/$1" | cut -d: -f1 | grep .
}

# wait_until COMMAND...: polls until it succeeds, and fails the test if it never does.
wait_until() {
	local give_up=$((SECONDS + 120))
	until "$@"; do
		((SECONDS < give_up)) || {
			echo "gave up waiting for: $*" >&2
			return 1
		}
		sleep 0.02
	done
}

# spawn COMMAND...: runs it in the background until the test ends. Sets PID, and LOG to its output.
spawn() {
	LOG=$(mktemp "$BATS_TEST_TMPDIR/output.XXXXXX")
	(
		ulimit -c unlimited 2>/dev/null
		exec setsid "$@"
	) >"$LOG" 2>&1 </dev/null 3>&- &
	PID=$!
	disown "$PID" 2>/dev/null || true # it may have crashed already
	echo "$PID $(birth_of "$PID")" >>"$BATS_TEST_TMPDIR/started"
}

# birth_of PID: when it started, which tells it from a later process with that id. Nothing if it is gone.
birth_of() {
	local stat='' fields
	read -rd '' stat 2>/dev/null <"/proc/$1/stat" || true
	read -ra fields <<<"${stat##*) }"
	echo "${fields[19]-}"
}

# start COMMAND...: spawn, then wait for the line "ready".
start() {
	spawn "$@"
	wait_until ready_or_ended
	grep -q '^ready' "$LOG" || {
		cat "$LOG" >&2
		return 1
	}
	let_threads_run
}

# A program says "ready" just before its threads are in place, and on a busy machine they may then
# wait long for a CPU. This returns once each has slept or had a millisecond, unless it is starved.
let_threads_run() {
	local -A first_ns=()
	local status ns is_due turns
	for ((turns = 0; turns < 200; turns++)); do
		is_due=
		while read -r status; do
			read -r ns _ 2>/dev/null <"${status%/*}/schedstat" || continue
			((turns)) || first_ns[$status]=$ns
			[[ -z ${first_ns[$status]-} ]] || ((ns - ${first_ns[$status]} >= 1000000)) || is_due=1
		done < <(grep -lsE '^State:\s+R' /proc/"$PID"/task/*/status)
		[[ $is_due ]] || return 0
		sleep 0.01
	done
}

ready_or_ended() {
	grep -q '^ready' "$LOG" || has_ended "$PID"
}

has_ended() {
	! grep -qsE '^State:\s+[^ZX[:space:]]' /proc/"$1"/task/*/status
}

all_asleep() {
	! grep -qsE '^State:\s+R' /proc/"$1"/task/*/status
}

# start_asleep COMMAND...: start, then wait until no thread runs.
start_asleep() {
	start "$@"
	wait_until all_asleep "$PID"
}

# Ends what this test spawned, by process group, so that children go too. Ids come round
# within a minute, so the id of one that has ended may be another test's by now.
end_started() {
	local pid birth now
	[[ -e $BATS_TEST_TMPDIR/started ]] || return 0
	while read -r pid birth; do
		now=$(birth_of "$pid")
		[[ $now && $now != "$birth" ]] || kill -KILL -- "-$pid" 2>/dev/null || true
	done <"$BATS_TEST_TMPDIR/started"
	: >"$BATS_TEST_TMPDIR/started"
}

# tid_of NAME [PID]: the id of the first thread with that name.
tid_of() {
	grep -lxF -- "$1" /proc/"${2:-$PID}"/task/*/comm | head -n 1 | cut -d/ -f5 | grep .
}

need_kernel_cores() {
	[[ $(</proc/sys/kernel/core_pattern) == core && $(ulimit -Hc) == unlimited ]] ||
		skip "the kernel does not write cores to ./core here"
}

# collect_core FILE: waits for $PID to die, and moves the kernel's core of it to FILE.
collect_core() {
	wait_until has_ended "$PID"
	if [[ -e core.$PID ]]; then mv "core.$PID" "$1"; else mv core "$1"; fi
}

# kernel_core FILE: ends $PID with SIGABRT, for the kernel's core of it.
kernel_core() {
	need_kernel_cores
	kill -ABRT "$PID"
	collect_core "$1"
}

# crash_core FILE COMMAND...: runs a program that crashes by itself.
crash_core() {
	need_kernel_cores
	spawn "${@:2}"
	collect_core "$1"
}

# gdb_core FILE: gdb's core of $PID, which runs on.
gdb_core() {
	need gdb
	gdb -q -nx -batch -iex 'set debuginfod enabled off' -readnever -p "$PID" \
		-ex "gcore $1" >gcore.log 2>&1
	[[ -s $1 ]]
}

# unprivileged [FILE...]: moves to USER_DIR, which an ordinary user can use, with copies of sonde and
# the FILEs. "${AS_USER[@]}" COMMAND then runs as that user.
unprivileged() {
	USER_DIR=$(mktemp -d)
	chmod 777 "$USER_DIR"
	cp "$SONDE" "$@" "$USER_DIR"
	cd "$USER_DIR" || return
	AS_USER=(env)
	((EUID)) || AS_USER=(setpriv --reuid=65534 --regid=65534 --clear-groups env "HOME=$USER_DIR")
}

# functions [THREAD]: from `stacks --json` on stdin, that thread's functions, innermost first, on
# one line. THREAD is a name or an id; the default is the first.
functions() {
	jq -r --arg thread "${1-}" '
		first(.threads[] | select($thread == "" or .name == $thread or "\(.tid)" == $thread))
		| [.frames[] | .function // "??"] | join(" ")'
}

# Assertions that say what they saw. A command that fails inside $(...) leaves only an empty string,
# so none but `empty` accepts one.
equal() {
	given "$2" 'what is expected (to expect nothing, use `empty`)' || return
	[[ $1 == "$2" ]] || {
		printf 'expected: %s\n   found: %s\n' "$2" "$1" >&2
		return 1
	}
}

empty() {
	[[ $# == 1 && -z $1 ]] || {
		printf 'expected nothing, found: %s\n' "$*" >&2
		return 1
	}
}

contains() {
	given "$2" 'what is looked for' || return
	[[ $1 == *"$2"* ]] || {
		printf 'expected to contain: %s\nfound: %s\n' "$2" "$1" >&2
		return 1
	}
}

lacks() {
	given "$1" "the text that should lack '$2'" || return
	[[ $1 != *"$2"* ]] || {
		printf 'expected not to contain: %s\nfound: %s\n' "$2" "$1" >&2
		return 1
	}
}

# given TEXT WHAT
given() {
	[[ $1 ]] || {
		echo "this check can't fail, since $2 is empty" >&2
		return 1
	}
}

# is_true FILTER [JQ-OPTION...]: on stdin's JSON the filter gives a result, and none is false or null.
# jq's own -e goes by the last result, and passes where there is no input.
is_true() {
	local results
	results=$(jq -c "${@:2}" "$1" 2>&1) && [[ $results && ! $results =~ (^|$'\n')((false|null)($|$'\n')|jq:) ]] &&
		return
	printf 'does not hold: %s\ngives: %s\n' "$1" "${results:0:1000}" >&2
	return 1
}

# holds FILTER [JQ-OPTION...]: the JSON on stdin makes the filter true.
holds() {
	local json
	json=$(cat)
	given "$json" 'the JSON' || return
	is_true "$@" <<<"$json" || {
		printf 'of: %s\n' "${json:0:6000}" >&2
		return 1
	}
}

# forbidding perf|ptrace|both COMMAND...: runs it with those system calls refused.
forbidding() {
	local options=${ASAN_OPTIONS-}
	[[ $1 == perf ]] || options=detect_leaks=0 # the search for leaks uses ptrace
	ASAN_OPTIONS=$options "$(compile forbid.c -lseccomp)" "$@"
}

need_perf_events() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2 || EUID == 0)) || skip "perf events are forbidden"
}

# in_state LETTER [PID]: whether its main thread is in that state.
in_state() {
	grep -qE "^State:\s+$1" "/proc/${2:-$PID}/status"
}
