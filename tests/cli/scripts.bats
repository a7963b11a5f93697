#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are for jq and PHP
# PHP, Perl and Ruby, as the distribution ships them: stripped.

load helpers
load runtimes
load scripts
load why

@test "PHP's frames are those of its own backtrace" {
	has_own_backtrace php php nested.php
	# A callback's frames lie inside the C function that called it.
	shows stacks.json '[.threads[0].frames[].function | strings | select(test("closure|array_map|execute_ex"))] |
		.[0:3] | map(sub(".*closure.*"; "closure")) == ["closure", "execute_ex", "array_map"]'
}

@test "a core whose PHP can't be read says so, and is not called idle" {
	need php
	start_asleep php "$PROGRAMS/nested.php" expected.json
	sonde dump -o bad.core "$PID"
	sonde why --json bad.core | holds '.verdict == "idle"'
	program=$(readlink "/proc/$PID/exe")
	base=$(grep -m 1 -F "$program" "/proc/$PID/maps" | cut -d - -f 1)
	registry=$(nm -D "$program" | awk '$3 ~ /^module_registry(@|$)/ { print $1 }')
	printf garbage! | dd of=bad.core bs=1 seek="$(offset_in bad.core $((0x$base + 0x$registry + 16)))" \
		conv=notrunc status=none
	sonde why --json bad.core | holds '.verdict == "unknown" and .blind_spots[0].code == "runtime-unreadable"'
}

@test "Perl's frames are those of its own backtrace" {
	has_own_backtrace perl perl nested.pl
}

@test "Ruby's frames are those of its own backtrace, with its C methods named" {
	has_own_backtrace ruby ruby nested.rb
	shows stacks.json '[.threads[].frames[] | select(.language == "ruby" and (.file | not)).function] ==
		["join", "sleep", "each", "each_slice"]'
}

@test "a busy script has no wrong frame that is unmarked" {
	is_never_wrong php php nested.php 30
	end_started
	is_never_wrong perl perl nested.pl 30
	end_started
	is_never_wrong ruby ruby nested.rb 30
}

@test "Ruby's mutexes, monitors and GVL have owners" {
	ruby_waits_have_owners ruby
}

@test "a php-fpm pool that is stuck on flock shows the script's line and the holder" {
	fpm=$(printf '%s\n' /usr/sbin/php-fpm* | tail -n 1)
	[[ -x $fpm ]] || skip "php-fpm is not installed"
	need cgi-fcgi
	unprivileged
	printf '%s\n' '[global]' 'error_log = /dev/null' '[www]' "listen = $PWD/fpm.sock" 'pm = static' \
		'pm.max_children = 2' >fpm.conf
	printf '%s\n' '<?php' 'function take() {' '  flock($GLOBALS["file"] = fopen("lock", "c"), LOCK_EX);' '}' 'take();' \
		'sleep(3600);' >page.php
	spawn "${AS_USER[@]}" "$fpm" -n -F -y "$PWD/fpm.conf"
	master=$PID
	wait_until eval '(($(pgrep -cP "$master") == 2))'
	PID=$(pgrep -nP "$master") comes_to idle
	for _ in 1 2; do
		spawn env -i "SCRIPT_FILENAME=$PWD/page.php" REQUEST_METHOD=GET cgi-fcgi -bind -connect "$PWD/fpm.sock"
	done
	wait_until grep -q -- "-> FLOCK .*:$(wait_until stat -c %i lock 2>/dev/null) " /proc/locks
	read -r holder waiter < <(awk -v inode=":$(stat -c %i lock)" '$(NF - 2) ~ inode "$" { print $(NF - 3) }' /proc/locks | xargs)
	PID=$waiter comes_to blocked
	run -0 "${AS_USER[@]}" ./sonde why "$waiter"
	contains "${lines[0]}" "its holder $holder"
	contains "${lines[0]}" "in the middle of a request, in {main} (page.php:6)"
	contains "${lines[2]}" "take  page.php:3"
}
