# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# make, make install and dkms.conf, in a copy of the source. $1 is the kernel.

if [[ -z ${HWTELL_ENTERED-} ]]; then
	"$HWTELL_SRC/lab/setup" lint "kernel:$1:amd64" || exit
	exec "$HWTELL_SRC/lab/enter" bash "$0" "$1"
fi
. "${0%/*}/../tap.sh"

kernel=$("$HWTELL_SRC/lab/path" kernel "$1" amd64)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
"$HWTELL_SRC/lab/copy-source" "$HWTELL_SRC" "$tmp/hwtell"
cd "$tmp/hwtell" || exit
make -s clean
find . -type f | sort >"$tmp/sources"

prefix=$tmp/root/opt/hwtell
version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
settings=(-s -j"$(nproc)" KDIR="$kernel/build" CFLAGS=-O0)
export PKG_CONFIG_SYSROOT_DIR=$tmp/root PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig

headers_stand_alone() {
	local header flags=(-Wall -Wextra -Werror -fsyntax-only -I"$prefix/include")

	for header in "$prefix"/include/hwtell/*.h; do
		echo "#include <hwtell/${header##*/}>" >"$tmp/header.c"
		gcc -std=c11 "${flags[@]}" "$tmp/header.c" &&
			aarch64-linux-gnu-gcc -std=c11 "${flags[@]}" "$tmp/header.c" &&
			g++ -std=c++11 "${flags[@]}" -x c++ "$tmp/header.c" || return
	done
}

links_by_pkgconfig() {
	# shellcheck disable=SC2046 # one word a flag
	g++ -x c++ -o "$tmp/version" - $(pkgconf --cflags --libs hwtell) <<-'END' || return
		#include <cstdio>
		#include <hwtell/version.h>
		int main() { puts(hwtell_version()); }
	END
	gives 0 "^$version\$" env LD_LIBRARY_PATH="$prefix/lib" "$tmp/version" &&
		gives 0 'NEEDED +libhwtell\.so\.0' objdump -p "$tmp/version"
}

needs_only_libc() {
	[[ $(objdump -p "$prefix/lib/libhwtell.so" | awk '$1 == "NEEDED" && !/ld-linux/ { print $2 }') == libc.so.6 ]]
}

one_version() {
	gives 0 "^hwtell $version\$" "$prefix/bin/hwtell" --version &&
		gives 0 "^$version\$" pkgconf --modversion hwtell &&
		gives 0 "^$version.$version\$" modinfo -F version "$tmp"/root/lib/modules/*/updates/*.ko
}

# completes EXPECTED WORD...
completes() {
	local COMP_WORDS=(hwtell "${@:2}") COMP_CWORD=$(($# - 1)) COMPREPLY=()

	PATH=$prefix/bin:$PATH _hwtell hwtell "${COMP_WORDS[-1]}"
	gives 0 "^$1\$" echo "${COMPREPLY[@]}"
}

completion_works() {
	# shellcheck source=tools/completion.bash
	. "$prefix/share/bash-completion/completions/hwtell"
	completes "lbr pmu ecn doctor" "" && completes run lbr ru && completes --test doctor --te &&
		completes "" lbr run -- true --js
}

# chooses EXPECTED OPTION...: dkms.conf and Kbuild, for a kernel with those options.
chooses() (
	# shellcheck disable=SC2034 # dkms.conf reads them
	kernel_source_dir=$tmp dkms_tree=$tmp kernelver=1 arch=x86_64
	printf 'CONFIG_%s=y\n' SMP "${@:2}" >"$tmp/.config"
	. dkms.conf
	[[ -z ${BUILD_EXCLUSIVE_KERNEL-} ]] || BUILT_MODULE_NAME=()
	# shellcheck disable=SC2016 # make expands it
	gives 0 "^$1\$" echo "${BUILT_MODULE_NAME[@]}" &&
		gives 0 "^$1\$" make -s -f "$tmp/.config" -f Kbuild --eval 'all: ; echo $(obj-m:/=)'
)

# needs_headers ID REGEX
needs_headers() {
	echo "ID=$1" >"$tmp/os-release" && gives 2 "$2" make modules KDIR=/none OS_RELEASE="$tmp/os-release"
}

cleans() { make -s clean && find . -type f | sort | diff "$tmp/sources" -; }

check "make without headers names the remedy" needs_headers debian "apt install linux-headers-"
check "and dnf's" needs_headers fedora "dnf install kernel-devel-"
check "zypper's" needs_headers opensuse-leap "zypper install kernel-.*-devel"
check "pacman's" needs_headers arch "pacman -S linux-headers"
check "make builds with no lab" make "${settings[@]}"
check "make install takes PREFIX and DESTDIR" \
	make "${settings[@]}" install PREFIX=/opt/hwtell DESTDIR="$tmp/root"
check "the modules are those of the target kernel" gives 0 "^lbr_mod.ko.rxe_ecn_mod.ko\$" \
	ls "$tmp/root/lib/modules/$(<"$kernel/release")/updates"
check "each header compiles alone as C and C++" headers_stand_alone
check "a program links by pkg-config" links_by_pkgconfig
check "the library needs only libc" needs_only_libc
check "everything has one version" one_version
check "bash completes commands and options" completion_works
check "make clean leaves the source alone" cleans
check "amd64 gets two modules" chooses "lbr_mod rxe_ecn_mod" X86_64 RDMA_RXE
check "arm64 gets two modules" chooses "armpmu_mod rxe_ecn_mod" ARM64 RDMA_RXE
check "a kernel without rxe gets one" chooses lbr_mod X86_64
check "a kernel that none fits is skipped" chooses "" RISCV
finish
