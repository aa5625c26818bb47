# The model PMU: every C file in this folder; see model.h. To show that its tests can fail, each
# script in faults/ gives a library that is broken in one way.

ifeq ($(ARCHITECTURE),x86_64)
MODEL_PMU := $(BUILD)/tests/pmu/model-pmu
FAULTY := $(patsubst %.sed,$(BUILD)/%/libdetshim.so,$(wildcard tests/pmu/faults/*.sed))
FAULTY_SOURCES := shim/counter/hardware.c shim/pmu/perf.h
TEST_INPUTS += $(MODEL_PMU) $(FAULTY)
bench: $(MODEL_PMU) $(PROGRAMS)/counted

$(MODEL_PMU): $(call unit_objects,$(wildcard tests/pmu/*.c))
	@mkdir -p $(@D)
	$(call brief,link) $(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@

$(FAULTY): $(BUILD)/%/libdetshim.so: %.sed $(SHIM_OBJECTS)
	@mkdir -p $(@D)/shim/counter $(@D)/shim/pmu
	@for source in $(FAULTY_SOURCES); do sed -f $< $$source >$(@D)/$$source; done
	@test "$$(cat $(FAULTY_SOURCES))" != "$$(cd $(@D) && cat $(FAULTY_SOURCES))" || \
		{ echo "$< no longer changes anything" >&2; false; }
	$(call link_altered_shim,$(@D)/shim/counter/hardware.c)
endif
