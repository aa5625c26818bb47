# The commands that the manual shows. `make demo` runs those of the README.

.PHONY: demo test-manual
test-manual: all | check-test-packages
	@BUILD=$(abspath $(BUILD)) tests/run tests/manual/pages.bats

demo: all | check-demo-packages
	@rm -rf $(BUILD)/demo
	@BUILD=$(abspath $(BUILD)) tests/manual/follow.py --show --folder $(BUILD)/demo README.md
