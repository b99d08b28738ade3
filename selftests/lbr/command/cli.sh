# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of "hwtell lbr" share. Each runs in a new directory, with the module loaded.
. "${0%/*}/../../tap.sh"

# variant NAME COMMAND...: a check whose paths through the module other tests take too.
variant() { skip_if_slow "it asks nothing new of a kernel that is slow" "$@"; }

# The argument "variants" says so of a whole script.
if [[ ${1-} == variants && ${HWTELL_SLOW-} ]]; then
	variant "${0##*/}"
	finish
fi

sources=$(cd "${0%/*}" && pwd)
bin=$HWTELL_BIN/selftests/lbr/command
# shellcheck disable=SC2034 # the tests use it
victim=$bin/cli_victim
started=()

clean_up() {
	stop_all
	cd / && rm -rf "$scratch"
	[[ $was_loaded ]] || rmmod lbr_mod
}

was_loaded=$(grep '^lbr_mod ' /proc/modules)
modprobe lbr_mod || exit
chgrp hwtell /dev/lbr && chmod 660 /dev/lbr
scratch=$(mktemp -d) && chmod 777 "$scratch" && cd "$scratch" || exit
trap clean_up EXIT
ulimit -Sc 0 -Ss 2048

# at MARK: the file and line of an "at: MARK" comment.
at() { echo "${marks[$1]}"; }

declare -A marks
while IFS=: read -r file line _ mark; do
	marks[${mark# }]=${file##*/}:$line
done < <(grep -no '/\* at: \w*' "$sources"/{cli_victim.c,cli_victim32.c,cli_plugin.cc,asker.c,../kmod/failing.c})

as_user() { setpriv --reuid "$1" --regid "$(id -g "$1")" --init-groups "${@:2}"; }

# has FILE REGEX...: some line matches each.
has() {
	local regex

	for regex in "${@:2}"; do
		grep -qE -- "$regex" "$1" || { echo "no /$regex/ in:"; cat "$1"; return 1; }
	done
}

# holds FILE JQ_CONDITION: true of the list of the file's JSON lines.
holds() {
	jq -es "$2" "$1" >/dev/null || { echo "not $2 in:"; head -c 3000 "$1"; return 1; }
}

# await FILE REGEX: waits for such a line, however slow the host is.
await() {
	local deadline=$((SECONDS + 120 * ${HWTELL_SLOW:-1}))

	until grep -qsE -- "$2" "$1" || ((SECONDS > deadline)); do
		sleep 0.05
	done
	has "$@"
}

# start NAME WORD COMMAND...: runs it into NAME.out and NAME.err until it says WORD; sets $pid.
start() {
	rm -f "$1.out" "$1.err"
	"${@:3}" >"$1.out" 2>"$1.err" &
	pid=$!
	started+=("$pid")
	if [[ $2 == watching ]]; then await "$1.err" "$2"; else await "$1.out" "$2"; fi
}

stop_all() {
	((${#started[@]})) || return 0
	kill "${started[@]}" 2>/dev/null
	wait "${started[@]}" 2>/dev/null
	started=()
}

# No session is open, and no hook is left in the kernel but those of systemd.
# The hooks go a moment after the session.
is_disarmed() {
	local deadline=$((SECONDS + 20 * ${HWTELL_SLOW:-1}))

	until has /sys/module/lbr_mod/refcnt '^0$' &&
		! grep -v bpf_ /sys/kernel/debug/kprobes/list /sys/kernel/tracing/enabled_functions; do
		((SECONDS < deadline)) || return
		sleep 0.2
	done
}

# is_plain FILE: UTF-8 with no control character but the newline.
is_plain() { ! grep -anvxP '[^\p{C}]*' "$1"; }

# A name that would clear a terminal, forge a line, end a JSON string and reverse the text.
# shellcheck disable=SC2034 # the tests use them
hostile=$'<0>\e[2J\n"\\\xff\xe2\x80\xae' escaped='<0>\\x1b\[2J\\x0a"\\\\xff\\xe2\\x80\\xae'

# run STATUS ARGUMENT...: "hwtell lbr run" ends with STATUS. Its report is left in the file "report".
run() {
	local status=0

	{ hwtell lbr run "${@:2}" 2>report; } 2>/dev/null || status=$?
	((status == $1)) || { echo "exit status $status, not $1"; cat report; return 1; }
}

# blames STATUS REGEX ARGUMENT...: and that is the cause.
blames() { run "$1" "${@:3}" && has report "^Cause: $2\$"; }
