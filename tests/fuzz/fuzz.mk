# `make fuzz` runs libFuzzer on the readers, under ASan and UBSan, for FUZZ_SECONDS. What it finds
# is kept in $(BUILD)/fuzz/. `make test` runs a short, seeded version where clang has libFuzzer.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
FUZZER := $(BUILD)/fuzz/readers
FUZZ_FLAGS := -O0 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SOURCES := tests/fuzz/readers.c shim/common/text.c \
	$(wildcard $(patsubst %,tools/%*.c,base/ reader/*/ analysis/ render/ views/ export/ page/ perf/region_))
FUZZ_OBJECTS := $(FUZZ_SOURCES:%=$(BUILD)/fuzz/objects/%.o)
FUZZ_RUNTIME := $(wildcard $(shell $(FUZZ_CC) --print-runtime-dir 2>/dev/null)/libclang_rt.fuzzer[-.]*)

$(BUILD)/fuzz/objects/%.o: %
	@mkdir -p $(@D)
	$(call brief,compile) $(FUZZ_CC) $(COMMON_FLAGS) $(TOOL_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link \
		$(DEPENDENCY_FLAGS) -c $< -o $@

$(BUILD)/lint/tests/fuzz/readers.c.passed: LINT_FLAGS += $(TOOL_FLAGS)

# Whatever else those need comes from the ordinary build.
$(BUILD)/fuzz/rest.a: $(TOOL_OBJECTS)
	@mkdir -p $(@D) && rm -f $@
	$(call brief,link) $(AR) rcs $@ $^

$(FUZZER): $(FUZZ_OBJECTS) $(BUILD)/fuzz/rest.a
	$(call brief,link) $(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer $^ $(TOOL_LIBRARIES) -o $@

.PHONY: fuzz
fuzz: $(FUZZER) $(PROGRAMS)/write-trace $(BUILD)/detshim
	BUILD=$(abspath $(BUILD)) tests/fuzz/run $(BUILD)/fuzz/corpus -max_total_time=$(FUZZ_SECONDS)

ifneq ($(and $(FUZZ_RUNTIME),$(filter %/fuzz.bats,$(TESTS))),)
test: $(FUZZER)
endif

-include $(FUZZ_OBJECTS:.o=.d)
