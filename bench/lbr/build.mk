# SPDX-License-Identifier: GPL-2.0

programs += $(O)/bench/lbr/peer.bpf.o $(O)/bench/lbr/return_peer.bpf.o

$(O)/bench/lbr/snapshots: private LDLIBS += -lbpf

$(O)/bench/lbr/return_peer: $(report-objs)
$(O)/bench/lbr/return_peer: private override CPPFLAGS += -Itools
$(O)/bench/lbr/return_peer: private LDLIBS += -lbpf $(cli-libs)

$(O)/bench/lbr/%.bpf.o: bench/lbr/%.bpf.c bench/lbr/peer.h
	@mkdir -p $(@D)
	clang -O2 -g -Wall -Werror -target bpf -I/usr/include/x86_64-linux-gnu -c $< -o $@

# The demo's program behind 640 copies of the ballast. Only bench/lbr/run asks for it.
$(O)/bench/lbr/server.large: bench/lbr/server.c bench/lbr/ballast.cc
	g++ -O1 -g -fno-eliminate-unused-debug-types -c bench/lbr/ballast.cc -o $@.o
	$(CC) $(CFLAGS) $$(yes $@.o | head -640) $< -Wl,--as-needed -lstdc++ -o $@
