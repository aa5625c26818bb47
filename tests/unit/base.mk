$(UNIT)/text_test: $(call unit_objects,shim/common/text.c)
