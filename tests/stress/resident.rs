//! A process's peak resident memory, as it would be if the kernel took no page back.
//!
//! The kernel may drop cold pages of code at any time, which makes `VmHWM` too low. So a page of a
//! file that was once seen resident counts from then on, and so does swap. Near `memory`, the
//! server gives back such pages itself once they pass 1.75 MiB, so past that only resident ones count.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

/// As in `src/footprint.rs`.
const KEPT_CODE_BYTES_MAX: u64 = 1792 << 10;

const PRESENT: u64 = 1 << 63;

pub struct Resident {
    process: String,
    page_bytes: u64,
    file_pages: HashSet<u64>,
    /// The kernel's own figure.
    pub high_water_bytes: u64,
    pub peak_bytes: u64,
}

impl Resident {
    pub fn of(process_id: u32) -> Self {
        let process = format!("/proc/{process_id}");
        let page_bytes = size(&fs::read_to_string("/proc/self/smaps").unwrap(), "KernelPageSize:");
        Self { process, page_bytes, file_pages: HashSet::new(), high_water_bytes: 0, peak_bytes: 0 }
    }

    pub fn sample(&mut self) {
        let status = fs::read_to_string(format!("{}/status", self.process)).unwrap();
        let [now, high_water, swapped, code] =
            ["VmRSS:", "VmHWM:", "VmSwap:", "RssFile:"].map(|name| size(&status, name));
        let since_last = if high_water > self.high_water_bytes { high_water } else { now };
        self.high_water_bytes = self.high_water_bytes.max(high_water);
        let dropped = self.dropped_bytes().min(KEPT_CODE_BYTES_MAX.saturating_sub(code));
        self.peak_bytes = self.peak_bytes.max(since_last.max(now + dropped) + swapped);
    }

    fn dropped_bytes(&mut self) -> u64 {
        let page_bytes = self.page_bytes;
        let pagemap = File::open(format!("{}/pagemap", self.process)).unwrap();
        let maps = fs::read_to_string(format!("{}/maps", self.process)).unwrap();
        let mut dropped = 0;
        for mapping in maps.lines().filter(|line| line.contains(" /")) {
            let mut ends = mapping.split(['-', ' ']).map(|hex| u64::from_str_radix(hex, 16));
            let [first, end] = [(); 2].map(|()| ends.next().unwrap().unwrap() / page_bytes);
            let mut entries = vec![0; (end - first) as usize * 8];
            pagemap.read_exact_at(&mut entries, first * 8).unwrap();
            for (page, entry) in (first..).zip(entries.as_chunks().0) {
                match u64::from_ne_bytes(*entry) & PRESENT {
                    0 => dropped += u64::from(self.file_pages.contains(&page)),
                    _ => _ = self.file_pages.insert(page),
                }
            }
        }
        dropped * page_bytes
    }
}

/// In bytes, from a line such as `VmRSS: 1024 kB`.
fn size(text: &str, name: &str) -> u64 {
    let line = text.lines().find_map(|line| line.strip_prefix(name)).expect("the server is alive");
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024
}
