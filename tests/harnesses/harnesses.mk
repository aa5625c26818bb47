# `make test-harnesses` checks `detshim bench` on each harness that it knows.

.PHONY: test-harnesses
test-harnesses: all
	@BUILD=$(abspath $(BUILD)) tests/run $(addprefix tests/harnesses/,pytest.bats rust.bats google.bats)

# The variants of helpers.bash, for tests/end-to-end/bench.bats.
SUITE_VARIANTS := $(addprefix $(BUILD)/tests/harnesses/,plain longer crowded)
TEST_INPUTS += $(SUITE_VARIANTS)
$(BUILD)/tests/harnesses/longer: PROGRAM_FLAGS += -DLONGER=500
$(BUILD)/tests/harnesses/crowded: PROGRAM_FLAGS += -DCROWDED
$(SUITE_VARIANTS): PROGRAM_LIBRARIES := -lbenchmark
$(SUITE_VARIANTS): tests/harnesses/google-benchmark.cc | check-test-packages
	$(call build_program,$(CXX) $(COMMON_CXX_FLAGS))
