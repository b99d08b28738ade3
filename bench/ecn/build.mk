# SPDX-License-Identifier: GPL-2.0
$(O)/bench/ecn/iwarp: private LDLIBS += -lrdmacm -libverbs
