# The preloaded library. Files named *_x86_64.* and *_aarch64.* are built for that machine alone,
# and the translator for x86-64 alone.

OTHER_ARCHITECTURE := $(filter-out $(ARCHITECTURE),x86_64 aarch64)
SHIM_SOURCES := $(wildcard $(foreach folder,hooks shim shim/* shim/*/*,$(folder)/*.c $(folder)/*.S))
SHIM_SOURCES := $(filter-out %_$(OTHER_ARCHITECTURE).c %_$(OTHER_ARCHITECTURE).S,$(SHIM_SOURCES))
ifneq ($(ARCHITECTURE),x86_64)
SHIM_SOURCES := $(filter-out shim/x86/% shim/translate/% shim/schedule/% shim/record/profile/%,\
	$(SHIM_SOURCES)) shim/schedule/account.c shim/schedule/tasks.c
endif
SHIM_OBJECTS := $(SHIM_SOURCES:%=$(BUILD)/shim-objects/%.o)

# These follow CFLAGS because the shim is wrong without them. It runs between any two of the
# program's instructions, so it leaves vector registers alone; it runs on threads whose TLS it
# does not own, so it has no stack protector; and it calls nothing in libc.
SHIM_FLAGS := -fPIC -fvisibility=hidden -ftls-model=initial-exec -mgeneral-regs-only \
	-fno-stack-protector -U_FORTIFY_SOURCE -fasynchronous-unwind-tables -fno-strict-aliasing \
	-fno-lto -DLIBRARY_FOLDER='"$(LIBRARY_FOLDER)"' -DMACHINE='"$(MACHINE)"'
SHIM_FLAGS += $(if $(filter aarch64,$(ARCHITECTURE)),-mno-outline-atomics,-fcf-protection=none)
# `make CHECKED=1` compiles the assertions in; see shim/base/assert.h.
SHIM_FLAGS += $(if $(CHECKED),-DCHECKED=1)
# Where libunwind and Zydis are looked for first when the shim starts.
LIBRARY_FOLDER ?= $(dir $(realpath $(shell $(CC) -print-file-name=libunwind-$(ARCHITECTURE).so)))

$(BUILD)/shim-objects/%.o: % | check-build-packages
	@mkdir -p $(@D)
	$(call brief,compile) $(CC) $(COMMON_FLAGS) $(CPPFLAGS) $(CFLAGS) $(SHIM_FLAGS) \
		$(DEPENDENCY_FLAGS) -c $< -o $@

# Every process pays for each mapping and each touched page of the shim. So its code and constants are
# one segment, and sorting by name moves the variables that are marked SPARSE to the end.
SHIM_LINK_FLAGS := -shared -nostartfiles -Wl,-soname,libdetshim.so \
	$(if $(filter x86_64,$(ARCHITECTURE)),-e entry_point) \
	-Wl,-z,initfirst,-z,now,-z,defs,-z,nodelete,-z,noexecstack,-Bsymbolic,--build-id \
	-Wl,-z,noseparate-code,--sort-section=name \
	-Wl,--version-script=shim/exports.map -Wl,--exclude-libs,ALL -liberty

$(BUILD)/libdetshim.so: $(SHIM_OBJECTS) shim/exports.map
	$(call brief,link) $(CC) $(CFLAGS) $(LDFLAGS) $(SHIM_OBJECTS) $(SHIM_LINK_FLAGS) -o $@

.PHONY: check-build-packages
-include $(SHIM_OBJECTS:.o=.d)
