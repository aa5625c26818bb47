# `make lint` checks every file that changed since it last passed, and
# `make lint FILES="shim/common/text.c tests/run"` only those. A file that needs more flags gets them
# with
#     $(LINT)/PATH.passed: LINT_FLAGS += -DNAME

LINT := $(BUILD)/lint
CLANG ?= clang
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
GCC ?= gcc

ifneq ($(filter lint,$(MAKECMDGOALS)),)
FILES := $(shell find .ci $(wildcard hooks include shim tests tools) -type f)
LINT_SOURCES := $(filter %.c %.cc,$(FILES))
LINT_HEADERS := $(filter %.h,$(FILES))
LINT_JAVASCRIPT := $(filter %.js,$(FILES))
LINT_PYTHON := $(filter %.py,$(FILES))
LINT_ASSEMBLY := $(filter %.S,$(FILES))
LINT_SCRIPTS := $(sort $(filter %.bats %.bash,$(FILES)) \
	$(shell awk 'FNR == 1 && /^.!.*[\/ ](ba)?sh$$/ { print FILENAME } { nextfile }' $(FILES)))
-include $(wildcard $(LINT_SOURCES:%=$(LINT)/%.d))
endif

passed = $(1:%=$(LINT)/%.passed)

.PHONY: lint
lint: $(call passed,$(LINT_SOURCES) $(LINT_HEADERS) $(LINT_JAVASCRIPT) $(LINT_SCRIPTS) $(LINT_PYTHON))
	@tests/lint/check-layers docs/architecture.md $(LINT_SOURCES) $(LINT_HEADERS) $(LINT_ASSEMBLY)

$(LINT)/shim/%.c.passed $(LINT)/hooks/%.c.passed: LINT_FLAGS += $(SHIM_FLAGS)
$(LINT)/tools/%.c.passed: LINT_FLAGS += $(TOOL_FLAGS)

$(call passed,$(LINT_SOURCES)): $(LINT)/%.passed: % .clang-format .clang-tidy \
		| check-lint-packages check-test-packages
	@echo "lint $<" && mkdir -p $(@D)
	@$(CLANG_FORMAT) --dry-run --Werror $<
	@GCC='$(GCC)' CLANG='$(CLANG)' CLANG_TIDY='$(CLANG_TIDY)' tests/lint/check-source $< $@ \
		$(if $(filter %.cc,$<),$(COMMON_CXX_FLAGS),$(COMMON_FLAGS)) $(LINT_FLAGS)
	@touch $@

$(call passed,$(LINT_HEADERS) $(LINT_JAVASCRIPT)): $(LINT)/%.passed: % .clang-format | check-lint-packages
	@$(CLANG_FORMAT) --dry-run --Werror $<
	@mkdir -p $(@D) && touch $@

$(call passed,$(LINT_SCRIPTS)): $(LINT)/%.passed: % .shellcheckrc | check-lint-packages
	@echo "lint $<"
	@shellcheck $<
	@mkdir -p $(@D) && touch $@

$(call passed,$(LINT_PYTHON)): $(LINT)/%.passed: % | check-lint-packages
	@pyflakes3 $<
	@mkdir -p $(@D) && touch $@
