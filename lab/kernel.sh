# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The lab's kernels, their headers and their source.

SOURCE_PATHS=(include/kunit lib/kunit
	scripts/{checkpatch.pl,const_structs.checkpatch,spelling.txt}
	tools/{arch,build,include,lib,scripts} 'tools/testing/selftests/kselftest*')

# The release that Debian's metapackage names today.
release_of() {
	local flavour=$2

	[[ $1 != *+* ]] || flavour=${1#*+}-$2
	[[ $1 != *+16k ]] || flavour=$2-16k
	depends "$2" "linux-headers-$flavour/${SUITE[${1%+*}]}" ^linux-headers- | cut -d- -f3-
}

# depmod runs after each build and a guest loads modules at every boot: both
# are far quicker without compression and without drivers for absent hardware.
trim_modules() {
	local k=$1/kernel

	rm -rf "$k"/{sound,drivers/infiniband/{hw,ulp},net/{bluetooth,mac80211,wireless}}
	find "$k/drivers" "$k/drivers/net" "$k/fs" -mindepth 1 -maxdepth 1 -type d \
		-regextype posix-extended ! -regex \
		'.*/(block|char|infiniband|net|nvme|perf|rtc|virtio|9p|fuse|configfs|fscache|netfs|overlayfs)' \
		-prune -exec rm -rf {} +
	find "$k" -name '*.xz' -print0 | enter xargs -0 -r -n100 -P"$(nproc)" xz -d
}

make_kernel() {
	local name=$1 arch=$2 dir release headers

	apt_update amd64
	apt_update "$arch"
	dir=$(kernel_dir "$name" "$arch")
	release=$(release_of "$name" "$arch")
	headers=linux-headers-$release
	say "unpacking Linux $release"

	# The headers go beside the compiler, with the host's build of Kbuild's programs.
	# shellcheck disable=SC2046 # one word a package
	download "$arch" "$headers" $(depends "$arch" "$headers" '^linux-(headers|base)-')
	unpack "$(tree_dir amd64)"
	download amd64 "$(depends "$arch" "$headers" ^linux-kbuild-)"
	unpack "$(tree_dir amd64)"

	rm -rf "$dir"
	# shellcheck disable=SC2046 # one word a package
	download "$arch" "linux-image-$release" \
		$(depends "$arch" "linux-image-$release" '^linux-(binary|modules|base)-[0-9]')
	unpack "$dir/root"
	find "$dir/root" -type f -name 'vmlinuz*' -exec mv {} "$dir/vmlinuz" \;
	mv "$dir/root/usr/lib/modules/$release" "$dir/modules"
	rm -rf "$dir/root"
	trim_modules "$dir/modules"
	ln -s "/usr/src/$headers" "$dir/build"
	echo "$release" >"$dir/release"
}

# extract_source KERNEL DIR [PATH...]: from the source of that kernel's version.
extract_source() {
	local version paths=("${@:3}")

	apt_update amd64
	version=$(field amd64 "linux-headers-amd64/${SUITE[$1]}" Version)
	say "unpacking the source of Linux $version"
	download amd64 "linux-source-$(cut -d. -f1,2 <<<"${version%%[-~]*}")=$version"
	rm -rf "$2"
	mkdir -p "$2"
	dpkg-deb --fsys-tarfile "$debs"/*.deb | tar -xO --wildcards '*/linux-source-*.tar.xz' |
		enter tar -x -I 'xz -T0' -C "$2" --no-same-owner --strip-components=1 \
			--wildcards --no-wildcards-match-slash "${paths[@]/#/*/}"
	rm -rf "$debs"
}

make_source() { extract_source "$1" "$(source_dir "$1")" "${SOURCE_PATHS[@]}"; }
make_full_source() { extract_source 6.12 "$(source_dir debug)"; }

make_kernel_symbols() {
	local release

	release=$(<"$(kernel_dir 6.12 amd64)/release")
	apt_update amd64
	say "taking vmlinux from the debug package of Linux $release, which is 1 GB"
	download amd64 "linux-image-$release-dbg"
	mkdir -p "$HWTELL_LAB/symbols"
	dpkg-deb --fsys-tarfile "$debs"/*.deb |
		tar -xO "./usr/lib/debug/boot/vmlinux-$release" >"$HWTELL_LAB/symbols/vmlinux"
	rm -rf "$debs"
}

make_debug_kernel() {
	local arch=$1 dir

	dir=$(kernel_dir debug "$arch")
	say "building the $arch debug kernel; this takes about half an hour, once"
	mkdir -p "$dir"
	enter "$HWTELL_SRC/lab/debug/build" "$arch" "$(source_dir debug)" "$dir" >&2
}
