//! What the suites in Rust measure; see work.h. The features choose the variants.

/// Two instructions a round.
#[inline(always)]
pub fn spin(rounds: u64) {
    unsafe { std::arch::asm!("2: dec {0}", "jnz 2b", inout(reg) rounds => _) }
}

#[inline(never)]
pub fn growing_loop() {
    spin(if cfg!(feature = "longer") { 1500 } else { 1000 })
}

#[inline(never)]
pub fn allocate_blocks() {
    let mut blocks: [Vec<u8>; 30] = std::array::from_fn(|i| Vec::with_capacity(600 + 100 * i));
    for i in 0..30 {
        unsafe { std::arch::asm!("/* {0} */", in(reg) blocks[i * 7 % 30].as_ptr()) }
        blocks[i * 7 % 30] = Vec::new();
    }
}

pub fn fragment_heap() -> Vec<Vec<u8>> {
    let blocks: Vec<_> = (0..200).map(|i| vec![1; 40 + 23 * i]).collect();
    blocks.into_iter().step_by(2).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(feature = "crowded")]
    #[test]
    fn added() {
        std::mem::forget(fragment_heap());
    }

    #[test]
    fn heap() {
        allocate_blocks()
    }

    #[test]
    fn growing() {
        growing_loop()
    }

    #[test]
    fn steady() {
        spin(1000)
    }

    #[test]
    fn elsewhere_thread() {
        std::thread::spawn(|| spin(1000000)).join().unwrap()
    }

    #[test]
    fn hashes() {
        let set: std::collections::HashSet<u32> = (0..500).collect();
        assert_eq!(set.len(), 500);
    }

    #[test]
    fn wants_variable() {
        std::env::var("SUITE_INPUT").unwrap();
    }

    #[test]
    fn starts_as_under_cargo() {
        assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "suite");
        assert!(std::path::Path::new("Cargo.toml").exists());
    }

    #[test]
    #[ignore]
    fn never() {
        panic!()
    }
}
