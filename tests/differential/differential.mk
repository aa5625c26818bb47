ifeq ($(ARCHITECTURE),x86_64)
TEST_INPUTS += $(BUILD)/tests/differential/generate_x86_64 $(BUILD)/tests/differential/run_x86_64.o
endif

$(BUILD)/tests/differential/%.o: tests/differential/%.c | check-test-packages
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(PROGRAM_FLAGS) -c $< -o $@
