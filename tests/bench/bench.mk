# `make bench` measures everything, which takes half an hour. BENCH chooses a part:
#     make bench BENCH="--sections counting further --workloads perl awk --no-cachegrind --repeats 1"

.PHONY: bench demo rustc-noise
bench: all $(BUILD)/tests/bench/cost $(BUILD)/tests/bench/threads | check-bench-packages
	@BUILD=$(abspath $(BUILD)) python3 -B tests/bench/bench.py $(BENCH)

rustc-noise: all
	@BUILD=$(abspath $(BUILD)) tests/bench/rustc-noise $(RUNS)

demo: all | check-demo-packages
	@rm -rf $(BUILD)/demo
	$(BUILD)/detshim run -n 5 -o $(BUILD)/demo --no-report -- \
		sqlite3 :memory: '.output /dev/null' '.read tests/workloads/index.sql'
	@echo
	$(BUILD)/detshim report $(BUILD)/demo/0001
	@echo
	$(BUILD)/detshim aggregate $(BUILD)/demo
