# The commands that the manual shows. `make demo` runs those of the README.

.PHONY: demo
demo: all | check-demo-packages
	@rm -rf $(BUILD)/demo
	@BUILD=$(abspath $(BUILD)) tests/manual/follow.py --show --folder $(BUILD)/demo README.md
