# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Paths and helpers that the lab's scripts and the runners share.

set -euo pipefail
# Users other than root in a guest run what is unpacked and built here.
umask 022

HWTELL_SRC=$(realpath "${BASH_SOURCE[0]%/*}/..")
HWTELL_LAB=$(realpath -m "${HWTELL_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/hwtell}")
HWTELL_SHARED=$(realpath -m "${HWTELL_SHARED:-$HWTELL_SRC/../shared}")
export HWTELL_SRC HWTELL_LAB HWTELL_SHARED

# After + comes one of Debian's other flavours. 16k is for arm64 alone.
KERNELS=(6.1 6.12 newest {6.1,6.12,newest}+{rt,cloud} {6.12,newest}+16k)
ARCHES=(amd64 arm64)
PARTS=(lbr pmu ecn)
declare -A TRIPLET=([amd64]=x86_64-linux-gnu [arm64]=aarch64-linux-gnu)

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
die() { say "$@"; exit 125; }
misuse() { say "$@"; exit 2; }

# choose WHAT VALUE ALLOWED...: refuses a value that is not allowed.
choose() {
	local what=$1 value=$2
	shift 2
	[[ $value != *' '* && " $* " == *" $value "* ]] ||
		misuse "$what '$value' is unknown; use one of: $*"
}

# The script's opening comment is its help.
usage() { sed -n '3,/^$/s/^# \?//p' "$0"; }

# The tree that holds ARCH's programs. The amd64 tree is also the toolchain.
tree_dir() { echo "$HWTELL_LAB/trees/$1"; }
# kernel_dir KERNEL ARCH: vmlinuz, release, modules/ and the build link.
kernel_dir() { echo "$HWTELL_LAB/kernels/$1-$2"; }
source_dir() { echo "$HWTELL_LAB/sources/${1%+*}"; }
enter() { "$HWTELL_SRC/lab/enter" "$@"; }

# A list in lab/packages, without its comments.
package_list() { sed 's/#.*//' "$HWTELL_SRC/lab/packages/$1"; }
