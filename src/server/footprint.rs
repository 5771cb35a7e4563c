//! Keeps what the process holds beside its tables within the memory plan.
//!
//! Over an import, an export and a backup of 100,000 links in 32 MiB, the peak (`VmHWM`, median of
//! five) is 560 KiB higher without the allocator's options, and 2,000 KiB higher with the start-up
//! code kept.

use std::ffi::{c_int, c_void};

/// A mapping costs the kernel about 200 bytes.
const STRIPE_BYTES: usize = 16 << 10;

/// By default each thread keeps a heap as large as its own peak, and freeing one large block
/// makes glibc hold on to twice as much from then on. Setting a threshold stops that.
/// Call it before any thread starts.
#[allow(unsafe_code, reason = "only libc has mallopt")]
pub fn restrain_allocator() {
    #[cfg(target_env = "gnu")]
    for (option, value) in [(libc::M_ARENA_MAX, 1), (libc::M_MMAP_THRESHOLD, 128 << 10)] {
        // SAFETY: it takes two numbers, and no other thread is allocating yet.
        unsafe { libc::mallopt(option, value) };
    }
}

/// Call it once the tables are allocated.
pub fn settle() {
    // From here on, a huge page would make 2 MiB resident for the sake of a few bytes.
    if let Err(error) = rustix::thread::disable_transparent_huge_pages(true) {
        log::debug!("transparent huge pages stay on: {error}");
    }
    release_startup_code();
}

/// Lets go of the code that only starting needed: the linker's, the arguments' and the settings'.
/// The kernel maps a page again, from its cache, when it is next used.
///
/// With that page it would map all 64 KiB around it, but it never goes beyond one mapping. So every
/// other stripe gets a harmless flag, which makes each stripe a mapping of its own. That lowers the
/// peak of the benchmark's `crowd` by about 2 MiB.
#[allow(unsafe_code, reason = "only libc lists the program's segments")]
fn release_startup_code() {
    unsafe extern "C" fn release(
        object: *mut libc::dl_phdr_info,
        _: usize,
        _: *mut c_void,
    ) -> c_int {
        // SAFETY: libc passes a loaded object, which has this many headers.
        let (base, headers) = unsafe {
            let object = &*object;
            let count = object.dlpi_phnum.into();
            (object.dlpi_addr as usize, std::slice::from_raw_parts(object.dlpi_phdr, count))
        };
        // SAFETY: it only reads a number that the kernel passed to the process.
        let page_bytes = unsafe { libc::getauxval(libc::AT_PAGESZ) } as usize;
        for header in headers {
            let start = base.wrapping_add(header.p_vaddr as usize);
            let end = (start + header.p_filesz as usize) / page_bytes * page_bytes;
            let start = start.next_multiple_of(page_bytes);
            if header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_W == 0 && start < end {
                // SAFETY: these pages were never writable, so they come back as they were.
                unsafe { libc::madvise(start as *mut c_void, end - start, libc::MADV_DONTNEED) };
                let stripe_bytes = STRIPE_BYTES.max(page_bytes);
                for stripe in (start..end).step_by(2 * stripe_bytes) {
                    let bytes = stripe_bytes.min(end - stripe);
                    // SAFETY: it only keeps out of a core dump what the program's file has anyway.
                    unsafe { libc::madvise(stripe as *mut c_void, bytes, libc::MADV_DONTDUMP) };
                }
            }
        }
        0
    }
    // SAFETY: `release` has the signature that libc expects, and ignores the null pointer.
    unsafe { libc::dl_iterate_phdr(Some(release), std::ptr::null_mut()) };
}
