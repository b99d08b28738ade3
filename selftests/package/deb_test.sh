# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The life of the Debian packages under the real apt and DKMS, on Debian 12 and 13.
. "${0%/*}/../../lab/lib.sh"
. "$HWTELL_SRC/lab/system.sh"
. "$HWTELL_SRC/selftests/tap.sh"
set +e

declare -A KERNEL=([bookworm]=6.1 [trixie]=6.12)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
root=$tmp/root
inside() { in_system "$root" "$@"; }
apt_get() { inside apt-get -qq -y --no-install-recommends "$@"; }

# A later version, whose lbr_mod does not compile.
build_packages() {
	"$HWTELL_SRC/lab/copy-source" "$HWTELL_SRC" "$tmp/source"
	"$HWTELL_SRC/lab/deb" "$tmp/source" "$tmp/debs/now" || return
	cp -r "$tmp/source" "$tmp/next"
	sed -i 's/^PACKAGE_VERSION="/&9/' "$tmp/next/dkms.conf"
	echo 'int broken = no_such_api;' >>"$tmp/next/compat/lbr.h"
	"$HWTELL_SRC/lab/deb" "$tmp/next" "$tmp/debs/next"
}

prepare_system() {
	"$HWTELL_SRC/lab/setup" "system:$suite:deb-user" || return
	rm -rf "$root"
	cp -a "$(system_dir "$suite-deb-user")" "$root"
	cp -r "$tmp"/{debs,source} "$root/srv"
	cp /etc/hosts /etc/resolv.conf "$root/etc"
	apt_get update && apt_get install systemd
}

install_packages() { inside sh -c "apt-get -qq -y install /srv/debs/$1/*_all.deb /srv/debs/$1/*_amd64.deb"; }

# has_modules FLAVOUR_GLOB MODULES
has_modules() {
	gives 0 "^$2\$" sh -c "cd $root/lib/modules/$1/updates/dkms && echo * | sed 's/\.ko[.xz]*//g'"
}

installing_arms_nothing() {
	gives 0 '^hwtell:x:[0-9]+:$' grep ^hwtell: "$root/etc/group" &&
		! grep -rsE '(lbr|ecn)_mod' "$root"/{etc,usr/lib}/modules-load.d "$root/etc/modules" &&
		! find "$root/etc/systemd" -name '*hwtell*' | grep .
}

build_programs() {
	mkdir "$root/srv/programs"
	echo 'void (*volatile f)(void); int main(void) { f(); }' >"$root/srv/crash.c"
	# shellcheck disable=SC2016 # the inner shell expands them
	inside sh -ec 'cd /srv/programs; gcc -g -o crash ../crash.c
		for c in /usr/share/doc/libhwtell-dev/examples/lbr*.c; do
			gcc -O2 -Wall -Werror -o example-$(basename $c .c) $c $(pkgconf --cflags --libs hwtell)
		done'
}

guest() { (cd "$tmp/debs" && "$HWTELL_SRC/lab/vm" --kernel "${KERNEL[$suite]}" --root "$root" -- "$@"); }

nothing_is_left() {
	! find "$root"/{etc,usr,var,boot} \( -name '*hwtell*' -o -name 'lbr_mod*' -o -name 'rxe_ecn*' \) |
		grep . && ! grep hwtell "$root/etc/group"
}

# The lab's arm64 tree has no dpkg: DKMS cross-builds on the host, and the guest gets the files.
arm64_works() {
	local kernel release package stage=$tmp/arm64

	kernel=$("$HWTELL_SRC/lab/path" kernel 6.12 arm64)
	release=$(<"$kernel/release")
	cp -a "$(tree_dir arm64)" "$stage"
	for package in "$tmp"/debs/now/*_{all,arm64}.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x -C "$stage" --keep-directory-symlink
	done
	mkdir -p "$stage/usr/lib/modules" "$stage/srv"
	cp -r "$kernel/modules" "$stage/usr/lib/modules/$release"
	# shellcheck disable=SC2016 # the inner shell expands them
	enter sh -ec 'cd $0/usr/src/hwtell-*
		bash dkms/build $1/build armpmu_mod rxe_ecn_mod
		install -D -t $0/lib/modules/$2/updates *_mod/*.ko
		depmod -b $0 $2
		for c in $0/usr/share/doc/libhwtell-dev/examples/pmu*.c; do
			aarch64-linux-gnu-gcc --sysroot=$0 -O2 -Wall -Werror -o $0/srv/example-$(basename $c .c) \
				$c -lhwtell
		done' "$stage" "$kernel" "$release" || return
	(cd "$tmp/debs" && "$HWTELL_SRC/lab/vm" --arch arm64 --icount --root "$stage" -- \
		bash "$HWTELL_SRC/selftests/package/installed.sh" /srv)
}

check "the packages build, and lintian has no warning" build_packages
((!tap_failed)) || finish
check "arm64: the packaged files do their jobs" arm64_works
for suite in bookworm trixie; do
	check "$suite: a system with a kernel that is not the running one" prepare_system
	check "$suite: the packages install" install_packages now
	check "$suite: DKMS built two modules" has_modules '*-amd64' "lbr_mod rxe_ecn_mod"
	check "$suite: the group is empty, and nothing loads at boot" installing_arms_nothing
	check "$suite: the examples build" build_programs
	check "$suite: the installed files do their jobs" \
		guest bash "$HWTELL_SRC/selftests/package/installed.sh" /srv/programs
	# The load generator is built for the lab's Debian 13.
	[[ $suite != trixie ]] || check "$suite: the installed module cures an incast" \
		"$HWTELL_SRC/lab/vm" --root "$root" --lbr none --icount -- "$HWTELL_SRC/bench/ecn/demo" guest

	check "$suite: a second flavour installs" apt_get install linux-{image,headers}-cloud-amd64
	check "$suite: the cloud kernel gets lbr_mod alone" has_modules '*-cloud-amd64' lbr_mod

	check "$suite: an upgrade whose lbr_mod does not compile installs" install_packages next
	check "$suite: the initramfs still builds" inside update-initramfs -u
	check "$suite: doctor says what was skipped, and the other module loads" \
		gives 1 "did not build for.*no_such_api" guest sh -c 'modprobe rxe_ecn_mod && hwtell doctor lbr'

	check "$suite: the cloud kernel's headers go" apt_get purge 'linux-headers-*cloud*'
	check "$suite: the packages purge" apt_get purge '*hwtell*'
	check "$suite: nothing is left" nothing_is_left

	# shellcheck disable=SC2016 # the inner shell expands it
	check "$suite: DKMS installs a plain clone" inside sh -c \
		'dkms add /srv/source && dkms autoinstall -k "$(ls /lib/modules | grep -v cloud)"'
	check "$suite: it built two modules" has_modules '*[0-9]-amd64' "lbr_mod rxe_ecn_mod"
done
finish
