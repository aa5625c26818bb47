# `make fuzz` runs libFuzzer on the readers, under ASan and UBSan, for FUZZ_SECONDS. What it finds
# is kept in $(BUILD)/fuzz/. `make test` runs a short, seeded version where clang has libFuzzer.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
FUZZER := $(BUILD)/fuzz/readers
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_OBJECTS := $(patsubst %,$(BUILD)/fuzz/objects/%.o,tests/fuzz/readers.c shim/base/system.c \
	shim/base/text.c $(wildcard $(patsubst %,tools/%/*.c,base reader analysis output)))
FUZZ_RUNTIME := $(wildcard $(shell $(FUZZ_CC) --print-runtime-dir 2>/dev/null)/libclang_rt.fuzzer[-.]*)

$(BUILD)/fuzz/objects/%.o: %
	@mkdir -p $(@D)
	$(FUZZ_CC) $(COMMON_FLAGS) $(TOOL_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(FUZZER): $(FUZZ_OBJECTS)
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer $^ $(TOOL_LIBRARIES) -o $@

.PHONY: fuzz
fuzz: $(FUZZER) $(PROGRAMS)/write-trace $(BUILD)/detshim
	BUILD=$(abspath $(BUILD)) tests/fuzz/run $(BUILD)/fuzz/corpus -max_total_time=$(FUZZ_SECONDS)

ifneq ($(and $(FUZZ_RUNTIME),$(filter %/fuzz.bats,$(TESTS))),)
test: $(FUZZER)
endif

-include $(FUZZ_OBJECTS:.o=.d)
