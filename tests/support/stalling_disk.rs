//! A library to preload into a server: `fdatasync` waits for as long as the file that
//! `STALL_WHILE` names exists. `stall.rs` compiles it.

#![no_std]

use core::ffi::{c_char, c_int, c_uint};

#[link(name = "c")]
unsafe extern "C" {
    fn abort() -> !;
    fn access(path: *const c_char, mode: c_int) -> c_int;
    fn fsync(file: c_int) -> c_int;
    fn getenv(name: *const c_char) -> *const c_char;
    fn usleep(microseconds: c_uint) -> c_int;
}

#[unsafe(no_mangle)]
extern "C" fn fdatasync(file: c_int) -> c_int {
    // SAFETY: both strings end in a NUL, and the server never changes its environment.
    unsafe {
        let path = getenv(c"STALL_WHILE".as_ptr());
        while !path.is_null() && access(path, 0) == 0 {
            usleep(20_000);
        }
        fsync(file)
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: it takes nothing.
    unsafe { abort() }
}
