#!/usr/bin/env bats
# Reading cores: from every source and machine, however they were saved, and from another host.
# shellcheck disable=SC2016,SC2154 # jq expands its own variables; run sets stderr

load helpers
load cores

AARCH64_ROOT=/usr/aarch64-linux-gnu

# qemu_core FILE QEMU ARGUMENT...: qemu's own core of a program that crashes.
qemu_core() {
	need "$2"
	# The emulator then dies of the same signal, and its own core is of no use.
	spawn bash -c 'echo 0 >/proc/self/coredump_filter && exec "$@"' - "${@:2}"
	wait_until has_ended "$PID"
	mv qemu_*.core "$1"
}

aarch64_casualty() {
	COMPILER=aarch64-linux-gnu-gcc compile casualty.c -mbranch-protection=pac-ret "$@"
}

waits_for_main_threads_mutex() {
	holds '.threads[1].wait as $wait
		| $wait.kind == "mutex" and $wait.object == "ledger_lock" and $wait.owner_tid == .threads[0].tid'
}

@test "the stored core of each machine gives its stacks, lines, signal and wait" {
	line=$(line_of ../cores/bare.c '*nowhere = value')
	for machine in x86_64 i386 aarch64; do
		unpack_stored "cores/$machine"
		sonde stacks --json --exe bare stored >stacks.json
		has_bare_stacks <stacks.json
		holds '.target.kind == "core" and .target.arch == $machine and .target.name == "bare"
			and .threads[0].frames[0].line == $line and .threads[0].frames[1].inlined
			and .threads[1].wait.syscall == "futex" and .threads[0].wait.syscall == null' \
			--arg machine "$machine" --argjson line "$line" <stacks.json
		sonde why --json --exe bare stored | holds '.findings[0].signal == "SIGSEGV"'
	done
}

@test "a kernel's core gives whole stacks, and no name or state that it doesn't hold" {
	crash_core crashed "$(compile casualty.c)"
	sonde stacks --json crashed >stacks.json
	has_casualty_stacks <stacks.json
	waits_for_main_threads_mutex <stacks.json
	holds '.target.pid == $pid and .warnings == [] and all(.modules[]; .status == "verified")
		and all(.threads[]; .name == null and .state == "unknown")' --argjson pid "$PID" <stacks.json
}

@test "gcore's core gives whole stacks, and its SIGSTOP is no crash" {
	start_asleep "$(compile casualty.c)" wait
	gdb_core taken
	sonde stacks --json taken >stacks.json
	has_casualty_stacks <stacks.json
	waits_for_main_threads_mutex <stacks.json
	sonde why --json taken | holds '.verdict == "blocked"'
}

@test "a core that gdb saves at a fault is a crash, and at a breakpoint is not" {
	need gdb
	gdb -q -nx -batch -ex 'break sort_ledger' -ex run -ex 'gcore paused' -ex continue \
		-ex 'gcore faulted' "$(compile casualty.c)" >gdb.log 2>&1
	sonde why --json paused | holds '.verdict and .verdict != "crash"'
	sonde why --json faulted | holds '.findings[0] | .signal == "SIGSEGV" and .cause == "null-pointer"'
}

@test "constants come from the file, but memory that may have been written never does" {
	start_asleep "$(compile casualty.c)" wait
	echo 0x10 >"/proc/$PID/coredump_filter" # the ELF headers only
	kernel_core headers
	contains "$(sonde print headers motto)" "constant text"
	for variable in scratch relocated; do
		run sonde print headers "$variable"
		lacks "$output" " text"
		[[ $output =~ (unreadable|cannot\ read) ]]
	done
}

@test "an i386 core gives whole stacks and the mutex's owner" {
	need i686-linux-gnu-gcc
	program=$(COMPILER=i686-linux-gnu-gcc compile casualty.c -static)
	crash_core crashed "$program"
	sonde stacks --json crashed >stacks.json
	has_casualty_stacks <stacks.json
	waits_for_main_threads_mutex <stacks.json
}

@test "qemu's aarch64 core, with signed return addresses and no headers, gives whole stacks" {
	need aarch64-linux-gnu-gcc
	qemu_core crashed qemu-aarch64 -cpu max -L "$AARCH64_ROOT" "$(aarch64_casualty)"
	sonde stacks --json --sysroot "$AARCH64_ROOT" --exe "$(aarch64_casualty)" crashed >stacks.json
	has_casualty_stacks <stacks.json
	waits_for_main_threads_mutex <stacks.json
	holds '[.modules[].path | sub(".*/"; "")] | sort == ["casualty", "ld-linux-aarch64.so.1", "libc.so.6"]' <stacks.json
}

@test "an aarch64 core's own mask of signature bits is obeyed" {
	unpack_stored cores/aarch64
	edit_core stored masked add-signature-mask 0x007f000000000000
	sonde stacks --json --exe bare masked | has_bare_stacks
	# With other bits cleared, the signed return addresses lead nowhere.
	edit_core stored masked add-signature-mask 0xff00000000000000
	sonde stacks --json --exe bare masked | holds '.threads[0].end == "corrupt-stack"'
}

@test "a static program is found from the core's own stack, and another build of it is refused" {
	need aarch64-linux-gnu-gcc
	qemu_core crashed qemu-aarch64 -cpu max "$(aarch64_casualty -static)"
	sonde stacks --json crashed | has_casualty_stacks
	for wrong in "$(aarch64_casualty)" "$(compile casualty.c -static)"; do
		sonde stacks --json --exe "$wrong" crashed |
			holds 'all(.threads[].frames[]; .function == null) and any(.warnings[]; .code == "file-mismatch")'
	done
}

@test "qemu's x86 cores show a call only for a thread that is in one" {
	for machine in x86_64 i386; do
		unpack_stored "cores/$machine"
		chmod +x bare
		qemu_core crashed "qemu-$machine" ./bare
		sonde stacks --json crashed >stacks.json
		has_bare_stacks <stacks.json
		holds '[.threads[].wait.syscall] == [null, "futex"]' <stacks.json
	done
}

@test "without NT_FILE, the loader's list gives the same frames and modules" {
	need ld.lld
	for flags in -pie -no-pie -static -fuse-ld=lld; do
		crash_core crashed "$(compile casualty.c "$flags")"
		edit_core crashed older drop-file-note
		sonde stacks --json older >older.json
		has_casualty_stacks <older.json
		essence='[.threads[].frames[] | [.pc, .offset]], [.modules[] | [.base, .build_id, .status]]'
		equal "$(jq -c "$essence" older.json)" "$(sonde stacks --json crashed | jq -c "$essence")"
	done
}

@test "a core with over 65,534 segments is read, even when cut short of their count" {
	unpack_stored cores/x86_64
	edit_core stored many add-segments 70000
	contains "$(readelf -h many)" "65535 (70009)"
	sonde stacks --json --exe bare many | has_bare_stacks
	gzip <many | sonde stacks --json --exe bare - | has_bare_stacks
	truncate -s -64 many
	sonde stacks --json --exe bare many | has_bare_stacks
}

@test "another machine's core is refused by name" {
	need clang ld.lld
	echo 'void _start(void) { *(volatile int *)0 = 0; }' >fault.c
	for pair in mips64el:MIPS arm:ARM aarch64_be:"big-endian aarch64"; do
		clang --target="${pair%:*}-linux-gnu" -nostdlib -static -fuse-ld=lld fault.c -o fault
		qemu_core foreign "qemu-${pair%:*}" ./fault
		fails_with "${pair#*:}" sonde foreign
	done
}

@test "each compression is recognised by its bytes, in a file, a pipe or standard input" {
	need zstd lz4 xz gzip bzip2
	unpack_stored cores/x86_64
	mkdir scratch
	for packer in zstd lz4 xz gzip bzip2 cat; do
		"$packer" <stored >packed.txt
		TMPDIR=scratch sonde stacks --json --exe bare packed.txt >stacks.json
		has_bare_stacks <stacks.json
		holds '.warnings == []' <stacks.json
		TMPDIR=scratch sonde stacks --json --exe bare - <packed.txt | has_bare_stacks
		"$packer" <stored | TMPDIR=scratch sonde stacks --json --exe bare - | has_bare_stacks
		sonde stacks --json --exe bare <("$packer" <stored) | has_bare_stacks
	done
	empty "$(ls -A scratch)"
}

@test "a core that was packed in parts, or with any usual option, reads the same" {
	need zstd lz4 xz gzip bzip2
	unpack_stored cores/x86_64
	for packer in zstd lz4 xz gzip bzip2; do
		split -b 9000 --filter="$packer" stored >"parts.$packer"
	done
	lz4 -BD -B5 <stored >linked.lz4 # as systemd-coredump writes it
	lz4 -l <stored >legacy.lz4
	pzstd -q <stored >parallel.zstd
	zstd --long <stored >long.zstd
	xz -T2 --block-size=9000 <stored >blocks.xz
	gzip <long.zstd >twice.gzip
	for packed in *.{zstd,lz4,xz,gzip,bzip2}; do
		echo "$packed"
		sonde stacks --json --exe bare "$packed" >stacks.json
		has_bare_stacks <stacks.json
		holds '.warnings == []' <stacks.json
	done
}

@test "unpacking is sparse, into a file with no name" {
	unpack_stored cores/x86_64
	edit_core stored roomy claim-bytes $((128 << 20))
	mkdir scratch
	# The stream stalls halfway, with the file still open.
	mkfifo stream
	exec 5<>stream
	TMPDIR=scratch spawn bash -c 'exec "$0" - <stream' "$SONDE"
	cat roomy <(head -c 64M /dev/zero) <(head -c 1M /dev/urandom) | gzip -1 | head -c -100 >&5
	unpacked=$(find "/proc/$PID/fd" -lname "$PWD/scratch/*")
	read -r size blocks links mode < <(stat -Lc '%s %b %h %a' "$unpacked")
	((size > 64 << 20 && blocks * 512 < 2 << 20))
	equal "$links $mode" "0 600"
}

@test "unpacking shows progress on a terminal only" {
	need script
	unpack_stored cores/x86_64
	edit_core stored roomy claim-bytes $((64 << 20))
	truncate -s +64M roomy
	zstd -q roomy
	contains "$(script -qec "'$SONDE' --exe bare roomy.zst >/dev/null" /dev/null)" "MiB"
	run -0 --separate-stderr sonde --exe bare roomy.zst
	empty "$stderr"
}

@test "a temporary folder that can't be used is named, with the remedy" {
	TMPDIR=$PWD/absent fails_with "TMPDIR" sonde "$TESTS/cores/x86_64.core.zst"
}

@test "a truncated core gives both sizes and every stack that survives" {
	crash_core crashed "$(compile casualty.c)"
	whole=$(stat -c %s crashed)
	# The main thread's stack is the last thing in the file.
	head -c $((whole - 100000)) crashed >short
	sonde stacks --json short >stacks.json
	holds 'any(.warnings[]; .code == "truncated-core" and (.message | contains($sizes)))' \
		--arg sizes "$((whole - 100000)) of $whole bytes" <stacks.json
	holds '.threads[0] | .frames[0].function == "compare" and .end == "unreadable-memory"' <stacks.json
	holds '.threads[1] | any(.frames[]; .function == "clerk") and .end == "outermost"' <stacks.json
}

@test "a compressed core that is cut short gives what unpacks" {
	crash_core crashed "$(compile casualty.c)"
	gzip <crashed | head -c -1500 | sonde stacks --json - |
		holds 'any(.warnings[]; .code == "truncated-core") and .threads[0].frames[0].function == "compare"'
}

@test "a failed checksum is reported" {
	unpack_stored cores/x86_64
	for packer in zstd lz4; do
		# The checksum comes last, after more than one buffer of data.
		{ cat stored <(head -c 500000 /dev/zero) | "$packer" | head -c -4 && echo bad; } >packed
		sonde stacks --json --exe bare packed |
			holds 'any(.warnings[]; .code == "damaged-core" and (.message | contains("checksum")))'
	done
}

@test "a core that is cut short of its registers is refused as truncated" {
	unpack_stored cores/x86_64
	for size in 20 200 700; do
		head -c "$size" stored >short
		fails_with "truncated" sonde short
	done
	head -c 100 "$TESTS/cores/x86_64.core.zst" >short
	fails_with "truncated" sonde short
}

@test "a core from another host is read through --sysroot or --exe, and never with a wrong file" {
	mkdir -p app/lib
	cp "$(compile casualty.c)" app/casualty
	cp "$(gcc -print-file-name=libc.so.6)" app/lib
	crash_core crashed env LD_LIBRARY_PATH="$PWD/app/lib" app/casualty
	id=$(readelf -n app/casualty | sed -n 's/.*Build ID: //p')
	mkdir -p "host$PWD"
	mv app "host$PWD"

	sonde stacks --json crashed | holds '(.modules[] | select(.build_id == $id).status) == "missing"
		and any(.warnings[].message; contains($id) and contains("--exe"))' --arg id "$id"
	sonde stacks --json --sysroot host crashed | has_casualty_stacks
	mv "host$PWD/app/casualty" renamed
	sonde stacks --json --sysroot host --exe renamed crashed | has_casualty_stacks
	sonde stacks --json --sysroot host renamed crashed | has_casualty_stacks
	sonde stacks --json --sysroot host --exe "$(compile casualty.c -O1)" crashed |
		holds '(.modules[] | select(.build_id == $id).status) == "mismatch"
			and all(.threads[].frames[]; .function != "compare")' --arg id "$id"
}

@test "what is not a core is refused in one line, with the cause and the remedy" {
	: >empty
	echo "some notes" >text
	gzip -k text empty
	mkfifo fifo
	fails_with "empty" sonde empty
	fails_with "empty" sonde empty.gz
	fails_with "empty" sonde - </dev/null
	fails_with "not an ELF core" sonde text
	fails_with "not an ELF core" sonde text.gz
	fails_with "executable" sonde "$(compile casualty.c)"
	fails_with "directory" sonde .
	fails_with "no such file" sonde absent.core
	fails_with "no file has that name" sonde absent
	fails_with "not a regular file" sonde fifo
}

@test "a file that is mistaken for a core is named, with what reads it" {
	unpack_stored cores/x86_64
	tar czf bundle stored
	python3 -m zipfile -c zipped stored
	echo "ProblemType: Crash" >report.crash
	sonde stacks --json stored >stacks.json
	fails_with "a tar archive" sonde bundle
	fails_with "a zip archive" sonde zipped
	fails_with "apport-unpack" sonde report.crash
	fails_with "sonde symbolize" sonde stacks.json
	fails_with "sonde report" sonde "$TESTS/formats/recording-1.jsonl"
	fails_with "sonde report" sonde - <<<PERFILE2
}

@test "an unreadable core is refused in one line" {
	unprivileged
	install -m 0 /dev/null secret
	fails_with "permission denied" "${AS_USER[@]}" ./sonde secret
}
