# shellcheck shell=bash
# A sanitizer's finding goes to a file, since a pipe or $(...) drops the status that tells of it.

# Any user can write there, and a test that mounts its own /tmp still sees it.
FINDINGS_DIR=${FINDINGS_DIR:-/var/tmp}

# log_findings NAME: what is started from here on logs under that name, and then exits with 99.
# ASan reads LSAN_OPTIONS too, which leaves ASAN_OPTIONS free for a test to set.
log_findings() {
	FINDINGS=$FINDINGS_DIR/sanitizer.$1
	export LSAN_OPTIONS=log_path=$FINDINGS:exitcode=99:handle_abort=1
	export UBSAN_OPTIONS=$LSAN_OPTIONS:print_stacktrace=1
}

# no_findings [PREFIX]: prints and removes the findings so far, and fails if there was any.
# shellcheck disable=SC2120 # tests/run gives it
no_findings() {
	local log status=0
	for log in "${1-$FINDINGS}".*; do
		[[ -e $log ]] || continue
		echo "a sanitizer's finding, in ${log##*/}:"
		cat "$log"
		rm -f "$log"
		status=1
	done
	return "$status"
}
