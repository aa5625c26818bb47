# `make test-install` builds detshim afresh several times, which takes some minutes: from a clone,
# from the tarball, and with other compilers and flags.

.PHONY: test-install
test-install: all test-inputs
	@BUILD=$(abspath $(BUILD)) tests/run $(wildcard tests/install/*.bats)
