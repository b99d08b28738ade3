# SPDX-License-Identifier: GPL-2.0
# The forms of program that the command must decode.

victim := $(O)/selftests/lbr/command/cli_victim
programs += $(addprefix $(victim).,stripped nodebug static clang) $(O)/selftests/lbr/command/cli_plugin.so

$(victim).stripped: $(victim)
	objcopy --only-keep-debug $< $<.debug
	objcopy --strip-all --add-gnu-debuglink=$<.debug $< $@

$(victim).nodebug: $(victim)
	objcopy --strip-debug $< $@

# Not position-independent, with the C library inside, and with retpolines. Its build ID is that of
# the stored captures, so that the fuzzer decodes them with it.
$(victim).static: selftests/lbr/command/cli_victim.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O2 -g -static -mindirect-branch=thunk -fcf-protection=none $< -o $@ \
		-Wl,--wrap=dlopen,--defsym=__wrap_dlopen=abort,--build-id=0x0123456789abcdef

$(victim).clang: selftests/lbr/command/cli_victim.c
	@mkdir -p $(@D)
	clang -D_GNU_SOURCE -Dnoipa=noinline -O2 -g $< -o $@

$(O)/selftests/lbr/command/cli_plugin.so: selftests/lbr/command/cli_plugin.cc
	@mkdir -p $(@D)
	g++ -O2 -g -shared -fPIC -Wl,--as-needed $< -o $@

# The lab has the 32-bit C library, but not its headers or start files.
$(victim)32: selftests/lbr/command/cli_victim32.c
	@mkdir -p $(@D)
	$(CC) -m32 -O2 -g -Wall -Werror -fno-pie -no-pie -nostdlib -Wl,--entry=begin $< \
		/usr/lib32/libc.so.6 -Wl,--dynamic-linker=/usr/lib32/ld-linux.so.2,-rpath=/usr/lib32 -o $@

fuzzed := $(patsubst %.c,$(O)/fuzz/%.o,$(wildcard tools/lib/lbr_*.c))
$(O)/selftests/lbr/command/cli_record_fuzz: $(fuzzed)
$(O)/selftests/lbr/command/cli_capture_fuzz: $(fuzzed) $(report-objs:$(O)/%=$(O)/fuzz/%) \
	$(patsubst %,$(O)/fuzz/tools/cli/lbr/%.o,options show) \
	| $(victim).static
$(O)/selftests/lbr/command/cli_capture_fuzz: private LDLIBS += -Wl,--wrap=image_open,--as-needed $(cli-libs)
