$(UNIT)/text_test: $(call unit_objects,shim/base/text.c)
