# `make deps` installs the missing packages of the lists in this folder; `manage` gives their syntax.
#
#   build*.txt      for plain `make`
#   lint*.txt       left out when `deps` comes with other targets, unless `lint` is one
#   bench*.txt      likewise, for `bench`
#   optional-*.txt  large, and only with `make deps OPTIONAL=1`; their tests are otherwise skipped
#   the others      for `make test` and `make demo`

package_lists = $(wildcard $(1:%=tests/packages/%*.txt))
TEST_LISTS := $(filter-out $(call package_lists,lint bench optional-),$(wildcard tests/packages/*.txt))
OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
WANTED_LISTS := $(TEST_LISTS) $(if $(OPTIONAL),$(call package_lists,optional-)) \
	$(call package_lists,$(filter $(or $(OTHER_GOALS),%),lint bench))
MANAGE_PACKAGES = CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' CFLAGS='$(CFLAGS)' tests/packages/manage

# The makefiles ask the compiler questions while they are read, and it may be among the missing.
# Installing as the recipe of an included file makes make read them again before any other work.
ifeq ($(filter deps,$(MAKECMDGOALS))$(MAKE_RESTARTS)$(call has_flag,n),deps)
include $(BUILD)/packages-installed.mk
$(BUILD)/packages-installed.mk: install-packages
	@mkdir -p $(@D) && touch $@
endif

.PHONY: deps install-packages $(patsubst %,check-%-packages,build test demo lint bench)
install-packages:
	@$(MANAGE_PACKAGES) install $(WANTED_LISTS)
deps: $(if $(MAKE_RESTARTS),,install-packages)
	@:

# The lists describe this machine, so they say nothing about a cross build.
IS_NATIVE_BUILD := $(filter $(or $(ARCHITECTURE),%),$(shell uname -m))
check-build-packages:
	@$(if $(IS_NATIVE_BUILD),$(MANAGE_PACKAGES) check $(call package_lists,build),:)
check-test-packages:
	@$(if $(IS_NATIVE_BUILD),GOAL=test $(MANAGE_PACKAGES) check $(TEST_LISTS),:)
check-demo-packages check-lint-packages check-bench-packages: check-%-packages:
	@GOAL=$* $(MANAGE_PACKAGES) check $(call package_lists,$*)
