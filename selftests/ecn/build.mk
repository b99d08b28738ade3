# SPDX-License-Identifier: GPL-2.0
# The loads share their verbs and their view of the network.
incast-parts := $(patsubst %.c,$(O)/%,$(wildcard selftests/ecn/incast_*.c))
programs := $(filter-out $(incast-parts),$(programs))

$(O)/selftests/ecn/incast_%.o: selftests/ecn/incast_%.c selftests/ecn/incast.h
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

loads := $(O)/selftests/ecn/incast $(O)/selftests/ecn/replay
$(loads): $(incast-parts:=.o)
$(loads): private LDLIBS += -libverbs -lmnl

# The programs that include peer.h talk to the module as the command does.
peer := $(O)/selftests/ecn/peer
peer-users := $(patsubst %.c,$(O)/%,$(shell grep -l '"peer.h"' selftests/ecn/*.c))
peer-users := $(filter-out $(peer),$(peer-users))
programs := $(filter-out $(peer),$(programs))

$(peer).o $(peer-users): private override CPPFLAGS += -Itools -Itools/cli
$(peer-users): $(peer).o $(O)/selftests/ecn/incast_verbs.o $(O)/tools/cli/ecn/netlink.o \
	$(O)/tools/report/escape.o
$(peer-users): private LDLIBS += -libverbs -ljson-c -lmnl
