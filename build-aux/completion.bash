# shellcheck shell=bash
# shellcheck disable=SC2154 # the arrays are appended to this file
# Bash completion for sonde. The build appends the arrays that it reads, from the command table.

# _sonde_offer WORD...: those that complete $word. compgen -W would expand them.
_sonde_offer() {
	local candidate
	for candidate; do
		[[ $candidate != "$word"* ]] || COMPREPLY+=("$candidate")
	done
}

_sonde_offer_files() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$word")
	compopt -o filenames 2>/dev/null
}

_sonde_offer_pids() {
	local entry
	for entry in /proc/[0-9]*; do
		[[ $EUID != 0 && ! -O $entry ]] || _sonde_offer "${entry##*/}"
	done
}

# The threads of each process on the line. A name that would need quoting is left out.
_sonde_offer_threads() {
	local pid task name
	for pid in "${COMP_WORDS[@]}"; do
		[[ $pid =~ ^[0-9]+$ ]] || continue
		for task in /proc/"$pid"/task/*; do
			read -r name 2>/dev/null <"$task/comm" || continue
			_sonde_offer "${task##*/}"
			[[ $name == *[![:alnum:]_./-]* ]] || _sonde_offer "$name"
		done
	done
}

# _sonde_offer_kind KIND [CHOICE...]
_sonde_offer_kind() {
	local choices=("${@:2}")
	case $1 in
	choice) _sonde_offer "${choices[@]}" ;;
	choices) _sonde_offer "${choices[@]/#/"${word%"${word##*,}"}"}" ;;
	directory) _sonde_offer_files -d ;;
	file) _sonde_offer_files -f ;;
	pid) _sonde_offer_pids ;;
	program) _sonde_offer_files -c ;;
	target | targets) _sonde_offer_pids && _sonde_offer_files -f ;;
	thread) _sonde_offer_threads ;;
	esac
}

# Reads the words before the cursor into command, operands, and the kind of value that is due.
_sonde_read_line() {
	local typed
	for typed in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if [[ $due == program || $in_program ]]; then
			due=file in_program=1
		elif [[ $typed == = ]]; then
			# Bash splits --option=value, and OLD=NEW, into three words.
			due=${due:-text}
		elif [[ $due ]]; then
			due=
		elif [[ $typed == -?* ]]; then
			due=${_sonde_values["${command:-stacks} $typed"]-}
		elif [[ -z $command && $operands == 0 && ${_sonde_options[$typed]-} ]]; then
			command=$typed
		elif [[ -z $command && $operands == 0 && ${_sonde_aliases[$typed]-} ]]; then
			command=${_sonde_aliases[$typed]}
		else
			operands=$((operands + 1))
		fi
	done
}

_sonde() {
	local word=$2 command='' due='' in_program='' operands=0 words
	COMPREPLY=()
	_sonde_read_line
	if [[ $due ]]; then
		read -ra words <<<"$due"
		_sonde_offer_kind "${words[@]}"
	elif [[ $word == -* ]]; then
		read -ra words <<<"${_sonde_options[${command:-stacks}]}"
		((COMP_CWORD > 1)) || words+=(--version)
		_sonde_offer "${words[@]}"
	elif [[ -z $command && $operands == 0 ]]; then
		_sonde_offer "${_sonde_commands[@]}"
		[[ -z $word ]] || _sonde_offer_kind target
	elif [[ $operands == 0 || ${_sonde_operands[${command:-stacks}]} == targets ]]; then
		_sonde_offer_kind "${_sonde_operands[${command:-stacks}]}"
	fi
	return 0
}

complete -F _sonde sonde
