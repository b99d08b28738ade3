# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Fetches and unpacks Debian packages with a private apt state. It needs no
# privilege and runs no maintainer script.

declare -A SUITE=([6.1]=bookworm [6.12]=trixie [newest]=trixie-backports)
declare -A apt_updated=()

mirror() {
	local uri=${HWTELL_MIRROR-}

	# shellcheck disable=SC2016 # apt expands it
	[[ $uri ]] || uri=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk '$1 ~ /^(bookworm|trixie|(old)*stable)$/ && !found++ { print $2 }')
	[[ $uri ]] || die "apt's settings name no Debian mirror; set HWTELL_MIRROR to one"
	echo "$uri"
}

# apt_in ARCH get|cache ARGUMENTS...
apt_in() { "apt-$2" -c "$HWTELL_LAB/apt/$1/apt.conf" -qq "${@:3}"; }

# Indexes are fetched anew in each run that installs: old versions leave the mirror.
apt_update() {
	local arch=$1 dir=$HWTELL_LAB/apt/$1 uri suite
	local options="[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"

	[[ ${apt_updated[$arch]-} ]] && return
	uri=$(mirror)
	mkdir -p "$dir/lists/partial"
	for suite in "${SUITE[@]}"; do
		echo "deb $options $uri $suite main"
	done >"$dir/sources.list"
	printf "deb-src $options %s %s main\n" "$uri" trixie "$uri" trixie-backports >>"$dir/sources.list"

	# The LBR model needs a newer plugin interface than trixie's QEMU has.
	cat >"$dir/preferences" <<-END
		Package: src:qemu src:seabios
		Pin: release n=trixie-backports
		Pin-Priority: 990

		Package: *
		Pin: release n=bookworm
		Pin-Priority: 1
	END
	# The host's proxy settings apply; its hooks, which act on the host, do not.
	cat >"$dir/apt.conf" <<-END
		#clear APT::Update;
		#clear APT::Architectures;
		#clear APT::Default-Release;
		APT { Architecture "$arch"; Architectures { "$arch"; }; Install-Recommends "false"; };
		APT::Sandbox::User "$(id -un)";
		Acquire { Languages "none"; Retries "5"; GzipIndexes "false"; };
		Dir::Etc { SourceList "$dir/sources.list"; SourceParts "/dev/null"; };
		Dir::Etc { Preferences "$dir/preferences"; PreferencesParts "$dir/lists/partial"; };
		Dir::State "$dir";
		Dir::State::Status "/dev/null";
		Dir::Cache "$dir";
		Dir::Cache { pkgcache "pkgcache.bin"; srcpkgcache ""; };
	END
	say "fetching the $arch package indexes"
	apt_in "$arch" get update --error-on=any ||
		die "cannot read the Debian mirror; check the network, or set HWTELL_MIRROR"
	apt_updated[$arch]=1
}

# depends ARCH PACKAGE REGEX: the direct dependencies of PACKAGE that match.
depends() {
	apt_in "$1" cache depends --important "$2" |
		awk -v want="$3" '$1 ~ /Depends:/ && $2 ~ want { print $2 }'
}

# field ARCH PACKAGE NAME
field() { apt_in "$1" cache show --no-all-versions "$2" | sed -n "s/^$3: //p"; }

# download ARCH PACKAGE...: into $debs, where an interrupted download goes on.
download() {
	debs=$HWTELL_LAB/apt/debs-$(cksum <<<"$*" | tr ' ' -)
	mkdir -p "$debs"
	(cd "$debs" && apt_in "$1" get download "${@:2}") ||
		die "a download failed; run the command again to go on"
}

# unpack DIR: every package in $debs.
unpack() {
	local dir

	for dir in bin sbin lib lib64; do
		mkdir -p "$1/usr/$dir"
		ln -sfn "usr/$dir" "$1/$dir"
	done
	# shellcheck disable=SC2016 # the inner shell expands them
	find "$debs" -name '*.deb' -print0 | xargs -0 -n1 -P"$(nproc)" bash -o pipefail -c '
		dpkg-deb --fsys-tarfile "$1" | tar -x -C "$0" --no-same-owner -p \
			--keep-directory-symlink --exclude=./usr/share/{doc,man,locale,info}' "$1"
	rm -rf "$debs"
}

# install_packages ARCH PACKAGE...: adds them and their dependencies to ARCH's tree.
install_packages() {
	local arch=$1 tree wanted missing

	tree=$(tree_dir "$arch")
	apt_update "$arch"
	mkdir -p "$tree"
	touch "$tree/unpacked"
	wanted=$(apt_in "$arch" get install --simulate "${@:2}" |
		awk '$1 == "Inst" { print $2 "=" substr($3, 2) }')
	mapfile -t missing < <(grep -vxFf "$tree/unpacked" <<<"$wanted")
	((${#missing[@]})) || return 0
	say "unpacking ${#missing[@]} packages into the $arch tree"
	download "$arch" "${missing[@]}"
	unpack "$tree"
	printf '%s\n' "${missing[@]}" >>"$tree/unpacked"
}
