#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The unit under the real systemd, which is process 1 of a PID namespace.
. "${0%/*}/cli.sh" variants

units=/usr/lib/systemd/system
inside() { nsenter --target "$init" --pid --mount --wd="$PWD" "$@"; }

# logs REGEX: waits for such a line in the journal, and leaves all of ours in the file "journal".
logs() {
	for _ in {1..120}; do
		inside journalctl -q -t hwtell-lbr -o cat --all >journal
		! grep -qE -- "$1" journal || return 0
		sleep 1
	done
	inside journalctl --no-pager | tail -40
	return 1
}

boots() {
	rmmod lbr_mod && cp "$HWTELL_BIN/bin/hwtell" /usr/bin &&
		cp "$HWTELL_SRC/tools/systemd/hwtell-lbr-watch.service" "$units" || return
	# Nothing but the journal.
	find "$units"/*.target.wants -type l ! -name '*journald*' -delete
	rm -f /usr/lib/systemd/system-generators/*
	systemd-machine-id-setup && systemctl enable hwtell-lbr-watch || return
	container=lab unshare --pid --fork --mount-proc --kill-child \
		/usr/lib/systemd/systemd --unit=multi-user.target &>systemd.log &
	namespace=$!
	await "/proc/$namespace/task/$namespace/children" . &&
		read -r init _ <<<"$(<"/proc/$namespace/task/$namespace/children")" &&
		logs 'watching the whole machine'
}

logs_a_private_program() {
	mkdir -m 700 private && cp "$victim" private && chown -R nobody private || return
	inside setpriv --reuid nobody private/cli_victim null_call
	logs '^Stack:' && has journal "^Cause: indirect call to 0x0 in null_call\(\) at $(at null_call)"
}

# Its name begins with a priority, and holds a newline.
keeps_names_as_text() {
	cp "$victim.nodebug" "$hostile" || return
	inside "./$hostile" writes
	logs "^Hint: .*/$escaped has no" && has journal "^$escaped\[[0-9]+\]: SIGSEGV" && is_plain journal &&
		inside journalctl -t hwtell-lbr -o json >entries && holds entries 'all(.PRIORITY == "6")'
}

stops_cleanly() {
	inside systemctl stop hwtell-lbr-watch && is_disarmed &&
		gives 0 '^success$' inside systemctl show -P Result hwtell-lbr-watch
}

check "the enabled unit loads the module and starts at boot" boots
check "a user's crash reaches the journal, with its source line" logs_a_private_program
check "a hostile name stays text there" keeps_names_as_text
check "the unit stops cleanly" stops_cleanly
kill -KILL "$init"
wait "$namespace"
modprobe lbr_mod
finish
