//! The cap that systemd's `MemoryMax`, or a container, puts on the process's memory.

use std::fs;
use std::path::Path;

use bytesize::ByteSize;

use crate::config::SettingsError;

/// The cap also counts the kernel's socket buffers and page tables, and files being written.
const HEADROOM_BYTES: u64 = 16 << 20;

/// Refuses a `memory` that the kernel would answer by killing the process.
pub fn check(memory_bytes: usize) -> Result<(), SettingsError> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    lowest_cap(Path::new("/sys/fs/cgroup"), &groups)
        .map_or(Ok(()), |cap| compare(memory_bytes as u64, cap))
}

/// Of the process's control group and those above it. One with no cap says "max".
fn lowest_cap(root: &Path, groups: &str) -> Option<u64> {
    let group = groups.lines().find_map(|line| line.strip_prefix("0::/"))?;
    let cap_of = |group| fs::read_to_string(root.join(group).join("memory.max")).ok();
    Path::new(group).ancestors().filter_map(|group| cap_of(group)?.trim().parse().ok()).min()
}

fn compare(memory_bytes: u64, cap_bytes: u64) -> Result<(), SettingsError> {
    let (memory, cap) = (ByteSize(memory_bytes), ByteSize(cap_bytes));
    let advice = format!(
        "lower `memory`, or raise the cap: `systemctl set-property linklet MemoryMax={}M`",
        (memory_bytes + HEADROOM_BYTES).div_ceil(1 << 20)
    );
    if memory > cap {
        return Err(SettingsError(format!(
            "`memory` is {memory}, but the process is capped at {cap} and would be killed; {advice}"
        )));
    }
    if cap_bytes - memory_bytes < HEADROOM_BYTES / 2 {
        log::warn!(
            "`memory` is {memory}, which leaves the kernel little of the cap of {cap}; {advice}"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_cap_on_the_way_to_the_root_counts() {
        let root = tempfile::tempdir().unwrap();
        let cap = |group: &str, text: &str| {
            fs::create_dir_all(root.path().join(group)).unwrap();
            fs::write(root.path().join(group).join("memory.max"), text).unwrap();
            lowest_cap(root.path(), "1:name=systemd:/other\n0::/system.slice/linklet.service\n")
        };
        assert_eq!(cap("system.slice/linklet.service", "max\n"), None);
        assert_eq!(cap("other", "100\n"), None);
        assert_eq!(cap("system.slice/linklet.service", "900\n"), Some(900));
        assert_eq!(cap("system.slice", "800\n"), Some(800));
        assert_eq!(cap("", "700\n"), Some(700));
        assert_eq!(lowest_cap(root.path(), "0::/\n"), Some(700));
        assert_eq!(lowest_cap(root.path(), "4:memory:/system.slice\n"), None);
    }

    #[test]
    fn memory_above_the_cap_is_refused_with_the_command_that_mends_it() {
        assert!(compare(48 << 20, 48 << 20).is_ok());
        let message = compare(96 << 20, 48 << 20).unwrap_err().0;
        for part in ["96.0 MiB", "48.0 MiB", "systemctl set-property linklet MemoryMax=112M"] {
            assert!(message.contains(part), "{message}");
        }
    }
}
