// SPDX-License-Identifier: GPL-2.0-only
//! Spins under a known stack, in a thread named "=rust".

#[inline(never)]
fn hot() -> u64 {
    let mut sum = 0u64;
    for i in 0..50_000_000 {
        unsafe { std::ptr::write_volatile(&mut sum, sum.wrapping_add(i)) };
    }
    sum
}

#[inline(never)]
fn outer() -> u64 {
    std::fs::write("/proc/thread-self/comm", "=rust").unwrap();
    let sum = hot();
    std::fs::write("/proc/thread-self/comm", "between").unwrap();
    sum
}

fn main() {
    assert!(std::thread::spawn(|| outer() + 1).join().unwrap() > 1);
}
