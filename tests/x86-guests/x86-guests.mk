# `make test-x86-guests` runs the same files here and on emulated CPUs under another kernel, and
# compares the totals. `assemble` lays the files out, `measure` runs them, and `boot` does so in a guest.
X86_GUESTS := $(BUILD)/x86-guests
X86_GUEST_NAMES := intel amd old

.PHONY: test-x86-guests x86-guest-files x86-guest-tools $(X86_GUEST_NAMES:%=x86-guest-%)
ifeq ($(ARCHITECTURE),x86_64)
test-x86-guests: $(X86_GUEST_NAMES:%=x86-guest-%)
endif
test-x86-guests: all
	@BUILD=$(abspath $(BUILD)) tests/run tests/x86-guests/totals.bats

$(X86_GUEST_NAMES:%=x86-guest-%): x86-guest-%: x86-guest-files
	tests/x86-guests/boot $(X86_GUESTS) $*

x86-guest-files: all $(X86_GUESTS)/system/kernel
	tests/x86-guests/assemble $(X86_GUESTS) $(BUILD)/libdetshim.so $(LIBRARY_FOLDER)

$(X86_GUESTS)/system/kernel: tests/arm64/fetch | x86-guest-tools
	GUEST_ARCHITECTURE=amd64 tests/arm64/fetch $(@D)

x86-guest-tools:
	@$(MANAGE_PACKAGES) install tests/packages/optional-x86-guests.txt
