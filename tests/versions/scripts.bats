#!/usr/bin/env bats
# PHP, Perl and Ruby in the releases that the distribution lacks, and a thousand looks at each language.
# runtimes: php=8.0 php=8.1 php=8.5 perl=5.26 perl=5.32 perl=5.44 ruby=3.2 ruby=3.3 ruby=3.4

load ../cli/helpers
load ../cli/runtimes
load ../cli/scripts
load ../cli/why

@test "PHP 8.0, 8.1 and 8.5" {
	for version in 8.0 8.1 8.5; do
		has_own_backtrace php "$RUNTIMES/php-$version/bin/php" nested.php
	done
}

@test "Perl 5.26, 5.32 and 5.44" {
	for version in 5.26 5.32 5.44; do
		has_own_backtrace perl "$RUNTIMES/perl-$version/bin/perl" nested.pl
	done
}

@test "Ruby 3.2 to 3.4" {
	for version in 3.2 3.3 3.4; do
		echo "Ruby $version"
		has_own_backtrace ruby "$RUNTIMES/ruby-$version/bin/ruby" nested.rb
		ruby_waits_have_owners "$RUNTIMES/ruby-$version/bin/ruby"
	done
}

@test "Ruby 3.4, stripped of the names of its globals" {
	library=$(readlink -f "$RUNTIMES/ruby-3.4/lib/libruby.so")
	strip -o libruby.so.3.4 "$library"
	printf '#!/bin/sh\nLD_PRELOAD=%s exec %s "$@"\n' "$PWD/libruby.so.3.4" "$RUNTIMES/ruby-3.4/bin/ruby" >ruby
	chmod +x ruby
	has_own_backtrace ruby "$PWD/ruby" nested.rb
}

@test "of a thousand looks at a busy script, none has a wrong frame that is unmarked" {
	is_never_wrong php php nested.php 1000
	end_started
	is_never_wrong perl perl nested.pl 1000
	end_started
	is_never_wrong ruby ruby nested.rb 1000
}
