READER_BASE := $(addprefix tools/base/,memory.c unicode.c) shim/common/text.c
READER_UNITS := $(addprefix $(UNIT)/,text_output_test number_map_test line_matching_test)

$(READER_UNITS): $(call unit_objects,$(READER_BASE))
$(READER_UNITS): UNIT_LIBRARIES := -liberty -lm
$(UNIT)/text_output_test: $(call unit_objects,tools/render/shorten.c tools/base/numbers.c)
$(UNIT)/number_map_test: $(call unit_objects,tools/base/number_map.c)
$(UNIT)/line_matching_test: $(call unit_objects,tools/analysis/line_matching.c tools/base/number_map.c)
