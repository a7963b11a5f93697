#!/usr/bin/env bats
# The releases of Go between the oldest and the newest.
# runtimes: go=1.18 go=1.19 go=1.20 go=1.21 go=1.22 go=1.23 go=1.24 go=1.25 go=1.26

load ../cli/helpers
load ../cli/why
load ../cli/go

passes() {
	use_go "$1"
	matches_go
	matches_go "$STRIPPED"
	judges_locks "$STRIPPED"
	proves_leaks "$STRIPPED"
	blames_c_for_its_fault
	follows_a_spinner
}

@test "Go 1.18, PIE" { use_go 1.18; matches_go "$STRIPPED" -buildmode=pie; }
@test "Go 1.19" { passes 1.19; }
@test "Go 1.20" { passes 1.20; }
@test "Go 1.21" { passes 1.21; }
@test "Go 1.22" { passes 1.22; }
@test "Go 1.23" { passes 1.23; }
@test "Go 1.24" { passes 1.24; }
@test "Go 1.25" { passes 1.25; }
