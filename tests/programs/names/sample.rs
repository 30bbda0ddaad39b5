// SPDX-License-Identifier: GPL-2.0-only
// The label `probe` marks an address whose names the tests know.
#![no_std]

pub mod shop {
    pub struct Cart(pub u32);

    impl Cart {
        #[inline(always)]
        #[allow(named_asm_labels)]
        fn price(&self) -> u32 {
            unsafe { core::arch::asm!("probe: nop") };
            self.0
        }

        #[inline(never)]
        pub fn total(&self) -> u32 {
            self.price() ^ 5
        }
    }
}

#[no_mangle]
pub extern "C" fn main() -> u32 {
    shop::Cart(5).total()
}
