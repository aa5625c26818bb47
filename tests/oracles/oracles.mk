ifeq ($(ARCHITECTURE),x86_64)
TEST_INPUTS += $(BUILD)/tests/oracles/single-step_x86_64
endif

PLACES := $(BUILD)/tests/oracles/places
TEST_INPUTS += $(PLACES)
$(PLACES): $(patsubst %,$(BUILD)/tool-objects/%.o,tools/reader/pack/source.c \
	$(wildcard tools/base/*.c tools/reader/symbols/*.c shim/common/text.c shim/common/system.c))
$(PLACES): PROGRAM_FLAGS += -Wno-missing-field-initializers
$(PLACES): PROGRAM_LIBRARIES := $(TOOL_LIBRARIES)
