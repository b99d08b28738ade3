# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Whole Debian systems with a working dpkg, to build and to try the packages in.

system_dir() { echo "$HWTELL_LAB/systems/$1"; }

# make_system SUITE LIST. Only mmdebstrap needs more than one user id: it takes
# them from /etc/subuid. Its archive is unpacked as one user's files.
make_system() {
	local dir packages arches=amd64

	command -v mmdebstrap >/dev/null ||
		die "this needs mmdebstrap; run: sudo apt install mmdebstrap uidmap"
	dir=$(system_dir "$1-$2")
	packages=$(package_list "$2" | xargs)
	[[ $packages != *:arm64* ]] || arches+=,arm64
	say "making a Debian $1 system"
	rm -rf "$dir"
	mkdir -p "$dir"
	mmdebstrap --variant=apt --architectures="$arches" --include="$packages" \
		--aptopt='APT::Sandbox::User "root"' "$1" - "deb $(mirror) $1 main" |
		tar -x -C "$dir" --no-same-owner -p --exclude='./dev/*'
}

# in_system DIRECTORY COMMAND...: as its root.
in_system() {
	# shellcheck disable=SC2016 # the inner shell expands them
	env -i PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
		unshare --map-root-user --mount sh -ec '
			mount -n --rbind /dev "$0/dev"
			mount -n --rbind /proc "$0/proc"
			exec chroot "$0" "$@"' "$@"
}
