//! Keeps what the process holds beside its tables within the memory plan.
//!
//! Over an import, an export and a backup of 100,000 links in 32 MiB, the peak (`VmHWM`, median of
//! five) is 560 KiB higher without the allocator's options, and 2,000 KiB higher with the start-up
//! code kept.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::param::page_size;

use crate::lock::lock;

/// A mapping costs the kernel about 200 bytes.
const STRIPE_BYTES: usize = 16 << 10;
/// More than requests add between two looks. The OpenAPI document alone touches 1 MiB of code.
const MARGIN_BYTES: usize = 2816 << 10;
/// With less, letting go gains nothing: any request maps most of it again.
const KEPT_CODE_BYTES_MAX: usize = 1792 << 10;
/// The heap is trimmed again once the process has grown by this much, beside its code.
const TRIM_STEP_BYTES: usize = 256 << 10;
const LOOK_PERIOD: Duration = Duration::from_millis(5);
/// Within 1 MiB of the margin. A look takes 3 µs.
const NEAR_LOOK_PERIOD: Duration = Duration::from_micros(500);

/// None in a process that is not only a server.
static WATCH: Mutex<Option<Watch>> = Mutex::new(None);

struct Watch {
    statm: File,
    memory_bytes: usize,
    code: Vec<Range<usize>>,
    next_look: Instant,
    /// The least that was resident beside code, since the heap was last trimmed.
    least_data_bytes: usize,
}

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

/// Lets go of the code that read the command and the settings. Call it before the tables are allocated.
pub fn prepare() {
    let code = read_only_segments();
    code.iter().for_each(stripe);
    code.iter().for_each(release);
}

/// Call it once the tables are allocated.
pub fn settle(memory_bytes: usize) {
    // From here on, a huge page would make 2 MiB resident for the sake of a few bytes.
    if let Err(error) = rustix::thread::disable_transparent_huge_pages(true) {
        log::debug!("transparent huge pages stay on: {error}");
    }
    let code = read_only_segments();
    code.iter().for_each(release);
    match File::open("/proc/self/statm") {
        Ok(statm) => {
            let next_look = Instant::now();
            *lock(&WATCH) =
                Some(Watch { statm, memory_bytes, code, next_look, least_data_bytes: 0 });
        }
        Err(error) => log::debug!("code that is no longer used stays resident: {error}"),
    }
}

/// Lets go of all code and of the heap's free pages, if the process is near `memory`. What is still
/// in use comes back at once.
/// Call it before any work that is not a redirect, and when such work goes on after a wait.
pub fn make_room() {
    // Otherwise another thread is at it.
    let (Ok(mut watch), now) = (WATCH.try_lock(), Instant::now()) else { return };
    let Some(watch) = watch.as_mut().filter(|watch| now >= watch.next_look) else { return };
    let (all_bytes, code_bytes) = watch.resident_bytes().unwrap_or_default();
    let spare_bytes = watch.memory_bytes.saturating_sub(all_bytes);
    if spare_bytes < MARGIN_BYTES && code_bytes > KEPT_CODE_BYTES_MAX {
        watch.code.iter().for_each(release);
    }
    let data_bytes = all_bytes.saturating_sub(code_bytes);
    watch.least_data_bytes = watch.least_data_bytes.min(data_bytes);
    if spare_bytes < MARGIN_BYTES && data_bytes >= watch.least_data_bytes + TRIM_STEP_BYTES {
        trim_heap();
        watch.least_data_bytes = data_bytes;
    }
    let is_near = spare_bytes < MARGIN_BYTES + (1 << 20);
    watch.next_look = now + if is_near { NEAR_LOOK_PERIOD } else { LOOK_PERIOD };
}

impl Watch {
    /// In all, and from files. The kernel answers from memory, so a coroutine may ask.
    fn resident_bytes(&self) -> Option<(usize, usize)> {
        let mut text = [0; 128];
        let len = self.statm.read_at(&mut text, 0).ok()?;
        let mut pages = str::from_utf8(&text[..len]).ok()?.split(' ').skip(1);
        let mut next_bytes = || Some(pages.next()?.parse::<usize>().ok()? * page_size());
        Some((next_bytes()?, next_bytes()?))
    }
}

/// By itself, glibc gives back only what is free at the heap's very end.
#[allow(unsafe_code, reason = "only libc has malloc_trim")]
fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes a number, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// The kernel maps a page again, from its cache, when it is next used.
#[allow(unsafe_code, reason = "madvise takes a pointer")]
fn release(segment: &Range<usize>) {
    // SAFETY: these pages were never writable, so they come back as they were.
    unsafe { libc::madvise(segment.start as *mut c_void, segment.len(), libc::MADV_DONTNEED) };
}

/// With a page the kernel would map all 64 KiB around it, but it never goes beyond one mapping. So
/// every other stripe gets a harmless flag, which makes each stripe a mapping of its own. That lowers
/// the peak of the benchmark's `crowd` by about 2 MiB.
#[allow(unsafe_code, reason = "madvise takes a pointer")]
fn stripe(segment: &Range<usize>) {
    let stripe_bytes = STRIPE_BYTES.max(page_size());
    for start in segment.clone().step_by(2 * stripe_bytes) {
        let bytes = stripe_bytes.min(segment.end - start);
        // SAFETY: it only keeps out of a core dump what the program's file has anyway.
        unsafe { libc::madvise(start as *mut c_void, bytes, libc::MADV_DONTDUMP) };
    }
}

/// Of the program and its libraries, in whole pages. None of them is ever unloaded.
#[allow(unsafe_code, reason = "only libc lists the program's segments")]
fn read_only_segments() -> Vec<Range<usize>> {
    unsafe extern "C" fn collect(
        object: *mut libc::dl_phdr_info,
        _: usize,
        segments: *mut c_void,
    ) -> c_int {
        // SAFETY: libc passes a loaded object, which has this many headers, and our own pointer.
        let (base, headers, segments) = unsafe {
            let object = &*object;
            let headers = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
            (object.dlpi_addr as usize, headers, &mut *segments.cast::<Vec<Range<usize>>>())
        };
        for header in headers {
            let start = base.wrapping_add(header.p_vaddr as usize);
            let end = (start + header.p_filesz as usize) / page_size() * page_size();
            let start = start.next_multiple_of(page_size());
            if header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_W == 0 && start < end {
                segments.push(start..end);
            }
        }
        0
    }
    let mut segments = Vec::new();
    // SAFETY: `collect` has the signature that libc expects, and `segments` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut segments).cast()) };
    segments
}
