use criterion::{criterion_group, criterion_main, BatchSize, BenchmarkId, Criterion};
use std::time::Duration;
use suite::*;

fn benchmarks(criterion: &mut Criterion) {
    #[cfg(feature = "crowded")]
    let _fixture = {
        criterion.bench_function("added", |bencher| bencher.iter(allocate_blocks));
        fragment_heap()
    };
    criterion.bench_function("heap", |bencher| bencher.iter(allocate_blocks));
    criterion.bench_function("growing", |bencher| bencher.iter(growing_loop));
    criterion.bench_function("steady (a+b)", |bencher| {
        spin(100000);
        bencher.iter(|| spin(1000))
    });
    criterion.bench_function("steady_batched", |bencher| {
        bencher.iter_batched(allocate_blocks, |_| spin(1000), BatchSize::PerIteration)
    });
    criterion.bench_function("elsewhere_thread", |bencher| {
        bencher.iter(|| std::thread::spawn(|| spin(1000000)).join())
    });
    criterion.bench_function("custom", |bencher| {
        bencher.iter_custom(|iterations| {
            spin(1000 * iterations);
            Duration::from_nanos(iterations)
        })
    });
    criterion.bench_function("slow", |bencher| {
        bencher.iter(|| std::thread::sleep(Duration::from_millis(400)))
    });
    criterion.bench_function("wants_variable", |bencher| {
        std::env::var("SUITE_INPUT").unwrap();
        bencher.iter(|| spin(1000))
    });
    let mut group = criterion.benchmark_group("rounds");
    group.warm_up_time(Duration::from_nanos(1));
    for rounds in [1000, 3000] {
        group.bench_with_input(BenchmarkId::from_parameter(rounds), &rounds, |bencher, &rounds| {
            bencher.iter(|| spin(rounds))
        });
    }
}

criterion_group!(all, benchmarks);
criterion_main!(all);
