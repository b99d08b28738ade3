# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completes hwtell's commands and options from its own --help.

_hwtell() {
	local command=("$1") word help commands options i

	for ((i = 1; ; i++)); do
		help=$("${command[@]}" --help 2>/dev/null)
		commands=
		[[ ${help%%$'\n'*} != *'COMMAND [ARGUMENT...]' ]] ||
			commands=$(sed -nE 's/^ {1,2}([a-z]+) .*/\1/p' <<<"$help")
		((i < COMP_CWORD)) || break
		word=${COMP_WORDS[i]}
		grep -qxFe "$word" <<<"$commands" || break
		command+=("$word")
	done

	# What follows "--" is the user's program and its arguments.
	for (( ; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$2")
		return
	done

	options=$(sed -nE 's/^ {2}(-., | {4})(--[a-z-]+).*/\2/p' <<<"$help")
	[[ $2 == -* ]] || options=$commands
	mapfile -t COMPREPLY < <(compgen -W "$options" -- "$2")
}

complete -o default -F _hwtell hwtell
