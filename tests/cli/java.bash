# shellcheck shell=bash
# What the Java tests share: choosing a JDK, starting its programs, and comparing with jcmd.

# use_jdk VERSION: sets JDK to its home, or skips the test.
use_jdk() {
	VERSION=$1
	[[ $(uname -m) == x86_64 ]] || skip "sonde reads JVMs only on x86_64"
	for JDK in "$RUNTIMES/openjdk-$1"{/lib/jvm,} "/usr/lib/jvm/java-$1-openjdk-amd64"; do
		[[ -x $JDK/bin/javac ]] && return
	done
	skip "JDK $1 is not installed; ./quickstart installs it where micromamba is present"
}

# classes NAME: prints the folder of that JDK's build of tests/programs/NAME.java, made once.
classes() {
	fixture "$(stat -c '%n %Y' "$JDK/bin/javac" && cat "$PROGRAMS/$1.java")" compile_java "$1"
}

compile_java() {
	local options=(-J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -encoding UTF-8)
	cp "$PROGRAMS/$1.java" "$OUT" || return
	if ((VERSION == 21)); then
		# The foreign-function API was a preview then, and had another name for this.
		sed -i s/allocateFrom/allocateArray/ "$OUT/$1.java"
		options+=(--enable-preview --release 21)
	fi
	"$JDK/bin/javac" "${options[@]}" "$OUT/$1.java"
}

# java_command [JVM-OPTION...] NAME [ARGUMENT...]: sets JAVA to the command for a small JVM.
java_command() {
	JAVA=(env MALLOC_ARENA_MAX=2 "$JDK/bin/java" -Xmx32m -Xbatch -XX:CompressedClassSpaceSize=32m
		-XX:+PerfDisableSharedMem)
	((VERSION < 17)) || JAVA+=(--enable-native-access=ALL-UNNAMED)
	((VERSION != 21)) || JAVA+=(--enable-preview)
	while [[ $1 == -* ]]; do
		JAVA+=("$1")
		shift
	done
	JAVA+=(-cp "$(classes "$1")" "$@")
}

start_java() {
	java_command "$@"
	start "${JAVA[@]}"
}

# A JVM's cores are large, so they go as soon as the test ends.
teardown() {
	end_started
	rm -f "$BATS_TEST_TMPDIR"/core* "/tmp/.java_pid${PID-}"
	end_test
}

# jcmd_frames: "TID METHOD FILE:LINE" for each Java frame of $PID, as the JVM itself tells it.
jcmd_frames() {
	"$JDK/bin/jcmd" -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC "$PID" Thread.print >jcmd.txt
	# Before JDK 15, jcmd adds a number of its own to the name of a generated class.
	jq -Rrn --argjson old "$( ((VERSION < 15)) && echo true || echo false)" 'def number: if startswith("0x")
			then reduce (.[2:] | explode[]) as $c (0; . * 16 + $c % 16 + (if $c > 57 then 9 else 0 end))
			else tonumber end;
		[inputs] | .[:index("Found one Java-level deadlock:")] | foreach .[] as $line (null;
			if $line | startswith("\"") then [$line | capture(" nid=(?<id>\\w+)").id | number][0] else . end;
			values as $tid | $line | capture("^\tat (?<method>.*)[(]([^/]*/)?(?<at>.*)[)]$")
			| "\($tid) \(.method | if $old then sub("/[0-9a-fx]+[.]"; ".") else . end) \(if .at | contains(":") then .at else "-" end)")' jcmd.txt |
		sort -s -n -k 1,1
}

# sonde_frames: the same from `stacks --json` on stdin. jcmd garbles a character beyond 16 bits.
sonde_frames() {
	jq -r '.threads | sort_by(.tid)[] | .tid as $tid | .frames[] | select(.language == "java")
		| "\($tid) \(.function) \(if .line then "\(.file):\(.line)" else "-" end)" | gsub("𝒳"; "\ufffd\ufffd")'
}

# matches_expected TARGET: its Java frames are those in expected.txt, and every stack is whole.
matches_expected() {
	sonde stacks --json --symbols basic "$1" >stacks.json
	sonde_frames <stacks.json | diff expected.txt - >&2 || return
	holds 'all(.warnings[]?; .code != "unreadable-jvm") and all(.threads[]
		| select(any(.frames[]; .language == "java")); .end == "outermost")' <stacks.json
}

# Whether two answers of jcmd in a row agree, which they do once the threads have settled.
jcmd_is_steady() {
	[[ ! -e expected.txt ]] || mv expected.txt previous.txt
	jcmd_frames >expected.txt
	[[ -s expected.txt ]] && cmp -s expected.txt previous.txt
}

# matches_jcmd: live. Leaves expected.txt and stacks.json.
matches_jcmd() {
	wait_until jcmd_is_steady
	matches_expected "$PID"
}

all_stopped() {
	! grep -qsE '^State:\s+[^T[:space:]]' /proc/"$PID"/task/*/status
}

# still_matches_jcmd: frozen, from sonde's dump and from the kernel's core, which ends it.
still_matches_jcmd() {
	kill -STOP "$PID"
	wait_until all_stopped
	matches_expected "$PID"
	kill -CONT "$PID"
	sonde dump -o core.small "$PID"
	matches_expected core.small
	kernel_core core.full
	matches_expected core.full
}

# in_order TEXT WORD...: the words are among those of TEXT, in that order.
in_order() {
	local rest=" $1 " word
	for word in "${@:2}"; do
		contains "$rest" " $word " || return
		rest=" ${rest#*" $word "}"
	done
}
