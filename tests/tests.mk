# `make test` runs everything, and `make test TESTS="tests/unit/a_test.c tests/end-to-end/b.bats"`
# a part. Each folder below adds its own rules in a *.mk file.
#
#   tests/unit/NAME.c          a cmocka program, if it calls cmocka_run_group_tests. Name the code
#                              under test with
#                                  $(UNIT)/NAME: $(call unit_objects,shim/common/text.c)
#                                  $(UNIT)/NAME: UNIT_LIBRARIES := -lzstd
#   tests/programs/NAME.c, .cc a program for the end-to-end tests, built as $(PROGRAMS)/NAME, and
#                              also as NAME.so if it has a part that depends on PLUGIN. Add flags with
#                                  $(PROGRAMS)/NAME: PROGRAM_FLAGS += -static
#   tests/hosts/NAME.c, .cc    likewise, as $(HOSTS)/NAME
#   tests/end-to-end/NAME.bats see helpers.bash there
#
# Anything else that the tests need built is added to TEST_INPUTS.

UNIT := $(BUILD)/tests/unit
PROGRAMS := $(BUILD)/tests/programs
HOSTS := $(BUILD)/tests/hosts
FOREIGN_SOURCES := %_$(OTHER_ARCHITECTURE).c %_$(OTHER_ARCHITECTURE).cc

unit_objects = $(1:%=$(BUILD)/unit-objects/%.o)
sources_with = $(shell grep -l -e '$(1)' $(2) /dev/null)
built_from = $(addprefix $(BUILD)/,$(basename $(1)))

UNIT_SOURCES := $(filter-out $(FOREIGN_SOURCES),\
	$(call sources_with,cmocka_run_group_tests,$(wildcard tests/unit/*.c)))
PROGRAM_SOURCES := $(filter-out $(FOREIGN_SOURCES),\
	$(wildcard $(foreach folder,tests/programs tests/hosts,$(folder)/*.c $(folder)/*.cc)))
PLUGIN_SOURCES := $(call sources_with,^.ifn*def PLUGIN,$(PROGRAM_SOURCES))

TESTS := $(UNIT_SOURCES) $(wildcard tests/end-to-end/*.bats)
TEST_INPUTS := $(call built_from,$(PROGRAM_SOURCES)) \
	$(addsuffix .so,$(call built_from,$(PLUGIN_SOURCES)))

# Test programs ignore CFLAGS: what the tests expect of them depends on how they were compiled.
PROGRAM_FLAGS = -O1 -g -pthread -U_FORTIFY_SOURCE $(DEPENDENCY_FLAGS) -MF $@.d
COMMON_CXX_FLAGS := -std=gnu++17 \
	$(filter-out -std=% -Wstrict-prototypes -Wmissing-prototypes,$(COMMON_FLAGS))

$(BUILD)/unit-objects/%.o: % | check-test-packages
	@mkdir -p $(@D)
	$(call brief,compile) $(CC) $(COMMON_FLAGS) $(CPPFLAGS) $(CFLAGS) $(UNIT_FLAGS) \
		$(DEPENDENCY_FLAGS) -c $< -o $@

$(call built_from,$(UNIT_SOURCES)): $(UNIT)/%: $(call unit_objects,tests/unit/%.c)
	@mkdir -p $(@D)
	$(call brief,link) $(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(UNIT_LIBRARIES) -lcmocka -o $@

# $(call build_program,COMPILER AND FLAGS)
define build_program
@mkdir -p $(@D)
$(call brief,build) $(1) $(PROGRAM_FLAGS) $< $(filter %.o,$^) $(PROGRAM_LIBRARIES) -ldl -lm -o $@
endef

# $(call link_altered_shim,SOURCE): the library, with that copy in place of the file of its name.
link_altered_shim = $(call brief,build) $(CC) -I$(@D) $(COMMON_FLAGS) $(CPPFLAGS) $(CFLAGS) \
	$(SHIM_FLAGS) $(LDFLAGS) $(1) \
	$(filter-out %/$(notdir $(1)).o,$(SHIM_OBJECTS)) $(SHIM_LINK_FLAGS) -o $@

$(BUILD)/tests/%: tests/%.c | check-test-packages
	$(call build_program,$(CC) $(COMMON_FLAGS))
$(BUILD)/tests/%: tests/%.cc | check-test-packages
	$(call build_program,$(CXX) $(COMMON_CXX_FLAGS))
$(BUILD)/tests/%.so: tests/%.c | check-test-packages
	$(call build_program,$(CC) $(COMMON_FLAGS) -DPLUGIN -shared -fPIC)
$(BUILD)/tests/%.so: tests/%.cc | check-test-packages
	$(call build_program,$(CXX) $(COMMON_CXX_FLAGS) -DPLUGIN -shared -fPIC)

include $(wildcard tests/*/*.mk)

.PHONY: test test-inputs
test-inputs: $(TEST_INPUTS)
test: $(call built_from,$(filter %.c,$(TESTS))) $(if $(filter %.bats,$(TESTS)),all test-inputs)
	@BUILD=$(abspath $(BUILD)) tests/run $(TESTS)

-include $(shell find $(BUILD)/unit-objects $(BUILD)/tests -name '*.d' -type f 2>/dev/null)
