// SPDX-License-Identifier: MIT
//! Counts what a loop costs. Build with: rustc --edition 2024 -O pmu_read.rs

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::hint::black_box;

#[link(name = "hwtell")]
unsafe extern "C" {
    fn hwtell_pmu_open(pmu: *mut *mut c_void, events: *const c_char, flags: c_uint) -> c_int;
    fn hwtell_pmu_read_ordered(pmu: *const c_void, count: *mut u64, n: c_uint) -> c_int;
    fn hwtell_pmu_close(pmu: *mut c_void) -> c_int;
    safe fn hwtell_pmu_strerror(err: c_int) -> *const c_char;
}

fn check(status: c_int) -> Result<(), String> {
    if status >= 0 {
        return Ok(());
    }
    // SAFETY: the text lasts until this thread's next call into the library.
    Err(unsafe { CStr::from_ptr(hwtell_pmu_strerror(status)) }.to_string_lossy().into())
}

/// The raw pointer keeps this from being `Send`: a handle belongs to one thread.
struct Counters(*mut c_void);

impl Counters {
    fn open(events: &CStr) -> Result<Self, String> {
        let mut pmu = std::ptr::null_mut();
        // SAFETY: both pointers are valid for the call.
        check(unsafe { hwtell_pmu_open(&mut pmu, events.as_ptr(), 0) })?;
        Ok(Self(pmu))
    }

    fn read<const N: usize>(&self) -> Result<[u64; N], String> {
        let mut counts = [0; N];
        // SAFETY: the handle is open, and there is room for N counts.
        check(unsafe { hwtell_pmu_read_ordered(self.0, counts.as_mut_ptr(), N as c_uint) })?;
        Ok(counts)
    }
}

impl Drop for Counters {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not used again.
        unsafe { hwtell_pmu_close(self.0) };
    }
}

fn main() -> Result<(), String> {
    let counters = Counters::open(c"cycles,instructions")?;
    for size in [10_000_u64, 100_000] {
        let before: [u64; 2] = counters.read()?;
        black_box((0..size).map(black_box).sum::<u64>());
        let after: [u64; 2] = counters.read()?;
        let (cycles, instructions) = (after[0] - before[0], after[1] - before[1]);
        println!("{size} numbers: {cycles} cycles, {instructions} instructions");
    }
    Ok(())
}
