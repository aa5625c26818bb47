#include "tests/harnesses/work.h"

#include <benchmark/benchmark.h>
#include <condition_variable>
#include <mutex>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define EACH_ITERATION(state) for ([[maybe_unused]] auto iteration : (state))

static void heap(benchmark::State &state)
{
    EACH_ITERATION(state)
    {
        allocate_blocks();
    }
}

#ifdef CROWDED
BENCHMARK(heap)->Name("added");
#endif
BENCHMARK(heap);

/* Its count tells where its blocks are. */
static void addresses(benchmark::State &state)
{
    EACH_ITERATION(state)
    {
        for (size_t size = 8; size < 400; size += 16) {
            void *const block = malloc(size);
            spin(1 + reinterpret_cast<uintptr_t>(block) % 251);
            free(block);
        }
    }
}
BENCHMARK(addresses);
BENCHMARK(addresses)->Threads(2);

static void growing(benchmark::State &state)
{
    EACH_ITERATION(state)
    {
        growing_loop();
    }
}
BENCHMARK(growing);

static void copy(benchmark::State &state)
{
    const std::string text(static_cast<size_t>(state.range(0)), 'x');
    EACH_ITERATION(state)
    {
        std::string other(text);
        benchmark::DoNotOptimize(other);
    }
    state.SetComplexityN(state.range(0));
}
BENCHMARK(copy)->Arg(8)->Arg(512)->Complexity();

/* Each benchmark from here on spins for 2,000 instructions an iteration, unless it says more. */
static void steady(benchmark::State &state)
{
    spin(100000);
    EACH_ITERATION(state)
    {
        spin(1000);
    }
    spin(100000);
}
BENCHMARK(steady);
BENCHMARK(steady)->Threads(3);
BENCHMARK(steady)->MinTime(100);
BENCHMARK(steady)->Iterations(7);
BENCHMARK(steady)->Repetitions(1);
BENCHMARK(steady)->Repetitions(3)->ComputeStatistics("first", [](const std::vector<double> &times) {
    return times[0];
});
BENCHMARK(steady)->Name("steady<a[1], (b|c)*>");

static void paused(benchmark::State &state)
{
    EACH_ITERATION(state)
    {
        state.PauseTiming();
        allocate_blocks();
        state.ResumeTiming();
        spin(1000);
    }
}
BENCHMARK(paused);

static void batch(benchmark::State &state)
{
    while (state.KeepRunningBatch(100))
        spin(100000);
}
BENCHMARK(batch);

static void lazy(benchmark::State &state)
{
    static bool ready;
    EACH_ITERATION(state)
    {
        spin(ready ? 1000 : 1000000);
        ready = true;
    }
}
BENCHMARK(lazy);

/* These three have 2,000,000 instructions an iteration done elsewhere. */
static void elsewhere_thread(benchmark::State &state)
{
    EACH_ITERATION(state)
    {
        std::thread([] { spin(1000000); }).join();
    }
}
BENCHMARK(elsewhere_thread);

static void elsewhere_child(benchmark::State &state)
{
    EACH_ITERATION(state)
    {
        if (fork() == 0) {
            spin(1000000);
            _exit(0);
        }
        wait(nullptr);
    }
}
BENCHMARK(elsewhere_child);

/* The worker starts before the loop, and has work before and after it too. */
static void elsewhere_pool(benchmark::State &state)
{
    std::mutex mutex;
    std::condition_variable changed;
    enum { IDLE, ASKED, DISMISSED } stage = IDLE;
    std::thread worker([&] {
        std::unique_lock<std::mutex> lock(mutex);
        for (; changed.wait(lock, [&] { return stage != IDLE; }), stage == ASKED; stage = IDLE) {
            spin(1000000);
            changed.notify_all();
        }
    });
    const auto ask = [&](decltype(stage) next) {
        std::unique_lock<std::mutex> lock(mutex);
        stage = next;
        changed.notify_all();
        changed.wait(lock, [&] { return stage != ASKED; });
    };
    ask(ASKED);
    EACH_ITERATION(state)
    {
        ask(ASKED);
    }
    ask(ASKED);
    ask(DISMISSED);
    worker.join();
}
BENCHMARK(elsewhere_pool);

static void wants_variable(benchmark::State &state)
{
    if (!getenv("SUITE_INPUT"))
        state.SkipWithError("SUITE_INPUT is not set");
    EACH_ITERATION(state)
    {
        spin(1000);
    }
}
BENCHMARK(wants_variable);

BENCHMARK_MAIN();
