# shellcheck shell=bash
# What the tests of naming share: the stacks that the sources of tests/programs/names.* promise.

# For jq: a thread's frames in a source file, as FUNCTION:LINE, with * after an inlined call.
PLACES='def places($source): .frames[] | select(.file // "" | endswith("/programs/" + $source))
	| "\(.function // "??"):\(.line)\(if .inlined then "*" else "" end)";'

# places SOURCE THREAD: those of a thread, one a line, from `stacks --json` on stdin. "" is the first.
places() {
	jq -r --arg source "$1" --arg thread "$2" "$PLACES"'
		first(.threads[] | select($thread == "" or .name == $thread)) | places($source)'
}

# promised SOURCE FUNCTION[@LABEL][*]...: the same list, with each line taken from its label in
# the source. The label defaults to the function.
promised() {
	local frame label star
	for frame in "${@:2}"; do
		star=${frame##*[^*]}
		frame=${frame%\*}
		label=${frame##*@}
		echo "${frame%@*}:$(grep -nE "@$label( |\$)" "$PROGRAMS/$1" | cut -d: -f1)$star"
	done
}

# has_main_stack FILE: the stacks in FILE give the main thread of names.c in full.
has_main_stack() {
	equal "$(places names.c "" <"$1")" "$(promised names.c park 'inner*' 'outer*' serve main)"
}

# module_field NAME FIELD: from `stacks --json` on stdin, a field of the module with that file name.
module_field() {
	jq -r --arg name "/$1" --arg field "$2" '.modules[] | select(.path | endswith($name))[$field]'
}

build_id_of() {
	readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# build_id_path FILE: where a .build-id tree keeps it, less any ending.
build_id_path() {
	build_id_of "$1" | sed 's|^..|.build-id/&/|'
}

# place FILE PATH: copies FILE there, making the directories.
place() {
	install -D "$1" "$2"
}

# split_debug PROGRAM DEBUG_FILE: moves its symbols and DWARF out.
split_debug() {
	mkdir -p "$(dirname "$2")"
	objcopy --only-keep-debug "$1" "$2"
	strip "$1"
}

# damage FILE SECTION SEED: overwrites some of a section's bytes.
damage() {
	local offset size
	read -r offset size < <(readelf -SW "$1" 2>/dev/null | sed 's/.*\] //' | awk -v s="$2" '$1 == s { print $4, $5 }')
	RANDOM=$3
	for _ in 1 2 3 4 5 6; do
		printf '%b' "\\0$(printf %o $((RANDOM % 256)))" |
			dd of="$1" bs=1 seek=$((0x$offset + RANDOM % 0x$size)) conv=notrunc status=none
	done
}

# look ARGUMENT...: `stacks --json` into out.json, with the warnings in err.txt.
look() {
	timeout 60 "$SONDE" stacks --json "$@" >out.json 2>err.txt
}
