# `make test-systems` runs the library as built here against other releases of what it depends on:
# glibc 2.28, libunwind 1.3, jemalloc 5.3.1 and a newer linker. micromamba fetches them from
# conda-forge; without it the tests skip.

SYSTEMS := $(BUILD)/systems
SYSTEM_PACKAGES := sysroot_linux-64=2.28 kernel-headers_linux-64=4.18 libunwind=1.3.1 \
	libgcc=14 libjemalloc=5.3.1 ld_impl_linux-64=2.46.1
LOCAL_LIBRARIES_SHIM := $(BUILD)/tests/systems/libdetshim.so
TEST_INPUTS += $(LOCAL_LIBRARIES_SHIM)

# It looks for libunwind and Zydis in the program's working directory first.
$(LOCAL_LIBRARIES_SHIM): private SHIM_FLAGS += -ULIBRARY_FOLDER -DLIBRARY_FOLDER='"/proc/self/cwd/"'
$(LOCAL_LIBRARIES_SHIM): shim/base/library.c $(BUILD)/libdetshim.so
	@mkdir -p $(@D)
	$(call link_altered_shim,$<)

$(SYSTEMS)/fetched: tests/systems/systems.mk
	rm -rf $(@D)
	micromamba create -q -y --no-deps --override-channels -c conda-forge -p $(abspath $(@D)) \
		$(SYSTEM_PACKAGES)
	touch $@

CAN_FETCH_SYSTEMS = $(and $(filter x86_64,$(ARCHITECTURE)),$(shell command -v micromamba))

.PHONY: test-systems
test-systems: all test-inputs $(if $(CAN_FETCH_SYSTEMS),$(SYSTEMS)/fetched)
	@BUILD=$(abspath $(BUILD)) tests/run $(wildcard tests/systems/*.bats)
