# SPDX-License-Identifier: GPL-2.0
# It runs in a KVM guest that has no C library.
$(O)/selftests/pmu/paused: private LDFLAGS += -static
