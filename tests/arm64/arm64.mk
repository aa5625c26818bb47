# `make test-arm64` cross-builds detshim, runs it on a real Linux kernel under QEMU, and checks here
# what it recorded there.
#
#   guest/*.sh       run in two guests that count instructions exactly; see `init` and `boot`
#   hosts/*.sh       run in a third, whose timer ticks more often
#   uncounted/*.sh   run in a guest that has two CPUs and no instruction counter
#   *.bats           assert on the folders that those scripts leave in $GUESTS/GUEST/SCRIPT
#   programs/*.c     are built for the guests, and so is all that ARM64_INPUTS names

ARM64 := $(BUILD)/arm64
ARM64_SYSROOT := $(abspath $(ARM64)/system/sysroot)
ARM64_GUESTS := hosts max cortex-a57 uncounted
ARM64_TESTS := $(wildcard tests/arm64/*.bats)
ARM64_PACKAGES = busybox-static libstdc++6 $(shell awk '/-dev/ && !/@x86_64/ { print $$1 }' tests/packages/build.txt)
ARM64_SOURCES := $(addprefix tests/programs/,counted.c marked-functions.cc built-in-allocator.cc) \
	$(filter-out %_x86_64.c %_x86_64.cc,\
	$(wildcard tests/arm64/programs/*.c tests/hosts/*.c tests/hosts/*.cc))
ARM64_INPUTS += $(basename $(ARM64_SOURCES)) \
	$(addsuffix .so,$(basename $(call sources_with,^.ifdef PLUGIN,$(ARM64_SOURCES))))

ifeq ($(ARCHITECTURE),aarch64)
$(PROGRAMS)/marked-functions: PROGRAM_FLAGS += -mbranch-protection=standard
# It unwinds from wherever a timer finds it, and the linker's stubs have no unwind information.
$(HOSTS)/handlers-fork-and-switch-stacks: PROGRAM_FLAGS += -fno-plt
endif
$(BUILD)/tests/arm64/programs/stacks: PROGRAM_FLAGS += -O2 -mbranch-protection=standard

.PHONY: test-arm64 arm64-build arm64-tools $(ARM64_GUESTS:%=arm64-guest-%)
test-arm64: all $(ARM64_GUESTS:%=arm64-guest-%)
	@BUILD=$(abspath $(BUILD)) tests/run $(ARM64_TESTS)

$(ARM64_GUESTS:%=arm64-guest-%): arm64-guest-%: arm64-build
	tests/arm64/boot $(ARM64) $*

arm64-build: $(ARM64)/system/kernel
	$(MAKE) BUILD=$(ARM64) CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_SYSROOT)' \
		CXX='aarch64-linux-gnu-g++ --sysroot=$(ARM64_SYSROOT)' \
		LIBRARY_FOLDER=/usr/lib/aarch64-linux-gnu/ all $(ARM64_INPUTS:%=$(ARM64)/%)

$(ARM64)/system/kernel: tests/arm64/fetch tests/packages/build.txt | arm64-tools
	tests/arm64/fetch $(@D) $(ARM64_PACKAGES)

arm64-tools:
	@$(MANAGE_PACKAGES) install tests/packages/optional-arm64.txt
