# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The static checks can fail: each is shown a fault. $1 is the kernel.
. "${0%/*}/../tap.sh"
. "${0%/*}/../layout.sh"

kdir=$("$HWTELL_SRC/lab/path" kernel "$1" amd64)/build
ksrc=$("$HWTELL_SRC/lab/path" source "$1")
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cd "$tmp" || exit
enter() { "$HWTELL_SRC/lab/enter" "$@"; }
pahole() { enter pahole "$@"; }

mkdir lab_mod kunit
cp -r "$HWTELL_SRC"/{compat,dkms.conf} .
cp -r "$HWTELL_SRC"/kunit/{modules.mk,top.Kbuild,stock} kunit
echo 'obj-m += lab_mod/' >Kbuild

# build KBUILD_LINE C_LINE [SETTING...]
build() {
	# shellcheck disable=SC2016 # make expands it
	printf '%s\n' 'obj-m += lab_mod.o' "$1" 'include $(src)/../compat/probe.mk' >lab_mod/Kbuild
	printf '%s\n' '#include <linux/types.h>' "$2" >lab_mod/lab_mod.c
	enter make -s -f kunit/modules.mk KDIR="$kdir" KSRC="$ksrc" OUT=out PARTS=lab \
		SPARSE="$HWTELL_SRC/lint/sparse" "${@:3}"
}

check "sparse fails a build" gives 2 "dereference of noderef" \
	build "" 'int peek(int __user *p); int peek(int __user *p) { return *p; }'
check "a missing kernel option is named" gives 2 "hwtell: lab_mod needs a kernel built with CONFIG_ABSENT" \
	build "needs := SMP ABSENT" ""
rm -rf out
echo '#error "a feature is missing"' >compat/needs/lab_mod.c
check "an unmet need is named in the compiler's words" gives 2 "hwtell: lab_mod does not suit.*a feature is missing" \
	build "" ""
rm -rf out compat/needs/lab_mod.c
check "a compiler that cannot run is no verdict on the kernel" gives 2 "absent-gcc.* not found" \
	build "" "" CC=absent-gcc

enter gcc -g -c -x c -o layout.o - <<'END'
struct good { long hot; char cold[120]; } good;
struct holed { char a; long b; } holed;
struct late { char cold[60]; int fits; void (*hot)(void); } late;
END
check "a good layout passes" layout_holds layout.o good 128 hot
check "a hole fails" gives 1 "a hole follows a" layout_holds layout.o holed 16
check "a late hot field fails" gives 1 "^hot ends past" layout_holds layout.o late 72 fits hot
check "a missing hot field fails" gives 1 "no field warm" layout_holds layout.o good 128 warm
check "a grown structure fails" gives 1 "size is 128" layout_holds layout.o good 64 hot
check "a missing structure fails" gives 1 "size is" layout_holds layout.o absent 64
finish
