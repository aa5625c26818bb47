# `make test-install` builds detshim afresh several times, which takes some minutes: from a clone,
# from the tarball, and with other compilers and flags.

.PHONY: test-install
test-install: all test-inputs
	@BUILD=$(abspath $(BUILD)) tests/run $(wildcard tests/install/*.bats)

# The examples are compiled, with warnings as errors, by tests/end-to-end/examples.bats.
.PHONY: lint-examples
lint: lint-examples
lint-examples: | check-lint-packages
	@$(CLANG_FORMAT) --dry-run --Werror docs/examples/*.c docs/examples/*.cc docs/examples/*/*.c
	@pyflakes3 docs/examples/*.py
