# Tests of the event parser, `stat`, `events` and DETSHIM_EVENTS.

EVENT_DEVICES := $(BUILD)/tests/events/devices
EVENT_PARSER := $(call unit_objects,shim/base/text.c shim/base/system.c \
	$(addprefix shim/counter/,event.c event_command.c event_devices.c event_layout.c event_list.c \
	event_names.c event_open.c event_terms.c topdown.c cpu_$(ARCHITECTURE).c))

$(EVENT_DEVICES): tests/events/make-devices
	$< $@
TEST_INPUTS += $(EVENT_DEVICES)

$(UNIT)/event_parser_test: $(EVENT_PARSER) $(call unit_objects,tools/events/library.c) \
	| $(EVENT_DEVICES)
$(UNIT)/event_parser_test: UNIT_LIBRARIES := -lpfm -liberty
