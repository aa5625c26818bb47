# `make install`, `uninstall`, `dist` and `deb`; see docs/installing.md. Installing writes nothing
# into the build folder, so `sudo make install` leaves no file of root's there.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
# The command that generates the man page and the completions. A cross build needs a native one.
HELP_FROM ?= $(BUILD)/detshim
VERSION = $(shell sed -n 's/^.define DETSHIM_VERSION "\(.*\)"/\1/p' include/detshim_trace.h)

quoted = '$(subst ','\'',$(1))'
PACKAGING_SETTINGS = $(foreach name,BUILD CC DESTDIR HELP_FROM LIBDIR MACHINE PREFIX VERSION,\
	$(name)=$(call quoted,$($(name))))

.PHONY: install uninstall dist deb
install: all
install uninstall:
	@$(PACKAGING_SETTINGS) tools/packaging/install $@
dist:
	@$(PACKAGING_SETTINGS) tools/packaging/build-tarball
deb: all
	@$(PACKAGING_SETTINGS) tools/packaging/build-deb
