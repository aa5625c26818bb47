use rayon::prelude::*;

fn main() {
    let mut words: Vec<String> =
        (0..200_000u64).into_par_iter().map(|n| (n * n % 99_991).to_string()).collect();
    words.par_sort();
    println!("{}", words.par_iter().map(String::len).sum::<usize>());
}
