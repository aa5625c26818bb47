ifeq ($(ARCHITECTURE),x86_64)
TEST_INPUTS += $(BUILD)/tests/oracles/single-step_x86_64
endif
