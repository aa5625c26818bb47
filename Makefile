# `make` builds build/libdetshim.so and build/detshim. docs/installing.md and
# docs/developing.md list the other targets.

BUILD ?= $(if $(CHECKED),build/checked,build)
CFLAGS ?= -O2 -g
MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null)
ARCHITECTURE := $(firstword $(subst -, ,$(MACHINE)))

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wwrite-strings -Wformat=2 -Wundef -Wvla
COMMON_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) $(WERROR)

# $(call brief,VERB) starts a command of a recipe, which is then printed as that verb and the target.
# `make V=1` prints whole commands, and `make -s` nothing.
has_flag = $(findstring $(1),$(firstword -$(MAKEFLAGS)))
brief = $(if $(filter 1,$(V))$(call has_flag,s),,@printf '%-7s %s\n' $(1) $(short_target);)
short_target = '$(if $(filter %.o,$@),$<,$@)'

# The compiler's lists of prerequisites name their target through $(BUILD), so that they still apply
# when the same folder is spelled another way.
path_in_build = $(patsubst $(abspath $(BUILD))/%,%,$(abspath $@))
DEPENDENCY_FLAGS = -MMD -MP -MT '$$(BUILD)/$(path_in_build)'

.DELETE_ON_ERROR:
.PHONY: all clean
all: $(BUILD)/libdetshim.so $(BUILD)/detshim

include shim/shim.mk
include tools/tools.mk
include tools/packaging/packaging.mk
include tests/tests.mk

clean:
	rm -rf $(BUILD)
