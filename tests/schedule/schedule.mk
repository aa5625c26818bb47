# `make test-schedule [RUNS=10]` checks that real programs with threads and processes repeat while
# every core is busy, and that every host passes when it takes turns. It takes about half an hour.

RUNS ?= 10

.PHONY: test-schedule
test-schedule: all test-inputs
	@BUILD=$(abspath $(BUILD)) RUNS=$(RUNS) tests/run $(wildcard tests/schedule/*.bats)
