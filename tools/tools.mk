# The detshim command. It shares the counters, and the base that they need, with the shim.

SHARED_SOURCES := $(wildcard $(patsubst %,shim/%/*.[cS],common pmu event counter))
TOOL_SOURCES := $(wildcard tools/*/*.c tools/*/*/*.c) $(SHARED_SOURCES)
TOOL_SOURCES := $(filter-out %_$(OTHER_ARCHITECTURE).c %_$(OTHER_ARCHITECTURE).S,$(TOOL_SOURCES))
TOOL_OBJECTS := $(TOOL_SOURCES:%=$(BUILD)/tool-objects/%.o)
# Declarations, such as a table's columns, leave out the trailing fields that they do not need.
TOOL_FLAGS := -DMACHINE='"$(MACHINE)"' -Wno-missing-field-initializers
TOOL_LIBRARIES := -ldw -lelf -liberty -lz -lzstd -ljansson -lpfm -lm

$(BUILD)/tool-objects/%.o: % | check-build-packages
	@mkdir -p $(@D)
	$(call brief,compile) $(CC) $(COMMON_FLAGS) $(CPPFLAGS) $(CFLAGS) $(TOOL_FLAGS) \
		$(DEPENDENCY_FLAGS) -c $< -o $@

# The assembler embeds these, which the compiler's list of prerequisites misses.
$(BUILD)/tool-objects/tools/page/html.c.o: $(wildcard tools/page/*.css tools/page/*.js)
$(BUILD)/tool-objects/tools/bench/pytest.c.o: $(wildcard tools/bench/*.py)

$(BUILD)/detshim: $(TOOL_OBJECTS)
	$(call brief,link) $(CC) $(CFLAGS) $(LDFLAGS) $^ $(TOOL_LIBRARIES) -o $@

-include $(TOOL_OBJECTS:.o=.d)
