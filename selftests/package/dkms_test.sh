# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The real DKMS, in trees of its own, on a source whose modules are stubs. $1 is the kernel.

if [[ -z ${HWTELL_ENTERED-} ]]; then
	"$HWTELL_SRC/lab/setup" dkms "kernel:$1:amd64" || exit
	exec "$HWTELL_SRC/lab/enter" bash "$0" "$1"
fi
. "${0%/*}/../tap.sh"

kernel=$("$HWTELL_SRC/lab/path" kernel "$1" amd64)
release=$(<"$kernel/release")
version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$HWTELL_SRC/dkms.conf")
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
source=$tmp/usr/src/hwtell-$version
mkdir "$tmp/modules"
make -s -C "$HWTELL_SRC" install-dkms DESTDIR="$tmp" || exit
# A copy of the headers' top folder, whose configuration the cases change
cp -a "$(realpath "$kernel/build")" "$tmp/headers"
sed -i '/^CONFIG_RDMA_RXE=/d' "$tmp/headers/.config"
rm -f "$tmp/headers/vmlinux"
find "$tmp/headers" -maxdepth 1 -type l -printf '%f\n' | while read -r link; do
	ln -sfn "$(realpath "$kernel/build/$link")" "$tmp/headers/$link"
done

# build C_LINE KBUILD_LINE [OPTION...]: lbr_mod is only that line.
build() {
	printf '%s\n' '#include <linux/module.h>' 'MODULE_LICENSE("GPL");' "$1" >"$source/lbr_mod/lbr_mod.c"
	# shellcheck disable=SC2016 # make expands it
	printf '%s\n' 'obj-m += lbr_mod.o' "$2" 'include $(src)/../compat/probe.mk' >"$source/lbr_mod/Kbuild"
	rm -rf "$tmp/dkms" && mkdir "$tmp/dkms" &&
		dkms build "hwtell/$version" -k "$release" --dkmstree "$tmp/dkms" --sourcetree "$tmp/usr/src" \
			--installtree "$tmp/modules" --kernelsourcedir "$tmp/headers" "${@:3}"
}

built() { compgen -G "$tmp/dkms/hwtell/$version/$release/*/module/lbr_mod.ko*"; }
notice_is() { gives 0 "^$1\$" modinfo -F not_built "$(built)"; }

# DKMS appends LLVM=1 for a kernel that clang built. Kbuild then stops here, before it needs lld.
passes_settings() {
	local configs=("$tmp"/headers/{.config,include/config/auto.conf})

	sed -i '1i CONFIG_CC_IS_CLANG=y' "${configs[@]}"
	# shellcheck disable=SC2016 # make expands it
	build "" '$(shell echo $(LLVM) $(filter -j%,$(MAKEFLAGS)) >'"$tmp"'/seen)$(error stop)' -j 7
	sed -i 1d "${configs[@]}"
	gives 0 '^1 -j7$' cat "$tmp/seen"
}

is_killed() {
	# shellcheck disable=SC2016 # make expands it
	! build "" '$(obj)/lbr_mod.o: ; kill -KILL $$$$' && ! built &&
		grep 'cut short' "$tmp/dkms/hwtell/$version/build/make.log"
}

lacks_compiler() {
	sed -i 's/^CONFIG_CC_VERSION_TEXT="/&absent-/' "$tmp/headers/.config"
	gives 77 BUILD_EXCLUSIVE build "" ""
}

check "a sound module builds" eval 'build "" "" && notice_is ""'
check "one that does not compile becomes a notice" \
	eval 'build "int i = no_such_api;" "" && notice_is ".*error: no_such_api undeclared.*"'
check "Kbuild gets DKMS's -j and LLVM=1" passes_settings
check "a build that is killed fails, and leaves no notice" is_killed
check "with no compiler the kernel is skipped, which fails no installation" lacks_compiler
finish
