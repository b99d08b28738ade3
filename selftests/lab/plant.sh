# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Passes a case in a guest, then goes wrong as $1 says.

echo "ok 1 so far"
case $1 in
hang) sleep infinity ;;
cut) sleep 1 && echo b >/proc/sysrq-trigger ;;
esac
