#!/usr/bin/env bats
# Cores whose program is gone, and which hold only a part of its image.

load helpers
load names

@test "a dump of node opens at once without node" {
	need node
	cp "$(command -v node)" node
	start ./node -e 'console.log("ready"); setInterval(() => {}, 1e6)'
	sonde dump -o node.core "$PID"
	rm node
	timeout -s KILL 20 "$SONDE" stacks --json node.core >out.json
	equal "$(module_field node status <out.json | uniq)" missing
	holds 'any(.threads[].frames[]; .function // "" | test("^epoll_p?wait"))' <out.json
}

@test "whichever part of its symbol tables a core lacks, it gives right names or none" {
	need python3
	for style in gnu sysv; do
		for ((i = 0; i < 400; i++)); do echo "int exported_$i;"; done >many.c
		gcc -O2 -pthread -rdynamic "-Wl,--hash-style=$style" "$PROGRAMS/names.c" many.c -o names
		start_asleep ./names
		sonde dump --full -o whole.core "$PID"
		base=$(grep -m 1 /names "/proc/$PID/maps" | cut -d- -f1)
		rm names
		look --symbols basic whole.core
		contains "$(functions <out.json)" " main "
		for page in 1 2 3 4 5; do
			python3 "$PROGRAMS/edit_core.py" whole.core part.core lose-page $((0x$base + page * 4096))
			look --symbols basic part.core
			holds '[.threads[].frames[].function] | any(. == "pause") and all(. // "" | test("^exported") | not)' <out.json
		done
	done
}
