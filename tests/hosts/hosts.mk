# `make repeat-hosts [TIMES=200] [COUNTERS=...] [REPEATED_HOSTS=...]` runs each host whose outcome
# could depend on timing, which is every one with a thread or a timer, many times over.

TIMES ?= 200
REPEATED_HOSTS = $(basename $(notdir $(call sources_with,thread_create\|thrd_create\|tick_every\|itimer\|clone,\
	$(filter tests/hosts/%,$(PROGRAM_SOURCES)))))

.PHONY: repeat-hosts
repeat-hosts: $(BUILD)/libdetshim.so test-inputs
	@tests/hosts/repeat $(TIMES) $(REPEATED_HOSTS:%=$(HOSTS)/%)

# Their stacks have no room for the dynamic linker, which saves every vector register there.
$(HOSTS)/alternate-stack $(HOSTS)/coroutines-change-threads: PROGRAM_FLAGS += -Wl,-z,now
