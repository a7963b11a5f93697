# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests read WORKER
# For the tests of variables and of the shell: their program, and comparing values with gdb's.

# variables_program [FLAG...]: prints the path of that build, made once. The libraries lie beside it.
variables_program() {
	local from=$PROGRAMS/variables cc=${COMPILER:-gcc} folder
	folder=$(fixture "$cc $from $* $(cat "$from"/*.c)" compile_variables "$cc" -g "$@") || return
	echo "$folder/variables"
}

compile_variables() {
	local from=$PROGRAMS/variables
	cd "$OUT" &&
		"$@" -shared -fPIC "$from/library.c" -o libhelper.so &&
		"$@" -shared -fPIC -DLATE "$from/library.c" -o liblate.so &&
		"$@" -pthread "$from"/{main,other}.c -L. -lhelper -ldl -Wl,-rpath,"$OUT" -o variables
}

# start_variables [FLAG...]: starts that build, which sleeps. Sets PROGRAM, and WORKER to its
# second thread's id, since a core has no names for threads.
start_variables() {
	PROGRAM=$(variables_program "$@")
	start_asleep "$PROGRAM" sleep "${PROGRAM%/*}/liblate.so"
	WORKER=$(tid_of worker)
}

# prints TARGET [COMMAND...] <<TABLE: after those commands, each line "EXPRESSION = VALUE" is what
# `print EXPRESSION` shows, with every address written as ADDRESS.
prints() {
	local table line commands=()
	table=$(cat)
	for line in "${@:2}"; do commands+=(-c "$line"); done
	while IFS= read -r line; do commands+=(-c "print ${line%% = *}"); done <<<"$table"
	sonde shell "$1" "${commands[@]}" >printed || return
	tail -n "$(wc -l <<<"$table")" printed | sed -E 's/0x[0-9a-f]{6,}/ADDRESS/g' | diff -u <(echo "$table") -
}

# our_values CORE...: as gdb_values.py prints them, each core in turn.
our_values() {
	printf 'open %s\nstacks --locals --json\n' "$@" | sonde shell | jq -rn '
		def leaves($path):
			if .members then .members[] | select(.name) | leaves("\($path).\(.name)")
			elif .elements then .elements | to_entries[] | .key as $i | .value | leaves("\($path).\($i)")
			elif .value == null or (.value | type == "string" and (test("^(0x[0-9a-f]+|-?[0-9]+)$") | not)) then empty
			else "\($path)\t\(if .value == true then 1 elif .value == false then 0 else .value end)" end;
		[inputs] | to_entries[] | .key as $moment | .value.threads[] | .tid as $tid
		| reduce .frames[] as $frame ([[]]; .[-1] |= [$frame] + . | if $frame.inlined then . else . + [[]] end)
		| to_entries[] | .key as $number | .value | to_entries[] | .key as $level
		| .value.locals[]? | select(.shadowed | not) | leaves("\($moment)/\($tid)/\($number)/\($level)/\(.name)")'
}

# gdb_values GDB-ARGUMENT...: what the commands of gdb_values.py print there.
gdb_values() {
	gdb -q -nx -batch -iex 'set debuginfod enabled off' -iex 'set auto-load python-scripts off' \
		-x "$TESTS/cli/gdb_values.py" "$@" 2>gdb.log | grep -P '^\d+/.*\t'
}

# values_agree LEAST: ours.tsv and gdb.tsv both give at least LEAST numbers, and none differs.
values_agree() {
	awk -F '\t' -v least="$1" '
		NR == FNR { ours[$1] = $2; next }
		!($1 in ours) { only_gdb++; next }
		{ both++ }
		($2 ~ /^0x/ ? ours[$1] "" != $2 "" : ours[$1] + 0 != $2 + 0) { print $1 ": " ours[$1] ", but gdb has " $2; wrong++ }
		END {
			print both + 0 " values from both, " wrong + 0 " differ, " only_gdb + 0 " from gdb alone"
			exit wrong || both < least
		}' ours.tsv gdb.tsv
}

# agrees_with_gdb PROGRAM CORE LEAST
agrees_with_gdb() {
	our_values "$2" >ours.tsv
	gdb_values -ex 'python show_values(0)' "$1" "$2" >gdb.tsv
	values_agree "$3"
}

# agrees_while_stepping PROGRAM STRIDE LEAST: at every STRIDEth instruction from outer() to the fault.
agrees_while_stepping() {
	rm -f step-*.core
	(ulimit -s 256 && gdb_values -ex 'break *outer' -ex run -ex "python step_and_show($2)" --args "$1" crash) >gdb.tsv
	our_values step-*.core >ours.tsv
	values_agree "$3"
}
