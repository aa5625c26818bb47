# `make test-harnesses` checks `detshim bench` on each harness that it knows.

.PHONY: test-harnesses
test-harnesses: all
	@BUILD=$(abspath $(BUILD)) tests/run tests/harnesses/harnesses.bats
