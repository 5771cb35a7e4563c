//! Memory that is resident from the start.

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// A vector whose pages are resident, so that a lack of memory shows at the start. Zeroed memory is
/// only promised by the kernel, so the compiler must not be able to skip the writes.
pub fn touched<T: Clone>(len: usize, value: T) -> Vec<T> {
    let mut items = std::hint::black_box(Vec::with_capacity(len));
    ask_for_huge_pages(items.spare_capacity_mut());
    items.resize(len, value);
    items
}

/// An empty vector whose room for `capacity` items is resident.
pub fn touched_room<T: Clone>(capacity: usize, filler: T) -> Vec<T> {
    let mut items = std::hint::black_box(touched(capacity, filler));
    items.clear();
    items
}

/// Lets the kernel have the whole pages of `zeros`. They come back, as zeros, when next written.
#[allow(unsafe_code, reason = "madvise takes a pointer")]
pub fn give_back(zeros: &mut [u8]) {
    let (start, bytes) = whole_pages(zeros, rustix::param::page_size());
    // SAFETY: the range lies within `zeros`, which we may overwrite, and this at most zeroes it.
    unsafe { libc::madvise(start, bytes, libc::MADV_DONTNEED) };
}

/// They spare a look-up its TLB misses, and cost nothing where every page is used anyway.
#[allow(unsafe_code, reason = "madvise takes a pointer")]
fn ask_for_huge_pages<T>(items: &mut [T]) {
    let (start, bytes) = whole_pages(items, HUGE_PAGE_BYTES);
    if bytes > 0 {
        // SAFETY: the range lies within `items`, and this advice changes no contents.
        unsafe { libc::madvise(start, bytes, libc::MADV_HUGEPAGE) };
    }
}

/// The start and the length of those that lie within `items`.
fn whole_pages<T>(items: &mut [T], page_bytes: usize) -> (*mut libc::c_void, usize) {
    let range = items.as_mut_ptr_range();
    let start = range.start.map_addr(|address| address.next_multiple_of(page_bytes));
    (start.cast(), range.end.addr().saturating_sub(start.addr()) / page_bytes * page_bytes)
}
