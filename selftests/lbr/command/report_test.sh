#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Symbols for each form of program, the output formats, and captures.
. "${0%/*}/cli.sh" variants

null_call="indirect call to 0x0 in null_call\(\) at $(at null_call)"
inlined="indirect call to 0x0 in inner\(\) at $(at inner), inlined into inlines\(\) at $(at inlines)"

hints_once() {
	run 0 sh -c "$victim.nodebug null_call; $victim.nodebug null_call; true" &&
		has report '^Cause: indirect call to 0x0 at null_call\+0x[0-9a-f]+ \[cli_victim.nodebug\]' &&
		[[ $(grep -c '^Hint: .*nodebug has no debug information' report) == 1 ]]
}

prints_json() {
	cp "$victim" program && run 139 --json -o capture ./program inlines && cp report live.json &&
		holds report 'length == 1 and (.[0] | .signal == "SIGSEGV" and .cause.kind == "bad_call"
			and (.cause.place.frames | map(.function)) == ["inner", "inlines"]
			and (.branches[0] | .kind == "call*" and .to.address == "0x0")
			and (.stack | map(.symbol))[:2] == ["inlines", "main"])' &&
		holds report 'any(.[0].branches[].to.symbol; . == "strcmp@plt")'
}

prints_brstack() {
	local branch='0x[0-9a-f]+/0x[0-9a-f]+/[PM-]/-/-/[0-9]+/[A-Z_]+/[A-Z_-]+'

	hwtell lbr show --brstack capture >report &&
		has report "^ +0 0x[0-9a-f]+/0x0/[^ ]*/IND_CALL/[^ ]* ( $branch )+\$"
}

# Without the program's file, the kinds of its branches are not known. perf leaves that field empty.
prints_unknown_kinds() {
	cp "$victim" gone && run 139 --brstack -- sh -c 'exec 3<gone; rm gone; exec /proc/self/fd/3 null_call' &&
		has report '0x[0-9a-f]+/0x[0-9a-f]+/[PM-]/-/-/[0-9]+//- '
}

shows_the_same() {
	[[ $(stat -c %a capture) == 600 ]] && hwtell lbr show --json - <capture | diff live.json -
}

refuses_a_rebuilt_program() {
	mkdir -p "old$PWD" && mv program "old$PWD" && cp "$victim.clang" program || return
	gives 1 'program has changed since the capture \(build ID' hwtell lbr show capture &&
		! hwtell lbr show capture 2>&1 | grep cli_victim.c &&
		gives 0 "Cause: $inlined" hwtell lbr show --symfs old capture
}

keeps_names_as_text() {
	mkdir "$hostile" && cp "$victim.nodebug" "$hostile/$hostile" &&
		run 139 -o "$hostile.lbr" "./$hostile/$hostile" in_thread "$hostile" &&
		has report "^$escaped\[[0-9]+\] thread" "\[$escaped\]$" "^Hint: .*/$escaped/$escaped has no" &&
		hwtell lbr show --json "$hostile.lbr" >json &&
		holds json '.[0] | .comm == .process and (.cause.place.object | split("/"))[-1] == .comm' &&
		hwtell lbr show --brstack "$hostile.lbr" >>report || return
	cp "$victim.clang" "$hostile/$hostile" && echo >>"$hostile.lbr" &&
		! hwtell lbr show "$hostile.lbr" >>report 2>&1 &&
		has report "$escaped has changed" "$escaped.lbr is cut short" &&
		is_plain report && is_plain json
}

explains_32_bits() {
	blames 139 "indirect call to 0x0 in fail\(\) at $(at null_call32)" "${victim}32" &&
		has report "^ +1 +begin\+0x[0-9a-f]+ +$(at begin32)$" &&
		ABORT=1 blames 134 "abort\(\) called in fail\(\) at $(at aborts32)" "${victim}32"
}

explains_a_refused_return() {
	run 139 -o taken "$victim" bad_return 4141414141414141 && "$bin/cli_forge" refused <taken >forged &&
		gives 0 "Cause: overwritten return address: .* at $(at bad_return)" hwtell lbr show forged
}

check "inlined functions" blames 139 "$inlined" "$victim" inlines
check "a program from clang" blames 139 "$inlined" "$victim.clang" inlines
check "a stripped program with a separate debug file" blames 139 "$null_call" "$victim.stripped" null_call
check "a static program with retpolines" blames 139 "$null_call" "$victim.static" null_call
check "assert() in a static program" \
	blames 134 "failed assertion in asserts\(\) at $(at asserts)" "$victim.static" asserts
check "C++ names in a library loaded by dlopen()" \
	blames 139 "indirect call to 0x0 in shop::Basket<int>::add\(\) at $(at plugin)" \
	"$victim" in_plugin "$bin/cli_plugin.so"
check "an uncaught C++ exception" \
	blames 134 "uncaught C\+\+ exception thrown in plugin_throw\(\) at $(at throws)" \
	"$victim" throws "$bin/cli_plugin.so"
check "a 32-bit program" explains_32_bits
check "without debug information: symbol+offset, and one hint" hints_once
check "--json" prints_json
check "--brstack" prints_brstack
check "--brstack prints an unknown kind as perf does" prints_unknown_kinds
check "a capture is private, and shows what the live report did" shows_the_same
check "show refuses a rebuilt program, and takes the old one from --symfs" refuses_a_rebuilt_program
check "hostile names and paths stay text in every format" keeps_names_as_text
check "a return that the CPU refuses to take" explains_a_refused_return
finish
