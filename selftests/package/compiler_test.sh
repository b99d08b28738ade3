# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The library and the command, built by the host's GCC 16. The lab's own compilers are Debian's.

. "${0%/*}/../tap.sh"

tree=$("$HWTELL_SRC/lab/path" tree amd64) || exit
out=$HWTELL_SRC/build/gcc-16

builds() {
	make -s -j"$(nproc)" -C "$HWTELL_SRC" tools O="$out" CC="gcc --sysroot=$tree" CFLAGS='-O2 -Werror'
}

headers_stand_alone() {
	local header flags=(--sysroot="$tree" -Wall -Wextra -Werror -fsyntax-only -I"$HWTELL_SRC"/include{,/uapi})

	for header in "$HWTELL_SRC"/include/hwtell/*.h; do
		gcc -std=c23 "${flags[@]}" -x c - <<<"#include <$header>" &&
			g++ -std=c++23 "${flags[@]}" -x c++ - <<<"#include <$header>" || return
	done
}

version=$(gcc -dumpversion 2>/dev/null)
if ((${version%%.*} + 0 < 16)); then
	skip "GCC 16 builds the library and the command" "the host has no GCC 16"
else
	check "GCC 16 builds the library and the command with no warning" builds
	check "that command runs" gives 0 '^hwtell [0-9]' "$HWTELL_SRC/lab/enter" "$out/bin/hwtell" --version
	check "each header compiles alone as C23 and C++23" headers_stand_alone
fi
finish
