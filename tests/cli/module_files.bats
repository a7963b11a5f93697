#!/usr/bin/env bats
# Finding the files that a core names, and refusing those that are not the ones that ran.

load helpers
load names

# Leaves a core of ./app/main, which sleeps in ./app/libnames.so, and moves both files to ./saved.
core_without_files() {
	mkdir app
	gcc -O2 -g -DLIBRARY -shared -fPIC "$@" "$PROGRAMS/names_library.c" -o app/libnames.so
	gcc -O2 -g "$@" "$PROGRAMS/names_library.c" -Lapp -lnames "-Wl,-rpath,$PWD/app" -o app/main
	start_asleep app/main
	kernel_core app.core
	mv app saved
}

impostor_library() {
	mkdir -p "$(dirname "$1")"
	gcc -O2 -g -DLIBRARY -DRENAMED -shared -fPIC "${@:2}" "$PROGRAMS/names_library.c" -o "$1"
}

is_fully_named() {
	equal "$(places names_library.c "" <out.json)" \
		"$(promised names_library.c library_private@private library_entry@entry main)"
	equal "$(module_field libnames.so status <out.json)" "${1-verified}"
	equal "$(module_field main status <out.json)" "${1-verified}"
}

@test "a missing file's warning gives its build id and how to supply it" {
	core_without_files
	look app.core
	equal "$(module_field libnames.so status <out.json)" missing
	equal "$(module_field libnames.so build_id <out.json)" "$(build_id_of saved/libnames.so)"
	holds 'any(.warnings[]; .code == "missing-file")' <out.json
	warning=$(grep libnames.so err.txt)
	contains "$warning" "$(build_id_of saved/libnames.so)"
	contains "$warning" --sysroot
	contains "$(functions <out.json)" "pause ??"
}

@test "--exe supplies the program, and the libraries beside it" {
	core_without_files
	mv saved/main saved/any-name
	look --exe saved/any-name app.core
	is_fully_named
	empty "$(<err.txt)"
}

@test "--sysroot supplies every file, and an absolute link stays inside it" {
	core_without_files
	place saved/main "root$PWD/app/main"
	place saved/libnames.so root/elsewhere/libnames.so.1
	ln -s /elsewhere/libnames.so.1 "root$PWD/app/libnames.so"
	look --sysroot root app.core
	is_fully_named
}

@test "--debug-dir supplies files by build id, whatever they are called" {
	core_without_files
	place saved/main pool/one
	place saved/libnames.so pool/deeper/two
	impostor_library pool/libnames.so
	look --debug-dir pool app.core
	is_fully_named
}

@test "perf's build-id cache supplies files" {
	core_without_files
	for file in saved/*; do
		place "$file" "home/.debug/$(build_id_path "$file")/elf"
	done
	HOME=$PWD/home look app.core
	is_fully_named
}

@test "a rebuilt file is reported as a mismatch and its names are not used" {
	core_without_files
	impostor_library app/libnames.so
	look app.core
	equal "$(module_field libnames.so status <out.json)" mismatch
	holds 'any(.warnings[]; .code == "file-mismatch")' <out.json
	contains "$(<err.txt)" "$(build_id_of saved/libnames.so)"
	contains "$(<err.txt)" "$(build_id_of app/libnames.so)"
	lacks "$(<out.json)" impostor
	look --debug-dir saved app.core
	is_fully_named
}

@test "a wrong --exe is reported and its names are not used" {
	cp "$(compile names.c)" names
	start_asleep ./names
	kernel_core names.core
	look --exe "$(compile names.c -DRENAMED)" names.core
	contains "$(<err.txt)" mismatch
	contains "$(functions <out.json)" park
	rm names
	look --exe "$(compile names.c -DRENAMED)" names.core
	equal "$(module_field names status <out.json)" mismatch
	lacks "$(<out.json)" impostor
}

@test "without a build id a file is unverified, and a mismatch if it is laid out differently" {
	core_without_files -Wl,--build-id=none
	cp -r saved app
	look app.core
	is_fully_named unverified
	impostor_library app/libnames.so -Wl,--build-id=none -O0
	look app.core
	equal "$(module_field libnames.so status <out.json)" mismatch
	lacks "$(<out.json)" impostor
}

@test "a rebuilt Go program is a mismatch, though it has no build id and the same layout" {
	need go
	cp "$PROGRAMS/names.go" .
	go build -o names names.go
	[[ -z $(build_id_of names) ]] || skip "this Go writes a build id"
	start ./names
	sonde dump -o names.core "$PID"
	equal "$(sonde stacks --json names.core | module_field names status)" unverified
	mv names before
	sed -i '1i // Every line moves down.' names.go
	go build -o names names.go
	equal "$(readelf -lW names | grep LOAD)" "$(readelf -lW before | grep LOAD)"
	equal "$(sonde stacks --json names.core | module_field names status)" mismatch
}

@test "an --exe that cannot stand in for the program is named, with the reason" {
	core_without_files
	echo 'This is a text, and no program.' >notes
	objcopy --only-keep-debug saved/main main.debug
	look --exe notes app.core
	contains "$(<err.txt)" "notes: not an ELF file"
	look --exe main.debug app.core
	contains "$(<err.txt)" "main.debug: only a debug file"
	mv saved app
	look --exe notes app.core
	contains "$(<err.txt)" "cannot use --exe notes: not an ELF file"
	is_fully_named
}

@test "a FIFO, a directory or other bytes in a file's place count as missing" {
	core_without_files
	mkdir app
	for make in mkfifo mkdir touch 'cp app.core' 'truncate -s 4096'; do
		$make app/libnames.so
		look app.core
		[[ $(module_field libnames.so status <out.json) == @(missing|mismatch) ]]
		contains "$(<err.txt)" libnames.so
		rm -r app/libnames.so
	done
}

@test "a file cut short gives what it still has" {
	core_without_files
	cp -r saved app
	for size in 100 1000 5000 9000 13000; do
		head -c $size saved/libnames.so >app/libnames.so
		look app.core
		contains "$(functions <out.json)" pause
	done
}

@test "for an ordinary user a deleted library unwinds and is named from memory" {
	gcc -O2 -g -DLIBRARY -shared -fPIC "$PROGRAMS/names_library.c" -o libnames.so
	gcc -O2 -g "$PROGRAMS/names_library.c" -L. -lnames -Wl,-rpath,. -o main
	unprivileged libnames.so main
	start_asleep "${AS_USER[@]}" ./main
	place libnames.so kept/copy
	rm libnames.so
	"${AS_USER[@]}" ./sonde stacks --json "$PID" >out.json || skip "this user may not inspect its own processes"
	equal "$(module_field libnames.so status <out.json)" missing
	contains "$(functions <out.json)" "pause ?? library_entry main "
	holds 'all(.threads[0].frames[]; .walker == "cfi" or .walker == "registers")' <out.json
	"${AS_USER[@]}" ./sonde stacks --json --debug-dir kept "$PID" >out.json
	is_fully_named
}

# look_after COMMAND...: the stacks of a dump of ./program, from a shell that was open while that ran.
look_after() {
	cp "$(compile names.c)" program
	start_asleep ./program
	sonde dump -o saved.core "$PID"
	kill -KILL "$PID"
	wait_until has_ended "$PID"
	# shellcheck disable=SC2094 # the second command waits for the first one's output
	{
		echo 'stacks --symbols none'
		wait_until grep -qs 'program+0x' shown
		"$@"
		echo 'stacks --json'
	} | sonde shell saved.core >shown
	tail -n 1 shown >after.json
}

@test "a program that is truncated while sonde has it open costs its names, with a warning" {
	look_after truncate -s 0 program
	holds 'any(.warnings[]; .code == "file-changed" and (.message | contains("truncated")))
		and any(.threads[].frames[]; .function != null)' <after.json
}

@test "a program that is overwritten while the shell has it open gets a warning" {
	look_after cp "$(compile names.c -O0)" program
	holds 'any(.warnings[]; .code == "file-changed" and (.message | contains("overwritten")))' <after.json
}

@test "a program that is deleted while the shell has it open keeps its names" {
	look_after rm program
	holds '.warnings == [] and any(.threads[].frames[]; .function == "main")' <after.json
}
