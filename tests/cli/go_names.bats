#!/usr/bin/env bats
# Names of stripped Go programs, from the runtime's own table, however they were linked.
# bats file_tags=long

load helpers
load names

# is_named_however_linked GO
is_named_however_linked() {
	for way in "exe bfd" "pie bfd" "pie lld"; do
		CC=gcc CXX=g++ CGO_ENABLED=1 "$1" build "-buildmode=${way% *}" -o program \
			-ldflags "-s -w -linkmode=external -extld=gcc -extldflags=-fuse-ld=${way#* }" \
			"$PROGRAMS/names_cgo.go"
		start ./program
		wait_until is_in_ppoll
		look "$PID"
		equal "$(jq -r "$PLACES"'.threads[] | places("names_cgo.go")' out.json)" \
			"$(promised names_cgo.go main.rest@rest main.main@main)"
		end_started
	done
}

# Its numbers on x86-64 and aarch64.
is_in_ppoll() {
	grep -qsE '^(271|73) ' /proc/"$PID"/task/*/syscall
}

@test "Debian's Go, with cgo" {
	need go ld.lld
	is_named_however_linked go
}

@test "Go 1.26, with cgo" {
	need ld.lld "$RUNTIMES/go-1.26/bin/go"
	is_named_however_linked "$RUNTIMES/go-1.26/bin/go"
}
