#!/usr/bin/env bats
# Cores made to exhaust or mislead the reader, each under a cap on memory and CPU time.
# Only the plain build can be held to the true cap.
# bats file_tags=both

load helpers
load cores

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	unpack_stored cores/x86_64
}

# capped ARGUMENT...: sonde, with 20 s of CPU and 768 MiB.
capped() (
	ulimit -t 20
	# ASan reserves terabytes of addresses, so it has to keep the limit by itself.
	if grep -q __asan_init "$SONDE"; then
		export ASAN_OPTIONS=hard_rss_limit_mb=1280:max_allocation_size_mb=512:quarantine_size_mb=16
	else
		ulimit -v $((768 << 10))
	fi
	exec "$SONDE" "$@"
)

@test "too many threads are refused" {
	edit_core stored hostile add-threads 200000
	fails_with "limit of 200000 threads" capped hostile
}

@test "too many segments are refused" {
	edit_core stored hostile claim-segments 4000000000
	fails_with "4000000000 segments, over the limit of 2000000" capped hostile
}

@test "too many notes are refused" {
	edit_core stored hostile add-empty-notes 8000000
	fails_with "limit of 8000000 notes" capped hostile
}

@test "too many mapped files are refused" {
	edit_core stored hostile add-hollow-notes 1 50000000 2000001
	fails_with "limit of 2000000 mappings" capped hostile
}

@test "too large a note is refused, and so are too many large ones" {
	edit_core stored hostile add-hollow-notes 1 4000000000
	fails_with "limit of 67108864 bytes in a note" capped hostile
	edit_core stored hostile add-hollow-notes 1000 60000000
	fails_with "limit of 536870912 bytes in all notes" capped hostile
}

@test "a stack ends at the limit of frames" {
	edit_core stored hostile deepen-stack $((40 << 20))
	run -0 capped stacks --max-frames 0 --exe bare hostile
	contains "$output" "1999999 times in all" # under the frame of wait_at
	contains "$output" "frame limit"
}

@test "threads that all claim one deep stack are cut at the limit of frames in all" {
	edit_core stored deep deepen-stack $((1 << 20))
	edit_core deep hostile add-threads 30000
	run -0 capped stacks --exe bare hostile
	contains "$output" "30002 threads"
	contains "$output" "limit of 10000000 frames in all"
}

@test "a core that would unpack to over 1 TiB is refused before it is unpacked" {
	edit_core stored hostile claim-bytes $((1 << 40))
	fails_with "over the limit of 1 TiB" capped - < <(cat hostile /dev/zero | zstd)
}

@test "an endless stream is read only as far as a core goes" {
	fails_with "not an ELF core" capped - < <(zstd </dev/zero)
	capped stacks --json --exe bare - < <(cat stored /dev/zero | zstd) | has_bare_stacks
}

@test "a stream that stalls is given up at --timeout" {
	mkfifo stalled
	exec 5<>stalled
	head -c 1000 stored >&5
	run -4 capped --timeout 200ms - <stalled
	contains "$output" "raise --timeout"
}

@test "a great many segments, files or threads take no quadratic time" {
	edit_core stored hostile add-segments 500000
	capped stacks --json --exe bare hostile | has_bare_stacks
	edit_core stored hostile add-files 300000
	capped stacks --json --exe bare hostile | has_bare_stacks
	edit_core stored hostile add-threads 50000
	contains "$(capped stacks --exe bare hostile)" 50001
	contains "$(capped why --exe bare hostile)" SIGSEGV
}

@test "a path in a core never opens a FIFO or a device" {
	need strace
	mkfifo special-fifo
	ln -s /dev/null special-device
	for path in "$PWD"/special-*; do
		edit_core stored hostile rename-files "$path"
		ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -e trace=open,openat,openat2 -e status=successful -y \
			"$SONDE" stacks --json hostile | holds '.modules[0].status == "missing"'
		grep -qF hostile calls
		empty "$(grep -E '= [0-9]+<(.*special-|/dev/null)' calls | grep -v O_PATH)"
	done
}

@test "a path in a core can't drive the terminal" {
	edit_core stored hostile rename-files $'/absent/\e[2Jname'
	run -0 capped hostile
	contains "$output" "name"
	lacks "$output" $'\e'
}

@test "seeded mutations of each stored core end in a result or a refusal" {
	need python3
	opened=0 refused=0
	for core in cores/x86_64 cores/i386 cores/aarch64 formats/dump-1; do
		unpack_stored "$core"
		python3 "$PROGRAMS/mutate.py" stored "$core" 60
		for mutant in mutant-*; do
			if capped why --json --exe bare "$mutant" >out 2>err; then
				[[ $(<out) == '{'*'}' ]]
				opened=$((opened + 1))
			else
				equal "$core $mutant $? $(grep -cv '^sonde: ' err)" "$core $mutant 1 0"
				refused=$((refused + 1))
			fi
		done
	done
	((opened > 100 && refused > 0))
}
