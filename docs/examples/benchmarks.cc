// c++ -O2 -g benchmarks.cc -o benchmarks -lbenchmark && detshim bench -- ./benchmarks
#include <benchmark/benchmark.h>

#include <numeric>
#include <string>
#include <vector>

#ifndef NUMBERS
#define NUMBERS 1000
#endif

static void BM_Copy(benchmark::State &state)
{
    const std::string text(state.range(0), 'x');
    for (auto _ : state) {
        std::string copy = text;
        benchmark::DoNotOptimize(copy);
    }
}
BENCHMARK(BM_Copy)->Arg(8)->Arg(512);

static void BM_Sum(benchmark::State &state)
{
    const std::vector<long> numbers(NUMBERS, 1);
    for (auto _ : state) {
        long sum = std::accumulate(numbers.begin(), numbers.end(), 0L);
        benchmark::DoNotOptimize(sum);
    }
}
BENCHMARK(BM_Sum);

BENCHMARK_MAIN();
