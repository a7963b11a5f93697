#!/usr/bin/env bats
# The man page, bash completion and configure, against what the program says of itself.

load helpers

TOP=$TESTS/..

commands_in_help() {
	sonde "$@" | awk '/^gdb/ { exit } /^  [a-z]/ { print $1 }'
}

options_in_help() {
	sonde shell -c "help $1" | cat - <(sonde "$1" --help) |
		sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p' | sort -u
}

# The man page's text under one heading, or from one heading to the last.
man_section() {
	LC_ALL=C MANWIDTH=1000 man --local-file "$SONDE_BUILD/sonde.1" | sed -n "/^$1\$/,/^$2\$/p"
}

# offers WORD...: the completions of the last word, split as bash splits them.
offers() {
	bash -uc 'source "$0"; COMP_WORDS=(sonde "$@") COMP_CWORD=$#
		word=${COMP_WORDS[-1]}; _sonde sonde "${word#=}"; printf "%s\n" "${COMPREPLY[@]}"' \
		"$SONDE_BUILD/sonde.bash" "$@" | sort -u
}

@test "the man page has every command, with each of its options, and no other option" {
	need man
	man_section COMMANDS OPTIONS >commands.txt
	man_section OPTIONS 'EXIT STATUS' >shared.txt
	(($(commands_in_help shell -c help | wc -l) > 20))
	for command in $(commands_in_help shell -c help); do
		awk -v command="$command" '/^       [a-z]/ { inside = $1 == command } inside' commands.txt >entry.txt
		[[ -s entry.txt ]] || equal "" "an entry for $command"
		for option in $(options_in_help "$command" | tee -a options.txt); do
			grep -qE -- "$option([^a-z-]|$)" entry.txt shared.txt || equal "" "$command $option"
		done
	done
	equal "$(grep -ohE -- '--[a-z][a-z-]+' commands.txt shared.txt | sort -u)" \
		"$(echo --version | sort -u - options.txt)"
}

@test "the man page renders without a warning, and it and the .deb have the program's version" {
	need man
	run -0 --separate-stderr man --warnings --local-file "$SONDE_BUILD/sonde.1"
	empty "${stderr-}"
	contains "${lines[-1]}" "$(sonde --version)"
	equal "$(sed 's/ (\(.*\)).*/ \1/;q' "$TOP/debian/changelog")" "$(sonde --version)"
}

@test "completion offers every command, and each one's options" {
	equal "$(offers '')" "$(commands_in_help --help | sort)"
	for command in $(commands_in_help --help); do
		equal "$(offers "$command" --)" "$(options_in_help "$command")"
	done
	equal "$(offers --ea)" --each
	equal "$(offers --vers)" --version
	equal "$(offers --symbols basic wh)" why
	equal "$(offers --source-map old = new wh)" why
	equal "$(offers p core --dep)" --depth
}

@test "completion offers an option's values" {
	mkdir folder
	touch 'file one'
	equal "$(offers --symbols '' | xargs)" 'basic full none'
	equal "$(offers report --format = | xargs)" 'folded html json pprof text'
	equal "$(offers report --format = p)" pprof
	equal "$(offers why --fail-on crash,b | xargs)" 'crash,blocked crash,busy'
	equal "$(offers --sysroot f)" folder
	equal "$(offers dump -o fil)" 'file one'
	empty "$(offers --timeout '')"
	contains "$(offers sample -- slee)" sleep
	equal "$(offers sample -- cat --number fil)" 'file one'
}

@test "completion offers targets and threads, and never runs a name" {
	touch app.core
	start_asleep "$(compile deadlock.c)" 1
	equal "$(offers app)" app.core
	equal "$(offers why 1 app)" app.core
	equal "$(offers report app)" app.core
	empty "$(offers print 1 app)"
	offers why "${PID%?}" | grep -qx "$PID"
	offers -p '' | grep -qx "$PID"
	equal "$(offers "$PID" --thread in)" ingest
	offers "$PID" --thread '' | grep -qx "$(tid_of compact)"
	start_asleep "$(compile awkward.c)" named '$(touch ran)'
	lacks "$(offers "$PID" --thread '')" touch
	[[ ! -e ran ]]
}

@test "Tab completes a line in bash itself" {
	need tmux
	touch 'my app.core'
	spawn tmux -S socket -f /dev/null -D
	wait_until test -S socket
	tmux -S socket new-session -d -x 200 "HISTFILE=/dev/null bash --noprofile --rcfile '$SONDE_BUILD/sonde.bash'"
	wait_until bash -c "tmux -S socket capture-pane -p | grep -q ."
	tmux -S socket send-keys 'sonde wh' Tab --sym Tab BSpace =b Tab my Tab
	wait_until bash -c "tmux -S socket capture-pane -p | grep -qF 'sonde why --symbols=basic my\\ app.core'"
}

@test "configure names every missing library with its package, and debian/ depends on them" {
	need dpkg-query
	[[ ! -e $TOP/config.status ]] || skip "the source tree is configured in place"
	run -1 env PKG_CONFIG_LIBDIR=/nonexistent PKG_CONFIG_PATH= OBJDUMP=false \
		ac_cv_lib_iberty_cplus_demangle=no ac_cv_header_uthash_h=no "$TOP/configure" --quiet
	contains "$output" 'libdw 0.188 or later (Debian package libdw-dev)'
	equal "$(sed -n 's/.*(Debian package \(.*\))/\1/p' <<<"$output" | sort -u)" \
		"$(grep -oE '[a-z0-9-]+-dev' "$TOP/debian/control" | sort)"
}
