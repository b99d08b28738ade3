# SPDX-License-Identifier: GPL-2.0
# The forms of program that the command must decode.

victim := $(O)/selftests/lbr/cli_victim
programs += $(addprefix $(victim).,stripped nodebug static clang) $(O)/selftests/lbr/cli_plugin.so

$(victim).stripped: $(victim)
	objcopy --only-keep-debug $< $<.debug
	objcopy --strip-all --add-gnu-debuglink=$<.debug $< $@

$(victim).nodebug: $(victim)
	objcopy --strip-debug $< $@

# Not position-independent, with the C library inside, and with retpolines.
$(victim).static: selftests/lbr/cli_victim.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O2 -g -static -mindirect-branch=thunk -fcf-protection=none $< -o $@ \
		-Wl,--wrap=dlopen,--defsym=__wrap_dlopen=abort

$(victim).clang: selftests/lbr/cli_victim.c
	@mkdir -p $(@D)
	clang -D_GNU_SOURCE -Dnoipa=noinline -O2 -g $< -o $@

$(O)/selftests/lbr/cli_plugin.so: selftests/lbr/cli_plugin.cc
	@mkdir -p $(@D)
	g++ -O2 -g -shared -fPIC -Wl,--as-needed $< -o $@
