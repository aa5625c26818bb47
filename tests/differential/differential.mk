ifeq ($(ARCHITECTURE),x86_64)
OTHER_VENDOR := $(BUILD)/tests/differential/other-vendor
TEST_INPUTS += $(BUILD)/tests/differential/generate_x86_64 $(BUILD)/tests/differential/run_x86_64.o \
	$(OTHER_VENDOR)/libdetshim.so

# The translator's lookups and checks differ between AMD and Intel. This library has the other vendor's.
$(OTHER_VENDOR)/libdetshim.so: shim/x86/emit.c $(SHIM_OBJECTS)
	@mkdir -p $(@D)
	@sed 's/vendor == signature_AMD_ebx/vendor != signature_AMD_ebx/' $< >$(@D)/emit.c
	@! cmp -s $< $(@D)/emit.c || { echo "$< no longer tests the vendor in that way" >&2; false; }
	$(call link_altered_shim,$(@D)/emit.c)
endif

$(BUILD)/tests/differential/%.o: tests/differential/%.c | check-test-packages
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(PROGRAM_FLAGS) -c $< -o $@
