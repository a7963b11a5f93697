#!/usr/bin/env bats
# Naming: the three levels, each language's names, bad debug info, and source lines.

load helpers
load names

# calls_made LEVEL: the library functions that a look calls, as the loader binds them lazily.
calls_made() {
	LD_DEBUG=bindings LD_DEBUG_OUTPUT=$1 "$SONDE" stacks --symbols "$1" "$PID" >/dev/null
	grep -h "binding file $SONDE " "$1".* | grep -oE "\`(dwarf|lzma|libdeflate)_[a-z_]*"
}

need_libc_debug_file() {
	LIBC=$(grep -m 1 -o '/.*/libc\.so.*' "/proc/$PID/maps")
	LIBC_DEBUG=/usr/lib/debug/$(build_id_path "$LIBC").debug
	[[ -e $LIBC_DEBUG ]] || skip "libc6-dbg is not installed"
}

@test "none reads no symbol table, basic reads no DWARF, and full reads both" {
	readelf -d "$SONDE" | grep -q NOW && skip "this build binds every function at start-up"
	need xz
	# Symbols that are packed can't be read without a call that shows.
	objcopy --strip-debug "$(compile herd.c -gz)" symbols
	xz symbols
	objcopy --strip-all --keep-section='.debug_*' --add-section .gnu_debugdata=symbols.xz \
		"$(compile herd.c -gz)" herd
	start_asleep ./herd 5
	none=$(calls_made none) basic=$(calls_made basic) full=$(calls_made full)
	contains "$none" dwarf_getcfi_elf
	lacks "$none" lzma_stream_buffer_decode
	contains "$basic" lzma_stream_buffer_decode
	for call in dwarf_begin_elf libdeflate_zlib_decompress; do
		lacks "$none$basic" "$call"
		contains "$full" "$call"
	done
}

@test "each level gives what it promises and no more" {
	program=$(compile names.c)
	start_asleep "$program"
	look --symbols none "$PID"
	holds 'all(.threads[].frames[]; .function == null and .file == null and .module and .offset)' <out.json
	equal "$(module_field names build_id <out.json)" "$(build_id_of "$program")"
	offset=$(jq -r 'first(.threads[0].frames[] | select(.module | endswith("/names"))).offset' out.json)
	equal "$(addr2line -fe "$program" "$(printf %x $((offset - 1)))" | head -n 1)" park
	look --symbols basic "$PID"
	holds 'all(.threads[].frames[]; .file == null and .line == null and (.inlined | not))' <out.json
	contains "$(functions <out.json)" "pause park serve main "
}

@test "basic names what eu-stack names in libc, by the public alias" {
	need eu-stack
	start_asleep "$(compile herd.c)" 5
	need_libc_debug_file
	ours=$(sonde stacks --symbols basic --json "$PID" | jq -r '.threads[].frames[].function')
	theirs=$(eu-stack -p "$PID" | awk '/^#/ { sub(/@.*/, "", $3); print $3 }')
	equal "$(wc -l <<<"$ours")" "$(wc -l <<<"$theirs")"
	nm "$LIBC_DEBUG" | sed 's/@.*//' >libc.nm
	while read -r one other; do
		[[ $one == "$other" ]] || grep -qxFf <(awk -v n="$one" '$3 == n { print $1 }' libc.nm) \
			<(awk -v n="$other" '$3 == n { print $1 }' libc.nm)
	done < <(paste <(echo "$ours") <(echo "$theirs") | sort -u)
	for name in read poll epoll_wait pthread_mutex_lock pthread_cond_wait start_thread; do
		grep -qx "$name" <<<"$ours"
	done
	lacks "$(sonde stacks --json "$PID" | jq -r '.threads[].frames[] | select(.inlined | not).function')" __GI_
}

# llvm-symbolizer also lists a part of a function that gcc inlined back, as a call that the source
# does not have. Those are about 4% of libc's addresses.
@test "lines and inlined calls all over libc are those that llvm-symbolizer finds" {
	need llvm-symbolizer
	start_asleep "$(compile names.c)"
	need_libc_debug_file
	nm -S -t d "$LIBC_DEBUG" | awk '$3 ~ /^[tTW]$/ && NR % 10 == 0 { printf "0x%x\n", $1 + NR % $2 }' >addresses
	jq -Rn --arg libc "$LIBC" '{format: "sonde.stacks/1", modules: [{path: $libc}],
		threads: [inputs | {tid: 1, frames: [{pc: ., offset: ., module: $libc}]}]}' addresses |
		sonde symbolize --json - | jq -c '.threads[].frames | map([.file, .line])' >ours
	llvm-symbolizer --output-style JSON --obj "$LIBC_DEBUG" <addresses |
		jq -c '.Symbol | map([.FileName, .Line])' >theirs
	jq -n --slurpfile ours ours --slurpfile theirs theirs '[$ours, $theirs] | transpose
		| .[][][] |= "\(.[0] // "" | sub(".*/"; "")):\(.[1] // 0)"
		| {all: length, same: map(select(.[0] == .[1])) | length,
			wrong: map(select(.[0][0] != .[1][0] or .[0] - .[1] != []))}' |
		holds '.all > 300 and .same > 0.9 * .all and .wrong == []'
}

@test "a C function keeps its name through cloning, cold splitting and link-time optimisation" {
	for flag in -O2 -flto; do
		program=$(compile names.c $flag)
		nm "$program" | grep -qE ' cloned\..*cold'
		start_asleep "$program"
		contains "$(sonde stacks --symbols basic --json "$PID" | functions clones)" "park rarely cloned use_clone "
		look "$PID"
		equal "$(places names.c clones <out.json)" "$(promised names.c park rarely cloned use_clone)"
		has_main_stack out.json
	done
}

@test "a stripped program borrows no name from a neighbouring function" {
	start_asleep "$(compile names.c -s -rdynamic)"
	contains "$(sonde stacks --json "$PID" | functions)" "pause ?? ?? main "
}

@test "C++ names are demangled and qualified, inlined ones too" {
	need clang++
	for compiler in g++ clang++; do
		start_asleep "$(COMPILER=$compiler compile names.cc)"
		look "$PID"
		# gcc gives an inlined function that is local to its file no linkage name, so no parameters.
		equal "$(places names.cc "" <out.json | sed 's/ring(int)/ring/')" "$(promised names.cc \
			'shop::(anonymous namespace)::Till::ring@ring*' 'shop::(anonymous namespace)::count(long)@count' \
			'shop::Basket<int>::weigh(int const&) const@weigh*' 'shop::Basket<int>::operator+=(int)@add' enter main)"
		contains "$(sonde stacks --symbols basic --json "$PID" | functions)" \
			"shop::(anonymous namespace)::count(long) shop::Basket<int>::operator+=(int) enter main"
	done
}

@test "Rust names are demangled without their hash, in the legacy scheme and in v0" {
	need rustc
	rustc -g -O "$PROGRAMS/names.rs" -o default
	rustc -g -O -C symbol-mangling-version=v0 "$PROGRAMS/names.rs" -o v0
	for program in default v0; do
		start_asleep "./$program"
		look "$PID"
		equal "$(places names.rs "" <out.json | tr -d '<>')" \
			"$(promised names.rs 'names::shop::rest@rest*' names::shop::Till::ring@ring names::main@main)"
		holds 'all(.threads[].frames[].function // ""; test("^_[RZ]|::h[0-9a-f]{16}|\\[[0-9a-f]+\\]") | not)' <out.json
	done
}

go_sleeps() {
	sonde stacks --json "$PID" | jq '.threads |= map(select(any(.frames[]; .function == "main.cold")))' >out.json
	holds '.threads != []' <out.json 2>/dev/null
}

@test "Go programs are named from compressed DWARF, and once stripped from Go's own table" {
	need go
	go build -o whole "$PROGRAMS/names.go"
	go build -ldflags '-s -w' -o stripped "$PROGRAMS/names.go"
	for program in whole stripped; do
		start_asleep "./$program"
		wait_until go_sleeps
		equal "$(places names.go "" <out.json)" "$(promised names.go main.cold@cold main.main@main)"
		lacks "$(functions <out.json)" .abi0
	done
}

@test "a 32-bit program is named in full" {
	need i686-linux-gnu-gcc
	start_asleep "$(COMPILER=i686-linux-gnu-gcc compile names.c -static -gz)"
	look "$PID"
	has_main_stack out.json
}

@test "units with and without .debug_aranges are both found in one program" {
	need clang
	clang -O2 -g -DLIBRARY -c "$PROGRAMS/names_library.c" -o library.o
	gcc -O2 -g "$PROGRAMS/names_library.c" library.o -o mixed
	start_asleep ./mixed
	look "$PID"
	equal "$(places names_library.c "" <out.json)" \
		"$(promised names_library.c library_private@private library_entry@entry main)"
}

@test "a program with only .debug_frame unwinds through it, from its debug file too" {
	cp "$(compile names.c -fno-asynchronous-unwind-tables -gz)" names
	split_debug names names.debug
	objcopy --add-gnu-debuglink names.debug names
	start_asleep ./names
	look "$PID"
	has_main_stack out.json
	holds 'all(.threads[0].frames[]; .walker == "cfi" or .walker == "registers")' <out.json
}

@test "an inlined call without a name is ??, and the rest keep theirs" {
	cp "$(compile names.c)" names
	objcopy --remove-section .debug_str names
	start_asleep ./names
	look "$PID"
	equal "$(places names.c "" <out.json)" "$(promised names.c park '??@inner*' '??@outer*' serve main)"
	contains "$(sonde stacks "$PID")" '??'
}

@test "damaged debug info costs no frame and never crashes" {
	program=$(compile names.c)
	start_asleep "$program"
	pcs='[.threads[].frames[] | select(.inlined | not).pc]'
	expected=$(sonde stacks --json "$PID" | jq -c "$pcs")
	for section in .debug_{info,abbrev,line,rnglists,aranges,str} .symtab .strtab; do
		for seed in 1 2 3; do
			cp "$program" damaged
			damage damaged "$section" $seed
			look --exe damaged "$PID"
			equal "$(jq -c "$pcs" out.json)" "$expected"
		done
	done
}

@test "a corrupt compressed section earns a warning, and functions come from the symbols" {
	cp "$(compile names.c -gz)" names
	damage names .debug_info 1
	start_asleep ./names
	look "$PID"
	holds 'any(.warnings[]; .code == "bad-debug-info")' <out.json
	contains "$(functions <out.json)" "park serve main"
}

@test "--source prints each frame's line" {
	start_asleep "$(compile names.c)"
	run -0 sonde stacks --source "$PID"
	for label in park inner outer left right serve main; do
		contains "$output" "/* @$label */"
	done
}

@test "--source follows --source-map and --sysroot, and reads a file saved with CRLF" {
	start_asleep "$(compile names.c "-fdebug-prefix-map=$PROGRAMS=/built/here")"
	lacks "$(sonde stacks --source "$PID")" @park
	mapped=$(sonde stacks --source --source-map /other=/nowhere --source-map "/built/here/=$PROGRAMS" "$PID")
	contains "$mapped" 'pause(); /* @park */'
	mkdir -p root/built/here
	sed 's/$/\r/' "$PROGRAMS/names.c" >root/built/here/names.c
	equal "$(sonde stacks --source --sysroot root "$PID" | tail -n +2)" "$(tail -n +2 <<<"$mapped")"
}

@test "--source does not wait on a FIFO" {
	start_asleep "$(compile names.c)"
	mkfifo names.c
	run -0 timeout 60 "$SONDE" stacks --source --source-map "$PROGRAMS=$PWD" "$PID"
	contains "$output" park
}
