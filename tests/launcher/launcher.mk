# Programs that ignore LD_PRELOAD, for tests/end-to-end/static.bats: PROGRAM.KIND is that test program
# linked in one of these ways.
ifeq ($(ARCHITECTURE),x86_64)
LINKED_static = $(CC) -static
LINKED_static-pie = $(CC) -static-pie
LINKED_musl = musl-gcc
LINKED_musl-static = musl-gcc -static

define unpreloadable
TEST_INPUTS += $(PROGRAMS)/$(1).$(2)
$(PROGRAMS)/$(1).$(2): tests/programs/$(1).c | check-test-packages
	$$(call build_program,$(LINKED_$(2)) $(COMMON_FLAGS))
endef
$(foreach program,surroundings markers,$(foreach kind,static static-pie musl musl-static,\
	$(eval $(call unpreloadable,$(program),$(kind)))))
endif
