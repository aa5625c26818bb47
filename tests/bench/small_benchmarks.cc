/* A suite in which starting a benchmark costs far more than running it. */
#include <algorithm>
#include <benchmark/benchmark.h>
#include <string>
#include <vector>

#ifndef BENCHMARKS
#define BENCHMARKS 200
#endif

static void sort_words(benchmark::State &state)
{
    for ([[maybe_unused]] auto iteration : state) {
        std::vector<std::string> words(static_cast<size_t>(state.range(0)));
        for (size_t index = 0; index < words.size(); index++)
            words[index] = std::to_string(index * 2654435761U % 1000003);
        std::sort(words.begin(), words.end());
        benchmark::DoNotOptimize(words);
    }
}
BENCHMARK(sort_words)->DenseRange(1, BENCHMARKS);

BENCHMARK_MAIN();
