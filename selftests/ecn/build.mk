# SPDX-License-Identifier: GPL-2.0
# incast is one program in several files.
incast-parts := $(patsubst %.c,$(O)/%,$(wildcard selftests/ecn/incast_*.c))
programs := $(filter-out $(incast-parts),$(programs))

$(O)/selftests/ecn/incast_%.o: selftests/ecn/incast_%.c selftests/ecn/incast.h
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(O)/selftests/ecn/incast: $(incast-parts:=.o)
$(O)/selftests/ecn/fake_peer: $(O)/selftests/ecn/incast_verbs.o
$(O)/selftests/ecn/incast $(O)/selftests/ecn/fake_peer: private LDLIBS += -libverbs -lmnl
$(O)/selftests/ecn/bad_requests: private override CPPFLAGS += -Itools/cli
$(O)/selftests/ecn/bad_requests: private LDLIBS += -ljson-c -lmnl
$(O)/selftests/ecn/sim_test: private LDLIBS += -lm
