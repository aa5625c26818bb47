# Tests of the event parser, `stat`, `events` and DETSHIM_EVENTS.

EVENT_DEVICES := $(BUILD)/tests/events/devices
EVENT_PARSER = $(call unit_objects,$(filter shim/%,$(TOOL_SOURCES)))

$(EVENT_DEVICES): tests/events/make-devices
	$< $@
TEST_INPUTS += $(EVENT_DEVICES)

$(UNIT)/event_parser_test: $(EVENT_PARSER) $(call unit_objects,tools/perf/names/libpfm.c \
	$(addprefix tools/base/,memory.c message.c unicode.c)) \
	| $(EVENT_DEVICES)
$(UNIT)/event_parser_test: UNIT_LIBRARIES := -lpfm -liberty

$(UNIT)/event_figures_test: $(EVENT_PARSER) \
	$(call unit_objects,$(addprefix tools/perf/measure/,plan.c ratios.c) tools/analysis/topdown.c) \
	| $(EVENT_DEVICES)
$(UNIT)/event_figures_test: UNIT_LIBRARIES := -liberty

$(PROGRAMS)/event-load-static: tests/programs/event-load.c | check-test-packages
	$(call build_program,$(CC) $(COMMON_FLAGS) -static)
TEST_INPUTS += $(PROGRAMS)/event-load-static
$(PROGRAMS)/event-spin: PROGRAM_FLAGS += -static -nostartfiles -fno-stack-protector
ARM64_INPUTS += tests/programs/event-load tests/programs/event-regions
