$(UNIT)/text_test: $(call unit_objects,shim/common/text.c)
$(UNIT)/common_forms_test_x86_64: $(call unit_objects,shim/x86/common_forms.c shim/x86/zydis.c \
	shim/common/text.c)
$(UNIT)/common_forms_test_x86_64: UNIT_LIBRARIES := -ldl
