#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The simulator needs no kernel, and would take twenty times as long in a guest.

exec "${0%/*}/../../build/amd64/selftests/ecn/simulate"
