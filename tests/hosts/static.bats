#!/usr/bin/env bats
# The static sonde, where nothing is installed for it.

load ../cli/helpers
load roots

# Makes ./root, which holds only sonde and the deadlocking program, and an empty /tmp and /proc.
empty_root() {
	need_root
	unshare --mount true || skip "mount namespaces are not allowed here"
	mkdir -p root/{tmp,proc}
	cp "$SONDE" root/sonde
	cp "$(compile deadlock.c -static)" root/deadlock
}

# start_in_root [CHROOT-OPTION]
start_in_root() {
	start_asleep unshare --mount sh -c 'mount --rbind /proc root/proc && exec chroot "$@" root /deadlock 1' - "$@"
}

in_root() {
	env -i "$(command -v nsenter)" --target "$PID" --mount --root --wd "$@"
}

finds_deadlock() {
	run -3 "$@"
	contains "$output" 'Deadlock: 2 threads wait for each other; 1 more is queued'
	contains "$output" "flush_table  deadlock.c:$(line_of deadlock.c 'ingest waits here')"
}

@test "it is one file of at most 12 MiB, and loads no other" {
	need strace script
	(($(stat -c %s "$SONDE") <= 12 << 20))
	lacks "$(readelf -lW "$SONDE")" INTERP
	start_asleep "$(compile deadlock.c -static)" 1
	# A user's name sends glibc looking for the host's modules.
	printf '%s\n' stacks $'attach ~nobody-at-all/\t' quit |
		HOME=$PWD script -qec "strace -f -o calls -e trace=openat $SONDE shell $PID" /dev/null >/dev/null || true
	contains "$(<calls)" /etc/passwd
	lacks "$(<calls)" .so
}

@test "every command works in an empty root" {
	empty_root
	start_in_root
	mkdir -p "root$PROGRAMS"
	cp "$PROGRAMS/deadlock.c" "root$PROGRAMS"
	frame=(--thread ingest)
	gives() {
		contains "$(in_root /sonde "${@:2}" 2>&1)" "$1"
	}
	gives flush_table stacks "$PID"
	gives compact threads "$PID"
	gives Deadlock why "$PID"
	gives '4 threads' dump "$PID" -o /tmp/dump
	in_root /sonde stacks --json --symbols none "$PID" >root/tmp/stacks.json
	gives flush_table symbolize /tmp/stacks.json
	in_root /sonde sample --duration 100ms -o /tmp/recording "$PID"
	gives '4 threads' sample --duration 100ms "$PID"
	gives flush_table report /tmp/recording
	gives flush_table diff /tmp/recording /tmp/recording
	gives deadlock top --batch --count 1 --every 200ms "$PID"
	gives Deadlock watch --for 100ms --duration 2s "$PID"
	gives 'ingest waits here' annotate /tmp/recording flush_table
	gives merge_index shell "$PID" <<<stacks
	gives sp regs "${frame[@]}" "$PID"
	gives 'queued = ' locals --frame main "$PID"
	gives "$(tid_of ingest)" print "$PID" table_lock.__data.__owner
	gives 0x x "$PID" '&table_lock'
	gives 'ingest waits here' list "$PID" flush_table
	gives pthread_mutex_lock disasm "$PID" flush_table
	gives '[stack]' maps "$PID"
	gives /deadlock modules "$PID"
	gives stacks help
	for format in folded html pprof; do
		in_root /sonde report --format $format -o /tmp/report.$format /tmp/recording
		[[ -s root/tmp/report.$format ]]
	done
}

@test "compressed cores open in an empty root" {
	need zstd lz4 xz gzip bzip2
	empty_root
	start_in_root
	in_root /sonde dump "$PID" -o /tmp/dump
	for packer in zstd lz4 xz gzip bzip2; do
		$packer -c <root/tmp/dump >root/tmp/packed
		finds_deadlock in_root /sonde why /tmp/packed
	done
}

@test "it runs on Debian 11, and reads that release's programs" {
	need_debian_root bullseye libc6-dev dash
	empty_root
	cp -a "$ROOT"/{lib*,usr,etc} root
	libraries=lib/$HOSTTYPE-linux-gnu
	# The linker would follow this link out of the root.
	[[ ! -d root/lib64 ]] || ln -sfr "root/$libraries/ld-2.31.so" root/lib64/ld-linux*
	gcc -O2 -g --sysroot=root -Broot/usr/"$libraries" "$PROGRAMS/deadlock.c" -o root/deadlock \
		"root/$libraries/libpthread.so.0"
	start_in_root
	contains "$(</proc/"$PID"/maps)" libpthread-2.31.so
	finds_deadlock in_root /sonde why "$PID"
	in_root /sonde dump "$PID" -o /tmp/dump
	finds_deadlock in_root /sonde why /tmp/dump
}

@test "it reads musl programs, static or not" {
	need musl-gcc
	for link in -static -pie; do
		start_asleep "$(COMPILER=musl-gcc compile deadlock.c $link)" 1
		sonde dump "$PID" -o "dump$link"
		for target in "$PID" "dump$link"; do
			sonde stacks --json "$target" >stacks.json
			contains "$(functions ingest <stacks.json)" 'flush_table thread_main'
			holds '.threads[1].wait.syscall == "futex"' <stacks.json
		done
	done
}

# As in a pod: the target has a root of its own, and sonde has only the capabilities that are given.
@test "in a pod it needs no capability as the target's user, and two as root" {
	empty_root
	chmod 755 . root
	as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	start_in_root --userspec=65534:65534
	unprivileged
	finds_deadlock "${as_user[@]}" --bounding-set=-all ./sonde why "$PID"
	run -1 setpriv --bounding-set=-all,+dac_override ./sonde why "$PID"
	contains "$output" CAP_SYS_PTRACE
	for reading in dac_override dac_read_search; do
		as_root=(setpriv "--bounding-set=-all,+sys_ptrace,+$reading")
		finds_deadlock "${as_root[@]}" ./sonde why "$PID"
		"${as_root[@]}" ./sonde --stop all --json "$PID" | holds '.warnings == [] and all(.threads[]; .paused_us > 0)'
	done
}

@test "--debuginfod says what to install where debuginfod-find is missing" {
	strip -o stripped "$(compile deadlock.c)"
	start_asleep ./stripped 0
	run -0 env PATH="$PWD" DEBUGINFOD_URLS="file://$PWD" "$SONDE" --debuginfod "$PID"
	contains "$output" 'through debuginfod-find; install it'
}
