# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests read ROOT
# Files of other Debian releases.

# need_debian_root SUITE PACKAGE...: sets ROOT to where they are unpacked, for this machine.
need_debian_root() {
	local status=0 failed=$BATS_FILE_TMPDIR/no-$1
	need mmdebstrap
	[[ -e $failed ]] || ROOT=$("$TESTS/../build-aux/debian-root" "$1" "$(dpkg --print-architecture)" "${@:2}") || status=$?
	((status != 77)) || touch "$failed"
	[[ ! -e $failed ]] || skip "Debian's $1 could not be fetched"
	((status == 0))
}
