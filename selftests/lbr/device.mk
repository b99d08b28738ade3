# SPDX-License-Identifier: GPL-2.0

$(O)/selftests/lbr/bpf_test: private LDLIBS += -lbpf
