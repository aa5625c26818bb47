# `make test-cpython` runs CPython's own tests of processes, files and time under the defusals that
# change what a program sees. It takes some minutes.

.PHONY: test-cpython
test-cpython: all test-inputs
	@BUILD=$(abspath $(BUILD)) tests/run tests/python/cpython.bats
