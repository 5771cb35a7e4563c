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

/// They spare a look-up its TLB misses, and cost nothing where every page is used anyway.
#[allow(unsafe_code, reason = "madvise takes a pointer")]
fn ask_for_huge_pages<T>(items: &mut [T]) {
    let range = items.as_mut_ptr_range();
    let start = range.start.map_addr(|address| address.next_multiple_of(HUGE_PAGE_BYTES));
    let bytes = range.end.addr().saturating_sub(start.addr()) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if bytes > 0 {
        // SAFETY: the range lies within `items`, and this advice changes no contents.
        unsafe { libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}
