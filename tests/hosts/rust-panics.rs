//! Panics through allocating frames, on the main thread and on another, after taking a backtrace.
//! Every panic must be caught and every value dropped once.
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

static DROPPED: AtomicUsize = AtomicUsize::new(0);

struct Guard(String);

impl Drop for Guard {
    fn drop(&mut self) {
        DROPPED.fetch_add(self.0.clone().len(), Ordering::Relaxed);
    }
}

fn descend(depth: usize) {
    let _guard = Guard("x".to_string());
    if depth == 0 {
        panic!("at depth {}", depth);
    }
    descend(depth - 1);
}

fn main() {
    panic::set_hook(Box::new(|_| drop(std::backtrace::Backtrace::force_capture())));
    for _ in 0..20 {
        assert!(panic::catch_unwind(|| descend(9)).is_err());
        assert!(thread::spawn(|| descend(9)).join().is_err());
    }
    assert_eq!(DROPPED.load(Ordering::Relaxed), 400);
    println!("ok");
}
