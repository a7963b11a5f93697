#!/usr/bin/env bats
# Waits, owners and crashes under older and newer libraries, runtimes and kernel features.

load helpers
load why

# for_glibc VERSION SOURCE [FLAG...]: compile, to run with that glibc.
for_glibc() {
	local root=$RUNTIMES/sysroot_linux-64-$1/x86_64-conda-linux-gnu/sysroot
	compile "$2" "--sysroot=$root" "-B$root/usr/lib64" "-L$root/usr/lib64" "-L$root/lib64" \
		"-Wl,--dynamic-linker=$root/lib64/ld-linux-x86-64.so.2,-rpath,$root/lib64" "${@:3}"
}

need_old_glibcs() {
	[[ $(uname -m) == x86_64 && -d $RUNTIMES/sysroot_linux-64-2.17 && -d $RUNTIMES/sysroot_linux-64-2.28 ]] ||
		skip "glibc 2.17 and 2.28 are not installed"
}

# core_from_outside PROGRAM [ARGUMENT...]: runs it in a pid namespace, and leaves gdb.core.
core_from_outside() {
	need_root
	unshare --pid --fork true || skip "pid namespaces are not available"
	start unshare --pid --fork "$@"
	PID=$(pgrep -P "$PID")
	wait_until all_asleep "$PID"
	gdb_core gdb.core
}

@test "the objects of glibc 2.17 and 2.28 are named, with their owners" {
	need_old_glibcs
	for version in 2.17 2.28; do
		start_asleep "$(for_glibc $version wait_kinds.c)"
		grep -q "libpthread-$version" "/proc/$PID/maps"
		sonde threads --json "$PID" >threads.json
		shows threads.json '[thread("mutex", "rwlock.read", "rwlock.write", "condvar", "condvar.timed",
			"semaphore", "barrier").wait.object] ==
			["table_lock", "catalog", "catalog", "work_arrived", "tick", "tickets", "start_line"]'
		shows threads.json "all(thread(\"mutex\", \"rwlock.read\", \"rwlock.write\"); .wait.owner_tid == $PID)"
		contains "$(sonde threads "$PID" | grep rwlock.write)" "waits to write"
		end_started
	done
}

@test "in a core from outside a container, an older or a static glibc's owners are found" {
	need_old_glibcs
	for program in "$(for_glibc 2.17 hangs.c)" "$(for_glibc 2.28 hangs.c)" "$(compile hangs.c -static -s)"; do
		core_from_outside "$program" cycle
		judge gdb.core
		shows why.json ".verdict == \"deadlock\" and
			(.findings[0].threads | sort) == [$(tid_of left), $(tid_of right)]"
	done
}

@test "and so is the thread that a musl program joins" {
	need musl-gcc
	core_from_outside "$(COMPILER=musl-gcc compile wait_kinds.c)"
	sonde threads --json gdb.core | holds "any(.threads[]; .tid == $(tid_of join) and .wait.owner_tid == $(tid_of sleep))"
}

@test "an overflow into a guard that is no mapping of its own is told from a stray store there" {
	(ulimit -c 0 && exec "$(compile guarded_stack.c -DFRAME_WORDS=1)" store) 2>/dev/null ||
		(($? != 77)) || skip "this kernel has no MADV_GUARD_INSTALL"
	for words in 1 400; do
		crash_core crash.core "$(compile guarded_stack.c "-DFRAME_WORDS=$words")"
		sonde why --json crash.core | holds '.findings[0].cause == "stack-overflow"'
	done
	crash_core crash.core "$(compile guarded_stack.c -DFRAME_WORDS=1)" store
	sonde why --json crash.core | holds '.findings[0].cause == "bad-pointer"'
}

@test "MPTCP sockets are named as TCP's are" {
	need python3
	python3 -c 'import socket; socket.socket(proto=262)' || skip "this kernel has no MPTCP"
	start_asleep python3 -c 'if True:
		import socket, threading
		server, client = socket.socket(proto=262), socket.socket(proto=262)
		server.bind(("127.0.0.1", 0))
		server.listen()
		client.connect(server.getsockname())
		accepted = server.accept()
		threading.Thread(target=server.accept).start()
		print(f"port {server.getsockname()[1]}\nready", flush=True)
		client.recv(1)'
	sonde threads --json "$PID" |
		holds '[.threads[].wait.object] == [$name, $name]' --arg name "127.0.0.1:$(printed port)"
}
