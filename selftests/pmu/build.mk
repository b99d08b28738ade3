# SPDX-License-Identifier: GPL-2.0
# It also runs in a KVM guest that has no C library.
$(O)/selftests/pmu/loop: private LDFLAGS += -static
