# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The RPM packages, with Debian's rpm. It knows none of their dependencies, so those go unchecked.

if [[ -z ${HWTELL_ENTERED-} ]]; then
	"$HWTELL_SRC/lab/setup" rpm lint || exit
	exec "$HWTELL_SRC/lab/enter" bash "$0"
fi
. "${0%/*}/../tap.sh"

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
export HOME=$tmp
root=$tmp/root
"$HWTELL_SRC/lab/copy-source" "$HWTELL_SRC" "$tmp/hwtell"
cd "$tmp/hwtell" || exit
version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)

# runs PACKAGE TAG EXPECTED: the script calls just those commands.
runs() {
	rpm -qp --qf "%{$2}" "build/$1-$version"-*.rpm >"$tmp/script" &&
		gives 0 "$3" bash -c 'dkms() { echo "dkms $*"; }; groupadd() { echo "groupadd $*"; }; . '"$tmp/script"
}

has_source() { make -s install-dkms DESTDIR="$tmp/own" && diff -r "$tmp/own/usr/src" "$root/usr/src"; }

check "the packages build" rpm/build --quiet --nodeps
((!tap_failed)) || finish
check "rpmlint has no error or warning" gives 0 ' 0 errors, 0 warnings' rpmlint -c rpm/rpmlint.toml build/*.rpm
check "they install" rpm --root "$root" --install --nodeps --noscripts build/*.rpm
check "the command runs from there" gives 0 "^hwtell $version\$" "$root/usr/bin/hwtell" --version
check "DKMS's source is whole" has_source
check "installing makes the group" runs hwtell PREIN "^groupadd .* hwtell\$"
check "and gives DKMS the source" runs hwtell-dkms POSTTRANS "^dkms add hwtell/$version"
check "erasing takes it back" runs hwtell-dkms PREUN "^dkms remove hwtell/$version --all"
check "they erase" rpm --root "$root" --erase --nodeps --noscripts hwtell{,-dkms,-libs,-devel}
check "no file is left" gives 0 '^$' find "$root" -path '*hwtell*'
finish
