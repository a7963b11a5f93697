#!/usr/bin/env bats
# The source against RHEL 8's headers: glibc 2.28, Linux 4.18, and libiberty's outside any folder.

load ../cli/helpers

@test "every source compiles against RHEL 8's headers, with Red Hat's layout of libiberty" {
	system=$RUNTIMES/sysroot_linux-64-2.28/x86_64-conda-linux-gnu/sysroot/usr/include
	[[ -d $system ]] || skip "conda-forge's sysroot_linux-64 2.28 is not installed"
	mkdir include
	# The headers of this machine's libraries, but not of its C library or its kernel.
	"$TESTS/../build-aux/static" --libraries | xargs dpkg -L 2>/dev/null |
		grep -E '^/usr/include/([^/]*-linux-gnu/)?[^/]+$' | grep -vE -e '-linux-gnu$|/libiberty$' |
		sort -u | xargs ln -sf -t include
	ln -sf /usr/include/libiberty/* include
	find "$TESTS/../src" -name '*.c' -print0 | xargs -0 gcc -std=gnu11 -fsyntax-only -Werror -Wall \
		-nostdinc -isystem "$(gcc -print-file-name=include)" -isystem "$system" -isystem include \
		-D_GNU_SOURCE -I"$TESTS/../src" -I"$SONDE_BUILD" -I"$SONDE_BUILD/src"
}
