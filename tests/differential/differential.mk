# `make test-checked` runs the differential tests and the hosts on a shim with assertions, and
# `make test-profiled-hosts` the hosts under that shim with DETSHIM_PROFILE=paths.

CHECKED_TESTS := $(patsubst %,tests/end-to-end/%.bats,differential exact-counts hosts probes profile-recording)

.PHONY: test-checked test-profiled-hosts test-libraries
test-profiled-hosts: CHECKED_TESTS := tests/end-to-end/hosts.bats
test-profiled-hosts: export HOST_PROFILE := paths
test-checked test-profiled-hosts: all test-inputs
	@$(MAKE) CHECKED=1 BUILD=$(BUILD)/checked test-libraries
	@BUILD=$(abspath $(BUILD)) LIBRARIES=$(abspath $(BUILD))/checked tests/run $(CHECKED_TESTS)
test-libraries: $(BUILD)/libdetshim.so

ifeq ($(ARCHITECTURE),x86_64)
DIFFERENTIAL := $(BUILD)/tests/differential
OTHER_VENDOR := $(DIFFERENTIAL)/other-vendor
ALTERED_LIBRARIES := $(patsubst %,$(DIFFERENTIAL)/%/libdetshim.so,eager other-vendor probed \
	far-deadlines miscounting)
TEST_INPUTS += $(addprefix $(DIFFERENTIAL)/,generate_x86_64 run_x86_64.o answered-calls_x86_64 \
	overtaken-stops_x86_64) $(ALTERED_LIBRARIES)
test-libraries: $(ALTERED_LIBRARIES)

$(DIFFERENTIAL)/far-deadlines/libdetshim.so: CLIENT_FLAGS := -DDEADLINE_DISTANCE=200
$(DIFFERENTIAL)/probed/libdetshim.so $(DIFFERENTIAL)/far-deadlines/libdetshim.so: \
		tests/differential/probe_client_x86_64.c $(SHIM_OBJECTS)
	@mkdir -p $(@D)
	$(call link_altered_shim,$<) -DCHECKED=1 $(CLIENT_FLAGS) -Wl,--wrap=translate_start

# This library is wrong about the count at each branch, which an assertion must notice.
$(DIFFERENTIAL)/miscounting/libdetshim.so: shim/translate/build/branches.c $(SHIM_OBJECTS)
	@mkdir -p $(@D)
	@sed 's/^    switch (step->shape.kind) {/builder->state.ahead++; &/' $< >$(@D)/branches.c
	$(call link_altered_shim,$(@D)/branches.c) -DCHECKED=1

# This library write-protects writable code almost at once, however often it has been written.
$(DIFFERENTIAL)/eager/libdetshim.so: shim/translate/cache/write_protection.c $(SHIM_OBJECTS)
	@mkdir -p $(@D)
	@sed -E 's/(PER_SAMPLE|FIRST_THRESHOLD) = [0-9]+/\1 = 2/; s/MOST_DOUBLINGS = [0-9]+/MOST_DOUBLINGS = 1/' \
		$< >$(@D)/write_protection.c
	$(call link_altered_shim,$(@D)/write_protection.c) -DCHECKED=1

# The translator's lookups and checks differ between AMD and Intel. This library has the other vendor's.
$(OTHER_VENDOR)/libdetshim.so: shim/x86/emit.c $(SHIM_OBJECTS)
	@mkdir -p $(@D)
	@sed 's/vendor == signature_AMD_ebx/vendor != signature_AMD_ebx/' $< >$(@D)/emit.c
	@! cmp -s $< $(@D)/emit.c || { echo "$< no longer tests the vendor in that way" >&2; false; }
	$(call link_altered_shim,$(@D)/emit.c)
endif

$(BUILD)/tests/differential/%.o: tests/differential/%.c | check-test-packages
	@mkdir -p $(@D)
	$(call brief,compile) $(CC) $(COMMON_FLAGS) $(PROGRAM_FLAGS) -c $< -o $@
