# `make bench` measures everything, which is slow because of Valgrind. BENCH chooses a part:
#     make bench BENCH="--sections counting further --workloads perl awk --no-cachegrind --repeats 1"
#     make bench BENCH="--sections speed --targets builds processes --no-cachegrind"

.PHONY: bench rustc-noise
bench: all $(BUILD)/tests/bench/cost $(BUILD)/tests/bench/threads | check-bench-packages
	@BUILD=$(abspath $(BUILD)) python3 -B tests/bench/bench.py $(BENCH)

rustc-noise: all
	@BUILD=$(abspath $(BUILD)) tests/bench/rustc-noise $(RUNS)
