# `make` builds build/libdetshim.so and build/detshim. The other targets are in
# tools/packaging/packaging.mk and tests/tests.mk.

BUILD ?= $(if $(CHECKED),build/checked,build)
CFLAGS ?= -O2 -g
MACHINE := $(shell $(CC) -dumpmachine)
ARCHITECTURE := $(firstword $(subst -, ,$(MACHINE)))

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wwrite-strings -Wformat=2 -Wundef -Wvla
COMMON_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) $(WERROR)

.DELETE_ON_ERROR:
.PHONY: all clean
all: $(BUILD)/libdetshim.so $(BUILD)/detshim

include shim/shim.mk
include tools/tools.mk
include tools/packaging/packaging.mk
include tests/tests.mk

clean:
	rm -rf $(BUILD)
