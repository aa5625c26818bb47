# The model PMU: every C file in this folder; see model.h.

ifeq ($(ARCHITECTURE),x86_64)
MODEL_PMU := $(BUILD)/tests/pmu/model-pmu
TEST_INPUTS += $(MODEL_PMU)

$(MODEL_PMU): $(call unit_objects,$(wildcard tests/pmu/*.c))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@
endif
