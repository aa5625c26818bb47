// rustc -O -g markers.rs && detshim run -- ./markers

/// Markers that do nothing without the shim. Copy this module; it needs no crate.
mod detshim {
    use std::ffi::CString;
    use std::marker::PhantomData;
    use std::os::raw::{c_char, c_void};

    type Marker = Option<unsafe extern "C" fn(name: *const c_char)>;

    extern "C" {
        fn dlsym(handle: *mut c_void, symbol: *const c_char) -> Marker;
    }

    fn find(symbol: &[u8]) -> Marker {
        // A null handle is RTLD_DEFAULT, which searches preloaded libraries too.
        unsafe { dlsym(std::ptr::null_mut(), symbol.as_ptr().cast()) }
    }

    /// Made ahead of the work, so that looking up and allocating are in no region.
    pub struct Name {
        text: CString,
        begin: Marker,
        end: Marker,
        mark: Marker,
    }

    /// A region that ends when it is dropped. The pointer type keeps it on its thread.
    #[must_use]
    pub struct Scope<'a>(&'a Name, PhantomData<*const ()>);

    impl Name {
        pub fn new(text: &str) -> Name {
            Name {
                text: CString::new(text).expect("a name has no NUL"),
                begin: find(b"detshim_begin\0"),
                end: find(b"detshim_end\0"),
                mark: find(b"detshim_mark\0"),
            }
        }

        pub fn scope(&self) -> Scope<'_> {
            self.call(self.begin);
            Scope(self, PhantomData)
        }

        pub fn mark(&self) {
            self.call(self.mark);
        }

        fn call(&self, marker: Marker) {
            if let Some(marker) = marker {
                unsafe { marker(self.text.as_ptr()) }
            }
        }
    }

    impl Drop for Scope<'_> {
        fn drop(&mut self) {
            self.0.call(self.0.end);
        }
    }
}

fn main() {
    let [work, filled, sort] = ["work", "filled", "sort"].map(detshim::Name::new);
    let _work = work.scope();
    let mut numbers: Vec<u32> = Vec::new();
    for _ in 0..3 {
        numbers = (0..1000).map(|at| at * 7919 % 1000).collect();
        filled.mark();
        let _sort = sort.scope();
        numbers.sort();
    }
    println!("{}", numbers[999]);
}
