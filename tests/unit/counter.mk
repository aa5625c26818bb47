$(UNIT)/counter_test: $(call unit_objects,$(filter shim/%,$(TOOL_SOURCES)))
