ifeq ($(ARCHITECTURE),x86_64)
SMALL_TREE := $(BUILD)/tests/oracles/small-tree/libdetshim.so
TEST_INPUTS += $(BUILD)/tests/oracles/single-step_x86_64 $(SMALL_TREE)
test-libraries: $(SMALL_TREE)

# This library prunes its call tree all the time.
$(SMALL_TREE): shim/record/profile/call_tree.c $(SHIM_OBJECTS)
	@mkdir -p $(@D)
	$(call link_altered_shim,$<) -DCALL_TREE_BOUND=16 -DCHECKED=1
endif

# Tail calls and cold parts need the optimiser. With the unwinder in a library, what it costs to find a
# frame's module would depend on whether the shim is loaded.
$(PROGRAMS)/call-paths: PROGRAM_FLAGS += -O2 -fno-ipa-cp -fno-ipa-icf -static-libstdc++ -static-libgcc
$(PROGRAMS)/overflow-at-stub_x86_64: PROGRAM_FLAGS += -Wl,-z,now

PLACES := $(BUILD)/tests/oracles/places
TEST_INPUTS += $(PLACES)
$(PLACES): $(patsubst %,$(BUILD)/tool-objects/%.o,tools/reader/pack/source.c \
	$(wildcard tools/base/*.c tools/reader/symbols/*.c shim/common/text.c shim/common/system.c))
$(PLACES): PROGRAM_LIBRARIES := $(TOOL_LIBRARIES)
