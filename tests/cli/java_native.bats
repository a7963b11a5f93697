#!/usr/bin/env bats
# Stacks that cross between Java and native code, a JVM's crash, and JVMs that can't be read.
# bats file_tags=long

load helpers
load java

# Upcall.java's source gives the chain. Which of glibc's functions sort differs between releases.
shows_the_qsort_upcall() {
	in_order "$(functions main <"$1")" Upcall.parkInCallback Upcall.compare upcall_stub \
		downcall_stub Upcall.sortWithLibc Upcall.main call_stub
	holds 'first(.threads[] | select(.name == "main")).frames
		| (map(.function) | index("upcall_stub")) as $up | (map(.function) | index("downcall_stub")) as $down
		| .[$up].language == "native" and all(.guessed | not)
		and (.[$up + 1:$down] | all(.module | test("/libc[.-]")) and (last.function | test("qsort")))' <"$1"
}

upcall() {
	use_jdk "$1"
	start_java Upcall "${@:2}"
	matches_jcmd
	shows_the_qsort_upcall stacks.json
	still_matches_jcmd
	shows_the_qsort_upcall stacks.json
}

compiled_upcall() {
	upcall "$1" warm
	holds 'any(.threads[].frames[]; .function == "Upcall.compare" and .inlined)' <stacks.json
}

@test "JDK 21: one stack runs from a callback through qsort to main" { upcall 21; }
@test "JDK 25: one stack runs from a callback through qsort to main" { upcall 25; }
@test "JDK 21: likewise once compiled" { compiled_upcall 21; }
@test "JDK 25: likewise once compiled" { compiled_upcall 25; }

shows_the_callbacks() {
	in_order "$(functions nested <stacks.json)" Callbacks.rest upcall_stub call_back downcall_stub \
		Callbacks.callAgain upcall_stub call_back downcall_stub Callbacks.callNative java.lang.Thread.run
	in_order "$(functions blind <stacks.json)" Callbacks.rest upcall_stub call_back downcall_stub \
		Callbacks.callNative java.lang.Thread.run
	in_order "$(functions native-born <stacks.json)" Callbacks.adopt upcall_stub native_thread_main
	holds 'any(.warnings[]; .code == "native-frames-missing")
		and all(.threads[].frames[] | select(.language == "java"); .guessed | not)' <stacks.json
}

callbacks() {
	use_jdk "$1"
	start_java Callbacks "$(compile callbacks.c -shared -fPIC)" "$(compile callbacks.c -shared -DBLIND)"
	matches_jcmd
	shows_the_callbacks
	still_matches_jcmd
	shows_the_callbacks
}

@test "JDK 21: nested upcalls, one on a native thread, one from code that can't be unwound" { callbacks 21; }
@test "JDK 25: nested upcalls, one on a native thread, one from code that can't be unwound" { callbacks 25; }

# start_jni [DAMAGE], with the C compiler's options in JNI_FLAGS and the JVM's in JVM_FLAGS.
start_jni() {
	start_java "${JVM_FLAGS[@]}" Jni \
		"$(compile jni.c -shared -fPIC -I"$JDK/include" -I"$JDK/include/linux" "${JNI_FLAGS[@]}")" "$@"
}

shows_the_jni_calls() {
	matches_jcmd
	in_order "$(functions callback <stacks.json)" Jni.rest call_stub Java_Jni_callBack Jni.callBack \
		java.lang.Thread.run
	in_order "$(functions in-native <stacks.json)" Java_Jni_sleepInNative Jni.sleepInNative \
		java.lang.Thread.run
	teardown
}

jni() {
	use_jdk "$1"
	start_jni
	shows_the_jni_calls
	JVM_FLAGS=(-Xcomp -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,Jni*::*')
	JNI_FLAGS=(-g0 -fno-asynchronous-unwind-tables)
	start_jni
	shows_the_jni_calls
}

@test "JDK 17: JNI calls and callbacks, interpreted, and compiled over code without unwind tables" { jni 17; }
@test "JDK 21: JNI calls and callbacks, interpreted, and compiled over code without unwind tables" { jni 21; }
@test "JDK 25: JNI calls and callbacks, interpreted, and compiled over code without unwind tables" { jni 25; }

crash_in_upcall() {
	use_jdk "$1"
	java_command Upcall crash
	crash_core core.full "${JAVA[@]}"
	sonde why --json core.full >why.json
	holds '.verdict == "crash" and (.findings[0]
		| .signal == "SIGSEGV" and .cause == "null-pointer" and .address == "0x10"
		and .frame.function == "Upcall.parkInCallback")' <why.json
	sonde stacks --json core.full >stacks.json
	in_order "$(functions main <stacks.json)" downcall_stub Upcall.parkInCallback Upcall.compare \
		upcall_stub downcall_stub Upcall.sortWithLibc Upcall.main
	holds 'any(.threads[0].frames[]; .function == "Upcall.parkInCallback" and .line == $line)' \
		--argjson line "$(line_of Upcall.java STRLEN.invokeExact)" <stacks.json
}

@test "JDK 21: a crash inside an upcall is read through the JVM's error handler" { crash_in_upcall 21; }
@test "JDK 25: a crash inside an upcall is read through the JVM's error handler" { crash_in_upcall 25; }

@test "JDK 17: so is a crash in compiled Java code" {
	use_jdk 17
	java_command Poke
	crash_core core.full "${JAVA[@]}"
	sonde why --json core.full | holds '.verdict == "crash" and .findings[0].signal == "SIGSEGV"'
	sonde stacks --json core.full >stacks.json
	in_order "$(functions main <stacks.json)" Poke.poke Poke.main call_stub
	holds '.threads[0].end == "outermost"' <stacks.json
}

aborts_for_lack_of_memory() {
	use_jdk "$1"
	java_command -XX:+CrashOnOutOfMemoryError Hoard
	crash_core core.full "${JAVA[@]}"
	sonde why --json core.full | holds '.verdict == "crash" and (.findings[0] | .cause == "out-of-memory"
		and .frame.function == "Hoard.grow" and (.message | endswith($told)))' \
		--arg told "$(sed -n 's/^# *fatal error: //p' "$LOG" | grep . || echo nothing)"
}

@test "JDK 8: a JVM that aborts gives the message of its own report" { aborts_for_lack_of_memory 8; }
@test "JDK 25: a JVM that aborts gives the message of its own report" { aborts_for_lack_of_memory 25; }

# damaged DAMAGE CODE TEXT: there is that warning, and native frames.
damaged() {
	use_jdk 17
	start_jni "$1"
	sonde stacks --json "$PID" >stacks.json
	holds 'any(.warnings[]; .code == $code and (.message | contains($text)))' \
		--arg code "$2" --arg text "$3" <stacks.json
	contains "$(functions in-native <stacks.json)" Java_Jni_sleepInNative
}

has_no_java_frames() {
	holds 'all(.threads[].frames[]; .language == "native")' <stacks.json
}

@test "a version that is too old gives a warning and native frames" {
	damaged version unsupported-jvm 'version 7,'
	has_no_java_frames
}

@test "so does a table that lacks a field" {
	damaged field unreadable-jvm _scopes_pcs_offset
	has_no_java_frames
}

@test "so do tables that can't be read" {
	damaged tables unreadable-jvm tables
	has_no_java_frames
}

@test "a newer JDK is read by its own tables, with a warning" {
	use_jdk 25
	start_jni newer
	sonde stacks --json "$PID" >stacks.json
	holds '[.warnings[] | select(.code | endswith("jvm"))] | map(.code) == ["untested-jvm"]
		and (.[0].message | contains("JDK 99"))' <stacks.json
	in_order "$(functions in-native <stacks.json)" Java_Jni_sleepInNative java.lang.Thread.run
}

@test "a damaged method ends its own stack, gets no name, and spoils no other" {
	damaged method unreadable-jvm 'Java frames'
	holds 'first(.threads[] | select(.name == "callback")) | .end == "corrupt-stack"
		and ([.frames[] | select(.language == "java").function] | last | endswith(".parkNanos"))' <stacks.json
	contains "$(functions in-native <stacks.json)" java.lang.Thread.run
}

# survives_damage VERSION RUNS [JVM-OPTION...] NAME
survives_damage() {
	local seed
	use_jdk "$1"
	start_java "${@:3}"
	sonde dump -o core.small "$PID"
	end_started
	for seed in $(seq "$2"); do
		python3 - "$seed" <<'PYTHON'
import random, struct, sys
random.seed(sys.argv[1])
core = bytearray(open("core.small", "rb").read())
table, count = struct.unpack_from("<Q", core, 32)[0], struct.unpack_from("<H", core, 56)[0]
headers = [struct.unpack_from("<IIQQQQ", core, table + 56 * i) for i in range(count)]
words = [at for kind, _, start, _, _, size in headers if kind == 1 for at in range(start, start + size, 8)]
for at in random.sample(words, len(words) // random.choice([50, 500, 5000])):
    other = random.choice(words)
    core[at:at + 8] = random.choice([core[other:other + 8], random.randbytes(8), bytes(8), b"\xff" * 8])
open("core.damaged", "wb").write(core)
PYTHON
		timeout 60 "$SONDE" stacks --json --symbols none core.damaged 2>errors.txt |
			holds '.threads | length > 20'
	done
}

@test "a core with random damage never crashes or hangs sonde" { survives_damage 17 20 Waits; }
@test "nor does one of virtual threads" { survives_damage 25 10 VirtualWaits; }
