# SPDX-License-Identifier: MIT
# Installs what build.mk built, with its headers, manual and system files.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d

pages := $(patsubst docs/man/%.scd,$(O)/man/%,$(wildcard docs/man/*.scd))
configure = sed 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|; \
	s|=/usr/bin/hwtell|=$(PREFIX)/bin/hwtell|'

$(O)/man/%: docs/man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

install-tools: tools $(pages)
	install -D -t $(DESTDIR)$(PREFIX)/bin $(O)/bin/hwtell
	install -Dm644 $(O)/lib/$(PROFILER) $(DESTDIR)$(PREFIX)/lib/$(PROFILER)
	install -Dm644 -t $(DESTDIR)$(LIBDIR) $(O)/lib/libhwtell.a
	install -m644 $(O)/lib/$(SONAME) $(DESTDIR)$(LIBDIR)/libhwtell.so.$(VERSION)
	ln -sf libhwtell.so.$(VERSION) $(DESTDIR)$(LIBDIR)/$(SONAME)
	ln -sf $(SONAME) $(DESTDIR)$(LIBDIR)/libhwtell.so
	install -Dm644 -t $(DESTDIR)$(PREFIX)/include/hwtell include/hwtell/*.h include/uapi/hwtell/*.h
	$(configure) tools/lib/hwtell.pc.in | install -Dm644 /dev/stdin $(DESTDIR)$(LIBDIR)/pkgconfig/hwtell.pc
	for page in $(pages); do \
		install -Dm644 -t $(DESTDIR)$(PREFIX)/share/man/man$${page##*.} $$page || exit; \
	done
	install -Dm644 tools/completion.bash $(DESTDIR)$(PREFIX)/share/bash-completion/completions/hwtell
	install -Dm644 -t $(DESTDIR)$(UDEVDIR) tools/udev/*.rules
	for unit in tools/systemd/*.service; do \
		$(configure) $$unit | install -Dm644 /dev/stdin $(DESTDIR)$(UNITDIR)/$${unit##*/} || exit; \
	done

.PHONY: install-tools
