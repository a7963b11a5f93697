#!/usr/bin/env bats
# `make installcheck`: the copy under SONDE_PREFIX is whole, and needs no file of the source tree.

# shellcheck disable=SC2034 # the helpers read it
SONDE=$SONDE_PREFIX/bin/sonde
load cli/helpers

@test "it finds a deadlock, live and in a compressed dump" {
	start_asleep "$(compile deadlock.c)"
	run -3 sonde why "$PID"
	contains "$output" "deadlock.c:$(line_of deadlock.c 'ingest waits here')"
	sonde dump -o - "$PID" | xz >core.xz
	run -3 sonde why core.xz
	contains "$output" table_lock
}

@test "it disassembles" {
	start_asleep "$(compile deadlock.c)"
	contains "$(sonde disasm "$PID" flush_table)" pthread_barrier_wait
}

@test "it samples, and writes the page and pprof" {
	start_asleep "$(compile deadlock.c)"
	sonde sample --duration 200ms -o recording "$PID"
	sonde report recording -o report.html
	grep -q addEventListener report.html
	sonde report --format pprof recording | gzip -d | grep -qa flush_table
}

@test "the man page, the manual and the completion are in place" {
	contains "$(MANPATH=$SONDE_PREFIX/share/man man sonde)" "$(sonde --version)"
	for page in "$TESTS"/../doc/{,reference/}*.md; do
		[[ -s $SONDE_PREFIX/share/doc/sonde/${page#"$TESTS"/../} ]]
	done
	contains "$(bash -c 'source "$1" && complete -p sonde' - \
		"$SONDE_PREFIX/share/bash-completion/completions/sonde.bash")" _sonde
}
